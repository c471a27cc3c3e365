"""Which served benchmarks a stored run belongs to. A name alone never decides it."""

import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.served import ServedBenchmark
from headrace._dashboard.summary import RunSummary
from headrace._harness.project import benchmark_id
from headrace._harness.target import Target
from headrace._results.series import BenchmarkId

_SECONDS_TRUSTED = 10


class Pages:
    """Which served benchmarks each of the stored runs has results of, in any clone of their project."""

    def __init__(self, catalogue: Catalogue, runs: Collection[RunSummary]) -> None:
        # Git is slow, so it is asked again only after a while, or when a run shows a change in a project.
        occasion = (frozenset(run.project for run in runs), time.monotonic() // _SECONDS_TRUSTED)
        self._known_as = {}
        for label, served in catalogue.benchmarks.items():
            home = Path.cwd() if served.description.runs_own_code else None
            own = _benchmark_id(served.target, served.description.name, home, occasion)
            self._known_as[label] = with_clones(own, runs)

    def of(self, run: RunSummary) -> list[str]:
        return [label for label, known_as in self._known_as.items() if any(map(run.holds, known_as))]


def with_clones(benchmark: BenchmarkId, runs: Iterable[RunSummary]) -> list[BenchmarkId]:
    """The benchmark, and the same in other clones, whose paths lead to runs that recorded nothing of git.

    Only clones that git vouches for count: a path alone may have held another project too.
    """
    others = (
        BenchmarkId(*place, benchmark.name) for place in dict.fromkeys((r.project, r.file) for r in runs)
    )
    return [benchmark, *(own for own in others if own.is_known_to_git and own.matches(benchmark))]


@lru_cache(maxsize=4096)
def _benchmark_id(target: Target, name: str, home: Path | None, occasion: object) -> BenchmarkId:
    return benchmark_id(target, name, home)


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
