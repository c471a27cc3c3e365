"""Workers, clients and schedulers that die, and hosts that differ."""

import os
import signal
import sys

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


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def hosts_by_round(output, rounds):
    """The host of each workload's round, once it is clear that no trial is missing or doubled."""
    hosts = {}
    for case in hr.load(output).cases:
        assert [(trial.round, trial.status) for trial in case.trials] == [(n, "ok") for n in range(rounds)]
        for trial in case.trials:
            assert hosts.setdefault((case.workload["n"], trial.round), trial.host) == trial.host
    return hosts


def test_a_run_gives_up_when_no_worker_comes(user, cluster):
    cluster.have()
    user.write(STUCK.format(at=0))
    assert "no worker came within 0.2 s" in user("--timeout", 0.2, status=2).stderr
    assert not user.output.exists()


def test_an_agent_that_cannot_start_is_reported_with_its_last_line(user, cluster, tmp_path):
    python = tmp_path / "python"
    python.write_text("#!/bin/sh\necho first\necho no such library >&2\n")
    python.chmod(0o755)
    cluster.have("early")
    user.write(STUCK.format(at=0))
    cluster.client.run(lambda: setattr(sys, "executable", str(python)))
    try:
        assert "its agent ended: no such library" in user(status=2).stderr
    finally:
        cluster.client.run(lambda real=sys.executable: setattr(sys, "executable", real))


def test_a_killed_workers_whole_round_is_done_again_by_a_host_that_joins_later(user, cluster):
    cluster.have("early")
    user.write(STUCK.format(at=4))
    running = user.start("--rounds", 2)
    stuck = user.wait_for("stuck")
    cluster.kill(stuck["host"])
    user.wait_until(lambda: is_gone(stuck["pid"]))
    cluster.add("steady")
    assert f"{stuck['host']} is lost" in user.finish(running).stderr
    assert sorted(hosts_by_round(user.output, 2).values()) == [
        cluster.host("early"),
        *[cluster.host("steady")] * 3,
    ]
    assert len(user.events("end")) == 9  # One was the first half of the lost round.


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_client_leaves_nothing_running_and_resumes(user, cluster, number):
    cluster.have("steady")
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
    assert len(hosts_by_round(user.output, 2)) == 4
    assert len(user.events("end")) == 9
    assert all(any(trial in case.trials for case in hr.load(user.output).cases) for trial in saved)


def test_a_trial_or_a_hook_that_ends_three_hosts_fails_and_the_others_run(user, cluster):
    cluster.have("steady")
    user.write("""
        @hr.benchmark
        def race(state: hr.State, way: str = hr.knob("fine", "deadly")):
            if way == "deadly":
                kill_own("agent")
            work(state)

        @hr.benchmark
        def unprepared(state: hr.State):
            work(state)

        unprepared.prepare(lambda run: kill_own("agent"))
    """)
    user(status=1)
    fine, deadly, unprepared = hr.load(user.output).cases
    assert [trial.status for trial in fine.trials + deadly.trials] == ["ok", "failed"]
    assert "3 hosts were lost during this trial" in deadly.outcome.reason
    assert "3 hosts were lost during `prepare`" in unprepared.outcome.reason


def test_a_lost_tuning_starts_afresh_on_another_host(user, cluster):
    cluster.have("steady", "other")
    user.write(STUCK.format(at=3).replace("time.sleep(600)", "kill_own('Dask worker')"))
    user("--n", 1, command="tune")
    cluster.kill(lost := user.wait_for("stuck")["host"])
    [used] = {trial.host for case in hr.load(user.output).cases for trial in case.trials}
    assert used != lost


def test_unlike_hosts_are_never_pooled(user, cluster, tmp_path):
    [*_, core] = cores = os.sched_getaffinity(0)
    if len(cores) < 2:
        pytest.skip("needs two cores")
    newer = tmp_path / "packages/pillow-999.dist-info"
    newer.mkdir(parents=True)
    (newer / "METADATA").write_text("Name: pillow\nVersion: 999\n")
    cluster.have()
    cluster.add("small1", "small2", cores={core})
    cluster.add("large")
    cluster.add("newer", cores={core}, PYTHONPATH=os.pathsep.join([str(newer.parent), *sys.path]))
    cluster.wait()
    user.write(STUCK.format(at=0))
    said = user().stderr
    assert set(hosts_by_round(user.output, 1).values()) <= {cluster.host("small1"), cluster.host("small2")}
    assert hr.load(user.output).machine.cores == 1
    assert f"with cores {len(cores)}, not 1" in said
    assert "with pillow 999, not" in said

    cluster.have("large")
    before = user.output.read_bytes()
    assert "unlike the machine on which the run began" in user("--resume", "--rounds", 3, status=2).stderr
    assert user.output.read_bytes() == before


def test_a_lost_scheduler_ends_the_run_with_its_results_saved(user, cluster):
    """The last, since it ends the cluster."""
    cluster.have("large")
    user.write(STUCK.format(at=3))
    running = user.start("--rounds", 2)
    stuck = user.wait_for("stuck")
    cluster.scheduler.kill()
    cluster.scheduler.wait()
    said = user.finish(running, 2).stderr
    assert "is gone. To finish: headrace run" in said
    assert hr.load(user.output).trials_left == 6
    user.wait_until(lambda: is_gone(stuck["pid"]))
