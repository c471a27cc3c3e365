"""Memory and CPU, against amounts that the benchmark is known to use."""

import os
import subprocess
import sys

import pytest

from headrace._harness import linux, machine

MB = 1_000_000


def test_peak_memory_covers_the_tree_and_spikes_but_not_verification(quick_run):
    run = quick_run(
        """
        HOLD = "import os, sys; os.fork() and os._exit(0); x = b'x' * 100_000_000; print(flush=True); input()"

        @hr.benchmark
        def memory(state, use: str = hr.knob("nothing", "orphan", "shared", "spike", "verification")):
            if use == "orphan":
                child = subprocess.Popen([sys.executable, "-c", HOLD], stdin=-1, stdout=-1)
                child.stdout.readline()
            if use == "shared":
                data = b"x" * 100_000_000
                for _ in range(3):
                    os.fork() or time.sleep(99)
            state.measure(lambda: b"x" * 100_000_000 if use == "spike" else None, iterations=1)
            if use == "verification":
                data = b"x" * 100_000_000
                time.sleep(0.5)
        """
    )
    peak = {case.knobs["use"]: case.metrics()["peak_memory"].value for case in run.cases}
    extra = {use: (value - peak["nothing"]) / MB for use, value in peak.items()}
    assert extra == pytest.approx(
        {"nothing": 0, "orphan": 100, "shared": 100, "spike": 100, "verification": 0}, abs=15
    )


def test_cpu_counts_children_that_exit_in_the_window_and_nothing_outside_it(quick_run):
    run = quick_run(
        """
        def burn(seconds):
            end = time.process_time() + seconds
            while time.process_time() < end:
                pass

        def in_child(orphaned):
            done, held = os.pipe()
            if os.fork() == 0:
                if not (orphaned and os.fork()):
                    burn(0.3)
                os._exit(0)
            os.close(held)
            os.read(done, 1)
            os.wait()

        @hr.benchmark
        def cpu(state, who: str = hr.knob("nobody", "itself", "child", "orphan")):
            acts = {"nobody": lambda: time.sleep(0.1), "itself": lambda: burn(0.3)}
            burn(0.15)
            state.measure(acts.get(who, lambda: in_child(who == "orphan")), iterations=1, warmup=False)
            burn(0.1)
        """
    )
    used = {row["params"]["who"]: row["metrics"]["cpu_seconds"] for row in run.rows()}
    assert used == pytest.approx({"nobody": 0, "itself": 0.3, "child": 0.3, "orphan": 0.3}, abs=0.06)


def test_another_program_at_work_shows_in_the_machines_load(monkeypatch):
    core = min(os.sched_getaffinity(0))
    spin = f"import os; os.sched_setaffinity(0, [{core}]); print(flush=True)\nwhile True: pass"
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {core})
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            assert 0.5 < machine.this_machine().load <= 1
        finally:
            other.kill()


# A real machine is never known to be idle, least of all beside other tests.
@pytest.mark.parametrize(
    ("busy_ticks", "quota", "load"),
    [([0, 0, 0], 2, 0), ([0, 0, 10], 2, 0), ([10, 3, 0], 2, 1.3), ([10, 3, 0], 1, 0.3), ([5, 0, 0], 1, 0)],
    ids=["idle", "on another's core", "busy", "beyond a quota", "within the spare cores"],
)
def test_the_load_is_the_work_on_the_cores_that_a_run_needs(monkeypatch, busy_ticks, quota, load):
    """Ten ticks pass on each of three cores, of which the run may use the first two."""
    before = [f"cpu{core} 900 0 0 50 7 0 0 0 0 0" for core in range(3)]
    after = [f"cpu{core} {900 + busy} 0 0 {60 - busy} 7 0 0 0 0 0" for core, busy in enumerate(busy_ticks)]
    readings, read = iter(["\n".join(before), "\n".join(after)]), linux._read
    monkeypatch.setattr(linux, "_read", lambda path: next(readings) if path == "/proc/stat" else read(path))
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 1})
    monkeypatch.setattr(machine, "usable_cores", lambda: quota)
    assert machine.this_machine().load == load
