"""pytest-benchmark's `--benchmark-json` and saved runs, with or without raw data."""

from collections.abc import Iterator
from datetime import UTC

from headrace._results.case import Case
from headrace._results.project import Commit, Project
from headrace._results.readers.reader import (
    Document,
    Provenance,
    date_of,
    first_benchmark,
    metrics,
    text_of,
    timed_trial,
)

_LONGEST_PARAMETER = 100  # In characters.
_NO_COMMIT = ("unversioned", "unknown")
_NO_BRANCH = ("(unknown)", "(detached head)")


def recognises(document: Document) -> bool:
    return "benchmarks" in document and ("machine_info" in document or "stats" in first_benchmark(document))


def hardware(document: Document) -> dict[str, object]:
    machine = document.get("machine_info") or {}
    cpu = machine.get("cpu") or {}
    return {
        "cpu": cpu.get("brand_raw") or cpu.get("brand"),
        "architecture": machine.get("machine"),
        "cores": cpu.get("count"),
    }


def provenance(document: Document) -> Provenance:
    """Reads the date, which is in UTC even where it does not say so, and `commit_info`."""
    info = document.get("commit_info") or {}
    project = text_of(info.get("project"))
    return Provenance(
        started=date_of(document.get("datetime"), UTC),
        project=Project(name=project) if project else None,
        commit=_commit(info),
        python=text_of((document.get("machine_info") or {}).get("python_version")),
    )


def _commit(info: Document) -> Commit | None:
    commit, branch, dirty = text_of(info.get("id")), text_of(info.get("branch")), info.get("dirty")
    if commit is None or commit in _NO_COMMIT:
        return None
    return Commit(
        id=commit,
        dirty=dirty if isinstance(dirty, bool) else None,
        date=date_of(info.get("time")),
        branch=None if branch in _NO_BRANCH else branch,
    )


def cases(document: Document) -> Iterator[Case]:
    for benchmark in document["benchmarks"]:
        stats = benchmark["stats"]
        rounds = stats.get("rounds")
        trial = timed_trial(
            stats["mean"],
            None if rounds == 1 else stats.get("stddev"),  # It writes 0 for a single round.
            rounds,
            samples=stats.get("data"),
            metrics=metrics({f"{name}_time": (stats.get(name), "s") for name in ("median", "min", "iqr")}),
        )
        # The name tells cases apart. Left out are an object's repr, which holds its address, and bulk data.
        params = {
            name: value
            for name, value in (benchmark.get("params") or {}).items()
            if len(text := str(value)) <= _LONGEST_PARAMETER and "UNSERIALIZABLE[" not in text
        }
        yield Case(benchmark=benchmark.get("fullname") or benchmark["name"], workload=params, trials=[trial])
