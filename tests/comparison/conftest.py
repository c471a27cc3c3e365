import pytest

from headrace._results.case import Case
from headrace._results.run import Machine, Origin, Run
from headrace._results.trial import Measurement, Summary, Trial

JITTER = (1.0, 1.004, 0.997, 1.002, 0.995)
MACHINE = {
    "hostname": "h",
    "cpu": "Zen",
    "architecture": "x86_64",
    "cores": 2,
    "memory": 10**9,
    "system": "Linux",
    "python": "CPython 3.11.0",
}


class Make:
    """Small runs, as Headrace and other tools would have recorded them."""

    def case(self, name="b", seconds=1.0, *, params=None, names=("time",), **findings):
        """One number stands for five quiet rounds around it."""
        figures = seconds if isinstance(seconds, list) else [seconds * jitter for jitter in JITTER]
        trials = [
            Trial(status="ok", measurements=[Measurement(name=n, samples=[f]) for n in names], **findings)
            for f in figures
        ]
        return Case(benchmark=name, workload=params or {}, trials=trials)

    def mishap(self, name, status, reason="it broke", **workload):
        return Case(benchmark=name, workload=workload, trials=[Trial(status=status, reason=reason)])

    def run(self, *cases, **machine):
        return Run(cases=list(cases), machine=Machine(**MACHINE | machine))

    def foreign(self, mean, stddev=None, count=None, *, batch=1.0, hardware=None):
        def measurement(name, value):
            summary = Summary(mean=value, stddev=stddev, count=count)
            return Measurement(name=name, samples=[value], summary=summary)

        trial = Trial(
            status="ok", measurements=[measurement("cold GPU", mean), measurement("batch GPU", batch)]
        )
        origin = Origin(tool="nvbench", hardware=hardware or {})
        return Run(cases=[Case(benchmark="b", trials=[trial])], origin=origin)


@pytest.fixture
def make():
    return Make()
