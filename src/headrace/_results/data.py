"""Whether two runs read the same data, by the digests that they recorded."""

from headrace._results.project import within_project
from headrace._results.run import Run


def changed_data(old: Run, new: Run, benchmark: str) -> list[str]:
    """The sources of the benchmark's data that are known to differ. A copy of the data is the same data."""
    before, after = _digests(old, benchmark), _digests(new, benchmark)
    if shared := [source for source in after if source in before]:
        return [source for source in shared if before[source] != after[source]]
    if before and set(before.values()).isdisjoint(after.values()):
        return list(after)
    return []


def without_times(digest: str) -> str:
    """The part of a digest that a copy shares. That of large data has its files' times after a colon."""
    return digest.partition(":")[0]


def _digests(run: Run, benchmark: str) -> dict[str, str]:
    """The digests by source. Python files that a hook names are left out: they are the code under test."""
    record = run.benchmarks.get(benchmark)
    return {
        within_project(source, run.project): without_times(digest)
        for source, digest in (record.inputs if record else {}).items()
        if digest and not source.endswith(".py")
    }
