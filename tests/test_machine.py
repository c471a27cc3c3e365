"""Cores and memory respect a container's limits, on made-up trees of control groups."""

import os

import pytest

from headrace import _machine

MACHINE_CORES = 64
MACHINE_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
V1_UNLIMITED = 9223372036854771712


@pytest.fixture
def system(tmp_path, monkeypatch):
    """Lays out `/proc/self` and the groups' files. A mount is (root, folder, type, options)."""

    def lay_out(memberships, mounts, files):
        table = ["22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw"]
        for root, folder, kind, options in mounts:
            root, place = (
                str(p).replace("\\", r"\134").replace(" ", r"\040") for p in (root, tmp_path / folder)
            )
            table.append(f"30 22 0:26 {root} {place} rw,nosuid shared:4 master:2 - {kind} cgroup {options}")
        files = files | {"proc/cgroup": "\n".join(memberships), "proc/mountinfo": "\n".join(table)}
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(_machine, "_PROCESS", tmp_path / "proc")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(MACHINE_CORES)))
    return lay_out


def usable():
    return _machine.usable_cores(), _machine.usable_memory()


@pytest.mark.parametrize(
    ("quota", "cores"),
    [
        ("200000 100000", 2),
        ("150000 100000", 2),
        ("1000 100000", 1),
        ("9000000 100000", 64),
        ("max 100000", 64),
    ],
)
def test_a_quota_is_rounded_up_and_never_adds_cores(system, quota, cores):
    system(["0::/"], [("/", "sys", "cgroup2", "rw")], {"sys/cpu.max": quota, "sys/memory.max": "max"})
    assert usable() == (cores, MACHINE_MEMORY)


@pytest.mark.parametrize("tightest", ["", "pods", "pods/pod", "pods/pod/job"])
def test_version_2_takes_the_lowest_limit_on_the_way_up(system, tightest):
    files = {}
    for group in ["", "pods", "pods/pod", "pods/pod/job"]:
        size = 3 if group == tightest else 8
        files |= {f"sys/{group}/cpu.max": f"{size * 50_000} 50000", f"sys/{group}/memory.max": size << 20}
    for unrelated in ["pods/neighbour", "pods/pod/job/child"]:
        files |= {f"sys/{unrelated}/cpu.max": "50000 50000", f"sys/{unrelated}/memory.max": 1 << 20}
    system(["0::/pods/pod/job"], [("/", "sys", "cgroup2", "rw,nsdelegate")], files)
    assert usable() == (3, 3 << 20)


def test_the_memory_at_which_a_group_is_throttled_is_a_limit(system):
    files = {"sys/job/memory.high": 5 << 20, "sys/job/memory.max": 9 << 20}
    system(["0::/job"], [("/", "sys", "cgroup2", "rw")], files)
    assert usable() == (MACHINE_CORES, 5 << 20)


def test_version_1_follows_each_controllers_own_tree(system):
    system(
        ["5:cpuset:/other", "4:memory:/slurm/job:7/step", "2:cpu,cpuacct:/batch/task", "0::/"],
        [
            ("/", "cpuset", "cgroup", "rw,cpuset"),
            ("/", "cpu,cpuacct", "cgroup", "rw,cpu,cpuacct"),
            ("/", "memory", "cgroup", "rw,memory"),
            ("/", "unified", "cgroup2", "rw"),
        ],
        {
            "cpu,cpuacct/batch/task/cpu.cfs_quota_us": -1,
            "cpu,cpuacct/batch/task/cpu.cfs_period_us": 100_000,
            "cpu,cpuacct/batch/cpu.cfs_quota_us": 400_000,
            "cpu,cpuacct/batch/cpu.cfs_period_us": 100_000,
            "cpu,cpuacct/other/cpu.cfs_quota_us": 100_000,
            "cpu,cpuacct/other/cpu.cfs_period_us": 100_000,
            "memory/slurm/job:7/step/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/slurm/job:7/memory.limit_in_bytes": 6 << 20,
            "memory/memory.limit_in_bytes": V1_UNLIMITED,
        },
    )
    assert usable() == (4, 6 << 20)


def test_a_container_that_sees_only_its_own_part_of_the_tree(system):
    own = r"/machine\x2done/a box"
    system(
        [f"4:memory:{own}", f"2:cpu:{own}/inner"],
        [(own, "my cpu", "cgroup", "rw,cpu"), (own, "memory", "cgroup", "rw,memory")],
        {
            "my cpu/inner/cpu.cfs_quota_us": 250_000,
            "my cpu/inner/cpu.cfs_period_us": 100_000,
            "memory/memory.limit_in_bytes": V1_UNLIMITED,
            "memory/memory.stat": f"cache 0\nhierarchical_memory_limit {7 << 20}\nhierarchical_memsw_limit 1",
        },
    )
    assert usable() == (3, 7 << 20)


@pytest.mark.parametrize(
    ("own", "root", "cores"), [("/", "/../..", 2), ("/mine", "/theirs", 64), ("/../outside", "/", 64)]
)
def test_a_mount_counts_only_if_the_process_is_below_it(system, own, root, cores):
    system([f"0::{own}"], [(root, "sys", "cgroup2", "rw")], {"sys/cpu.max": "200000 100000"})
    assert _machine.usable_cores() == cores


def test_without_control_groups_the_whole_machine_is_usable(system):
    assert usable() == (MACHINE_CORES, MACHINE_MEMORY)
