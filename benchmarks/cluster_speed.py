"""How much sooner four hosts finish than one: `python benchmarks/cluster_speed.py`.

The hosts are Dask workers on this machine, so the trials sleep. A time runs from the start of `hr.run` to its
end, with connecting and planning.
"""

import logging
import statistics
import time
from contextlib import contextmanager

import headrace as hr

PAIRS = 3


@hr.benchmark
def nap(state: hr.State, workload: int = hr.workload(1, 2, 3, 4), contender: str = hr.knob("a", "b")):
    state.measure(lambda: time.sleep(0.1))


@contextmanager
def simulated(hosts):
    from distributed import Nanny, Scheduler, SpecCluster

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "dashboard": False}
    quiet = local | {"nthreads": 1, "silence_logs": logging.ERROR}
    workers = {
        n: {"cls": Nanny, "options": quiet | {"env": {"HEADRACE_HOST": f"simulated-{n}"}}}
        for n in range(hosts)
    }
    with SpecCluster(workers, {"cls": Scheduler, "options": local}, silence_logs=logging.ERROR) as cluster:
        yield cluster.scheduler_address


def seconds_on(hosts):
    with simulated(hosts) as address:
        began = time.perf_counter()
        run = hr.run(nap, cluster=address)
        seconds = time.perf_counter() - began
    trials = [trial for case in run.cases for trial in case.trials]
    assert [trial.status for trial in trials] == ["ok"] * 40
    assert len({trial.host for trial in trials}) == hosts
    return seconds


if __name__ == "__main__":
    ratios = []
    for _ in range(PAIRS):
        one, four = seconds_on(1), seconds_on(4)
        ratios.append(one / four)
        print(f"one host {one:.1f} s, four hosts {four:.1f} s: {ratios[-1]:.2f}×")
    print(f"median {statistics.median(ratios):.2f}×")
