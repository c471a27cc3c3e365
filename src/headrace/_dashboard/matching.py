"""Which served benchmarks a stored run belongs to. A name alone never decides it."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.served import ServedBenchmark
from headrace._dashboard.summary import RunSummary
from headrace._harness.project import benchmark_id
from headrace._results.series import BenchmarkId

_benchmark_id = cache(benchmark_id)  # It runs git.


def pages_of(run: RunSummary, catalogue: Catalogue) -> list[str]:
    """The ids of the benchmarks that the run has results of, in this or another clone of their project."""
    return [label for label, served in catalogue.benchmarks.items() if run.holds(_id_of(served))]


def _id_of(served: ServedBenchmark) -> BenchmarkId:
    home = Path.cwd() if served.description.runs_own_code else None
    return _benchmark_id(served.target, served.description.name, home)


def benchmark_to_resume(run: RunSummary, catalogue: Catalogue) -> ServedBenchmark | None:
    """The run's first benchmark, with the run's target. None unless its file serves all its benchmarks."""
    place, _, only = (run.target or "").partition("::")
    in_file = {
        served.description.name: served
        for served in catalogue.benchmarks.values()
        if served.target.place == place
    }
    if not run.benchmarks or not all(name in in_file for name in run.benchmarks):
        return None
    first = in_file[run.benchmarks[0]]
    return replace(first, target=replace(first.target, name=only or None))
