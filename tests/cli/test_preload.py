"""Trials that are forks of a process which has done their imports."""

import json

import psutil

BENCH = """
@hr.benchmark
def forked(state, way: str = hr.knob("fine", "also fine", "crash", "exit", "hang", "stray")):
    import slow
    state.check(not slow.seen, "an earlier trial left something behind")
    slow.seen.append(way)
    if way == "crash":
        os.abort()
    if way == "exit":
        os._exit(0)
    if way == "hang":
        time.sleep(60)
    if way == "stray":
        state.metric("stray", subprocess.Popen(["sleep", "60"]).pid)
    state.measure(int, iterations=1)
    state.metric("importer", slow.importer)
    state.note("neither better nor worse")

@forked.process
def _how():
    return hr.Process(preload=["slow"])
"""


def rows(headrace, *flags):
    headrace.write(BENCH)
    headrace.write("importer, seen = os.getpid(), []", "slow.py")
    done = headrace("run", "bench.py", "--quick", "--format", "json", *flags)
    return {row["params"]["way"]: row for row in json.loads(done.stdout)}


def test_trials_share_the_import_and_nothing_else(headrace):
    found = rows(headrace, "--way", "fine,also fine,stray")
    assert {(row["status"], *row["notes"]) for row in found.values()} == {("ok", "neither better nor worse")}
    assert len({row["metrics"]["importer"] for row in found.values()}) == 1
    assert all(row["metrics"]["peak_memory"] > 0 for row in found.values())
    assert not psutil.pid_exists(int(found["stray"]["metrics"]["stray"]))


def test_a_trial_that_goes_amiss_takes_no_other_with_it(headrace):
    found = rows(headrace, "--way", "fine,crash,exit,hang", "--timeout", "1.5")
    assert found["fine"]["status"] == "ok"
    assert "crashed with SIGABRT" in found["crash"]["reason"]
    assert "exited with status 0" in found["exit"]["reason"]
    assert (found["hang"]["status"], "bench.py:" in found["hang"]["reason"]) == ("timeout", True)
