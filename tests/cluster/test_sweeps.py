"""Runs and tunings on a healthy cluster: three workers on two hosts."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

import headrace as hr
from headrace._harness.cluster import dask_task

RACE = """
    @hr.benchmark
    def race(state: hr.State, n: int = hr.workload(1, 2), way: str = hr.knob("a", "b")):
        work(state, n=n, way=way)
"""


@pytest.fixture(scope="module", autouse=True)
def hosts(cluster):
    """With two threads each, so that it is not Dask that keeps two runs apart."""
    cluster.add("one", nanny=True, threads=2)
    cluster.add("two", "spare", host="two", threads=2)
    cluster.wait()
    return {cluster.host("one"), cluster.host("two")}


def test_a_round_stays_on_one_host_and_a_host_runs_one_trial_at_a_time(user, hosts):
    user.write(RACE)
    done = user("--rounds", 3)
    rounds = defaultdict(set)
    for case in hr.load(user.output).cases:
        assert [(trial.round, trial.status) for trial in case.trials] == [(n, "ok") for n in range(3)]
        for trial in case.trials:
            rounds[case.workload["n"], trial.round].add(trial.host)
    assert [len(used) for used in rounds.values()] == [1] * 6
    assert set.union(*rounds.values()) == hosts
    for host in hosts:
        own = [event["event"] for event in user.events("start", "end") if event["host"] == host]
        assert own == ["start", "end"] * 2 * list(rounds.values()).count({host})
    assert "on 2 hosts" in done.stdout
    assert "has several workers" in done.stderr
    user.wait_until(user.cluster.is_idle)


def test_the_schedulers_log_keeps_no_secret(user):
    user.write("""
        @hr.benchmark
        def fetch(state: hr.State, url: str = ""):
            print(url, os.environ["DSN"])
            work(state, url=url)
    """)
    done = user("--url", "http://me:IN-THE-URL@host/a", "--env", "DSN=IN-THE-VARIABLE", "--verbose")
    assert user.events("end")[0]["url"] == "http://me:IN-THE-URL@host/a"
    log = str(user.cluster.client.get_events(dask_task.TOPIC))
    assert "http://***@host/a $DSN" in log
    assert "IN-THE" not in log + done.stdout + done.stderr + user.output.read_text()


def test_hosts_work_at_the_same_time(user):
    user.write("""
        @hr.benchmark
        def meet(state: hr.State, n: int = hr.workload(0, 1)):
            Path(f"here-{n}").touch()
            while not Path(f"here-{1 - n}").exists():
                time.sleep(0.01)
            work(state)
    """)
    user("--timeout", 30)
    assert len({event["host"] for event in user.events("end")}) == 2


def test_two_runs_at_once_take_turns_on_a_host(user, hosts, tmp_path):
    user.write(RACE)
    with ThreadPoolExecutor() as threads:
        both = [
            threads.submit(hr.run, tmp_path / "bench.py", quick=True, cluster=where)
            for where in (user.cluster.address, user.cluster.file)
        ]
    assert [len(case.trials) for run in both for case in run.result().cases] == [1] * 8
    for host in hosts:
        own = [event["event"] for event in user.events("start", "end") if event["host"] == host]
        assert own == ["start", "end"] * (len(own) // 2)


def test_trials_get_our_settings_and_none_of_dasks(user, hosts):
    user.write("""
        @hr.benchmark
        def look(state: hr.State, n: int = hr.workload(1, 2)):
            print("printed in the trial", end="")
            work(state, env=dict(os.environ), modules=list(sys.modules))
    """)
    ours = {"HEADRACE_ISA": "scalar", "AWS_SECRET_ACCESS_KEY": "stays here"}
    done = user("--env", "GIVEN=1", "--verbose", env=ours)
    workers = user.cluster.client.run(lambda: __import__("os").environ.get("OMP_NUM_THREADS"))
    assert set(workers.values()) == {"1"}
    assert len(user.events("end")) == 2
    for event in user.events("end"):
        env = event["env"]
        assert not [
            name for name in env if name.endswith("NUM_THREADS") or name.startswith(("MALLOC", "DASK"))
        ]
        assert (env["GIVEN"], env["HEADRACE_ISA"]) == ("1", "scalar")
        assert env.get("AWS_SECRET_ACCESS_KEY") != "stays here"
        assert "distributed" not in event["modules"]
    assert done.stderr.count("printed in the trial\n") == 2


def test_the_file_travels_with_the_modules_that_it_imports(user):
    (user.folder / "kit").mkdir()
    (user.folder / "kit/__init__.py").write_text("from .deep import ANSWER\n")
    (user.folder / "kit/deep.py").write_bytes("# coding: latin-1\nANSWER = 'é'\n".encode("latin-1"))
    user.write("""
        @hr.benchmark
        def travelled(state: hr.State):
            from kit import ANSWER
            work(state, answer=ANSWER, file=__file__)

        @travelled.prepare
        def _vanish(run):
            import shutil
            Path("bench.py").unlink(missing_ok=True)
            shutil.rmtree("kit", ignore_errors=True)
    """)
    user("--rounds", 2)
    assert [event["answer"] for event in user.events("end")] == ["é", "é"]
    for event in user.events("end"):
        assert not event["file"].startswith(str(user.folder))
        user.wait_until(lambda event=event: not (user.folder / event["file"]).exists())


def test_an_edit_does_not_reach_the_rest_of_its_round(user):
    user.write("""
        @hr.benchmark
        def edited(state: hr.State, way: str = hr.knob("a", "b")):
            Path("bench.py").write_text("def (")
            work(state)
    """)
    user()
    assert [len(case.trials) for case in hr.load(user.output).cases] == [1, 1]
    assert len(user.events("end")) == 2


def test_a_request_for_a_agent_that_is_gone_stays_out_of_dasks_log(cluster):
    assert not any(cluster.client.run(dask_task.send, "gone", b"a secret").values())
    assert "a secret" not in (cluster.folder / "dask.log").read_text()


def test_each_host_prepares_for_itself_and_cleans_up(user):
    user.write(
        RACE.replace("work(state,", "work(state, prepared=state.prepared,")
        + """
    @race.prepare
    def _prepare(run):
        log("prepare")
        run.note("said once")
        yield HOST
        log("clean up")
        run.note("said at the end")

    @race.conclude
    def _conclude(rows):
        return f"{len(rows)} rows"
    """
    )
    user()
    used = sorted({event["host"] for event in user.events("end")})
    assert all(event["prepared"] == event["host"] for event in user.events("end"))
    for kind in ("prepare", "clean up"):
        assert sorted(event["host"] for event in user.events(kind)) == used
    record = hr.load(user.output).benchmarks["race"]
    assert (record.notes, record.conclusion) == (["said once", "said at the end"], ["4 rows"])


def test_a_host_that_cannot_prepare_is_left_out(user):
    user.write(
        RACE
        + """
    @race.prepare
    def _prepare(run):
        if Path("first").exists():
            raise OSError("no data here")
        Path("first").touch()
    """
    )
    assert "no data here" in user().stderr
    assert len(user.events("end")) == 4
    assert len({event["host"] for event in user.events("end")}) == 1


def test_a_benchmark_can_ask_for_one_host(user):
    user.write(RACE + "\n    race.process(lambda: hr.Process(one_host=True))")
    user()
    assert len({event["host"] for event in user.events("end")}) == 1


def test_mishaps_are_a_cases_own_and_bad_input_is_refused(user):
    user.write("""
        @hr.benchmark
        def mixed(state: hr.State, way: str = hr.knob("fine", "raises", "crashes"), n: int = hr.workload(1)):
            assert way != "raises", "on purpose"
            if way == "crashes":
                os.abort()
            work(state)
    """)
    rows = json.loads(user("--format", "json", status=1, address=user.cluster.file).stdout)
    statuses = {row["params"]["way"]: row["status"] for row in rows}
    assert statuses == {"fine": "ok", "raises": "failed", "crashes": "failed"}
    assert "--n" in user("--n", "many", status=2).stderr


def test_each_workload_is_tuned_on_one_host(user):
    user.write("""
        @hr.benchmark
        def nap(state: hr.State, best: int = hr.workload(1, 2), knob: int = hr.knob(1, 2)):
            state.measure(lambda: time.sleep(0.001 if knob == best else 0.02))
    """)
    choices = json.loads(user("--format", "json", command="tune").stdout)
    assert [(each["workload"], each["best"]) for each in choices] == [
        ({"best": n}, {"knob": n}) for n in (1, 2)
    ]
    cases = hr.load(user.output).cases
    used = [{t.host for case in cases if case.workload["best"] == n for t in case.trials} for n in (1, 2)]
    assert [len(each) for each in used] == [1, 1]


def test_a_tuning_stops_its_host_when_the_budget_ends(user):
    user.write(RACE.replace('hr.knob("a", "b")', "hr.knob(*'abcdefgh')"))
    user("--budget", "0.001", "--n", "1,2,3", command="tune")
    assert sorted(event["n"] for event in user.events("start")) == [1, 2, 3]


def test_a_suite_runs(user):
    user("--library", "headrace,pillow", "--samples", 32, "--workers", 1, target="loader")
    assert [(row["status"], row["unit"]) for row in hr.load(user.output).rows() if row["headline"]] == [
        ("ok", "images/s")
    ] * 2
