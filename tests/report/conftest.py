import io
from pathlib import Path

import pytest
from rich.console import Console

import headrace as hr
from headrace._report.terminal import print_run
from headrace._results.case import Case
from headrace._results.trial import Measurement, Outcome, Trial


@pytest.fixture(scope="session")
def loader_race():
    """A recorded race of eight loaders."""
    return hr.load(Path(__file__).parents[1] / "results/version-1.json")


@pytest.fixture
def case():
    def make(name, medians, *, size=1, status="ok", **findings):
        timed = [[Measurement(name="time", samples=[median])] for median in medians]
        trials = [Trial(status=status, measurements=measurements, **findings) for measurements in timed]
        return Case(benchmark="b", workload={"size": size}, knobs={"name": name}, trials=trials)

    return make


@pytest.fixture
def table():
    def draw(run, width=200, terminal=False):
        colours = "standard" if terminal else None
        console = Console(
            file=io.StringIO(), width=width, height=25, force_terminal=terminal, color_system=colours
        )
        print_run(run, console)
        return console.file.getvalue()

    return draw


@pytest.fixture
def timed():
    """A case whose three trials lie within 1% of `seconds`. Without them, it is `blocked` or not run yet."""

    def make(benchmark, seconds, knobs, workload=None, *, per="call", blocked=None, **findings):
        samples = [[seconds * luck] for luck in (0.99, 1, 1.01)] if seconds else []
        window = {"name": "time", "per": per, "window_seconds": 1, "cpu_seconds": 2}
        findings = {"status": "ok", "peak_memory": 10**8} | findings
        trials = [
            Trial(round=number, measurements=[Measurement(samples=own, **window)], **findings)
            for number, own in enumerate(samples)
        ]
        skip = blocked and Outcome(status="skipped", reason=blocked)
        return Case(benchmark=benchmark, workload=workload or {}, knobs=knobs, trials=trials, blocked=skip)

    return make
