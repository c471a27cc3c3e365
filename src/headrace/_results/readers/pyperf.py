"""pyperf's benchmarks and suites. Each of its runs is a fresh process, and so a trial."""

from collections.abc import Iterator
from statistics import fmean

from headrace._results.case import Case
from headrace._results.project import Commit
from headrace._results.readers.reader import (
    Document,
    Provenance,
    date_of,
    first_benchmark,
    metrics,
    refuse_newer,
    text_of,
    timed_trial,
)
from headrace._results.series import with_zone
from headrace._results.trial import Outcome, Trial

_OTHER_UNITS = {"byte": ("memory", "B"), "integer": ("count", "")}
_FIRST_FORMAT = 1  # Older files have an integer as their version, and this one has the text "1.0".


def recognises(document: Document) -> bool:
    return "version" in document and "runs" in first_benchmark(document)


def hardware(document: Document) -> dict[str, object]:
    metadata = _metadata(document, first_benchmark(document))
    return {"cpu": metadata.get("cpu_model_name"), "cores": metadata.get("cpu_count")}


def provenance(document: Document) -> Provenance:
    """Reads the first process's date, a local time without its zone, and any commit from pyperformance."""
    dates = (
        date_of(_metadata(document, benchmark, run).get("date"))
        for benchmark in document["benchmarks"]
        for run in benchmark["runs"]
    )
    started = min(filter(None, dates), key=with_zone, default=None)
    metadata = _metadata(document, first_benchmark(document))
    python = (text_of(metadata.get("python_version")) or "").partition(" ")[0] or None  # "3.12.1 (64-bit)"
    if not (commit := text_of(metadata.get("commit_id"))):
        return Provenance(started=started, python=python)
    date, branch = date_of(metadata.get("commit_date")), text_of(metadata.get("commit_branch"))
    return Provenance(started=started, python=python, commit=Commit(id=commit, date=date, branch=branch))


def cases(document: Document) -> Iterator[Case]:
    if isinstance(version := document["version"], str):
        refuse_newer("pyperf", int(version.partition(".")[0]), _FIRST_FORMAT)
    for benchmark in document["benchmarks"]:
        metadata = _metadata(document, benchmark)
        name, unit = metadata["name"], metadata.get("unit", "second")
        # A run that only calibrated has no values.
        runs = [
            (values, run) for run in benchmark["runs"] if (values := run.get("values") or run.get("samples"))
        ]
        if not runs:
            yield Case(benchmark=name, blocked=Outcome(status="skipped", reason="it was only calibrated"))
        elif unit == "second":
            trials = [
                timed_trial(
                    fmean(values),
                    count=len(values),
                    samples=values,
                    round=number,
                    peak_memory=_metadata(document, benchmark, run).get("mem_max_rss"),
                )
                for number, (values, run) in enumerate(runs)
            ]
            yield Case(benchmark=name, trials=trials)
        else:
            metric, symbol = _OTHER_UNITS.get(unit, ("value", unit))
            trials = [
                Trial(status="ok", round=number, metrics=metrics({metric: (fmean(values), symbol)}))
                for number, (values, _) in enumerate(runs)
            ]
            yield Case(benchmark=name, trials=trials)


def _metadata(*levels: Document) -> Document:
    """Merges the levels' metadata. What all runs or benchmarks share is stored once, at the level above."""
    return {name: value for level in levels for name, value in (level.get("metadata") or {}).items()}
