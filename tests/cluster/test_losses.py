"""Workers, clients and schedulers that die, and hosts that differ. Each test leaves the cluster empty."""

import os
import signal
import socket

import psutil
import pytest

import headrace as hr

# The trial that is the `at`th to start never ends.
STUCK = """
    @hr.benchmark
    def race(state: hr.State, n: int = hr.workload(1, 2), way: str = hr.knob("a", "b")):
        with open("count", "a") as count:
            count.write(".")
            count.flush()
            mine = count.tell()
        if mine == {at}:
            log("stuck")
            time.sleep(600)
        work(state)
"""


@pytest.fixture(autouse=True)
def empty(cluster):
    yield
    while cluster.workers:
        cluster.kill(next(iter(cluster.workers)))


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def heats_of(output, rounds):
    """The host of each workload's round, once it is clear that no trial is missing or doubled."""
    heats = {}
    for case in hr.load(output).cases:
        assert [(trial.round, trial.status) for trial in case.trials] == [(n, "ok") for n in range(rounds)]
        for trial in case.trials:
            assert heats.setdefault((case.workload["n"], trial.round), trial.host) == trial.host
    return heats


def test_a_killed_workers_whole_heat_is_done_again_by_a_host_that_joins_later(user, cluster):
    cluster.add("early")
    user.write(STUCK.format(at=4))
    running = user.start("--rounds", 2)
    stuck = user.wait_for("stuck")
    cluster.kill(stuck["host"])
    user.wait_until(lambda: is_gone(stuck["pid"]))
    cluster.add("late")
    assert f"{stuck['host']} is lost" in user.finish(running).stderr
    assert sorted(heats_of(user.output, 2).values()) == [cluster.host("early"), *[cluster.host("late")] * 3]
    assert len(user.events("end")) == 9  # One was the first half of the lost heat.


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_client_leaves_nothing_running_and_resumes(user, cluster, number):
    cluster.add(f"only{number}")
    user.write(STUCK.format(at=4))
    running = user.start("--rounds", 2)
    stuck = user.wait_for("stuck")
    running.send_signal(number)
    said = user.finish(running, 130 if number == signal.SIGINT else -number).stderr
    assert (f"--resume --cluster {cluster.address}" in said) == (number == signal.SIGINT)
    user.wait_until(lambda: is_gone(stuck["pid"]) and cluster.is_idle())
    saved = [trial for case in hr.load(user.output).cases for trial in case.trials]
    assert len(saved) == 2
    user("--resume")
    assert len(heats_of(user.output, 2)) == 4
    assert len(user.events("end")) == 9
    assert all(any(trial in case.trials for case in hr.load(user.output).cases) for trial in saved)


def test_a_lost_tuning_starts_afresh_on_another_host(user, cluster):
    cluster.add("first", "second")
    user.write(STUCK.format(at=3))
    running = user.start("--n", 1, command="tune")
    cluster.kill(lost := user.wait_for("stuck")["host"])
    user.finish(running)
    [used] = {trial.host for case in hr.load(user.output).cases for trial in case.trials}
    assert used != lost


def test_a_trial_that_ends_three_hosts_fails_and_the_others_run(user, cluster):
    cluster.add("frail", "frailer")
    user.write("""
        @hr.benchmark
        def race(state: hr.State, way: str = hr.knob("fine", "deadly")):
            if way == "deadly":
                keeper = Path(f"/proc/{os.getppid()}/stat").read_text()
                os.kill(int(keeper.rpartition(")")[2].split()[1]), 9)  # Its own station.
                time.sleep(600)
            work(state)
    """)
    user(status=1)
    fine, deadly = hr.load(user.output).cases
    assert [trial.status for trial in fine.trials + deadly.trials] == ["ok", "failed"]
    assert "3 hosts were lost" in deadly.outcome.reason


def test_unlike_hosts_are_never_pooled(user, cluster, tmp_path):
    [*_, core] = cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("needs two cores")
    newer = tmp_path / "packages/pillow-999.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text("Name: pillow\nVersion: 999\n")
    cluster.add("small1", "small2", cores={core})
    cluster.add("large")
    cluster.add("newer", cores={core}, PYTHONPATH=str(newer.parent))
    user.write(STUCK.format(at=0))
    said = user("--rounds", 2).stderr
    assert set(heats_of(user.output, 2).values()) <= {cluster.host("small1"), cluster.host("small2")}
    assert hr.load(user.output).machine.cores == 1
    assert f"with cores {len(cores)}, not 1" in said
    assert "with pillow 999, not" in said

    for name in ("small1", "small2", "newer"):
        cluster.kill(name)
    before = user.output.read_bytes()
    assert "unlike the machine on which the run began" in user("--resume", "--rounds", 3, status=2).stderr
    assert user.output.read_bytes() == before


def test_no_worker_and_no_scheduler_are_told_apart(user):
    user.write(STUCK.format(at=0))
    assert "no worker came within 0.5 s" in user("--timeout", 0.5, status=2).stderr
    assert "no such file" in user(status=2, address="missing.json").stderr
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "no scheduler answered" in user(status=2, address=address).stderr
    assert not user.output.exists()


def test_a_lost_scheduler_ends_the_run_with_its_results_saved(user, cluster):
    """The last, since it ends the cluster."""
    cluster.add("orphan")
    user.write(STUCK.format(at=3))
    running = user.start("--rounds", 2)
    stuck = user.wait_for("stuck")
    cluster.scheduler.kill()
    said = user.finish(running, 2).stderr
    assert "is gone. To finish: headrace run" in said
    assert hr.load(user.output).trials_left == 6
    user.wait_until(lambda: is_gone(stuck["pid"]))
