"""What keeps a gate from passing although nothing is known to be slower. Each is a sentence with a remedy."""

from collections.abc import Iterator, Sequence

from headrace._results.comparison.criteria import Criteria, first_few
from headrace._results.comparison.result import Row, Uncompared
from headrace._results.run import Run

_MOST_NAMED = 5


def unfinished(old: Run, new: Run, criteria: Criteria) -> Iterator[str]:
    """Names each run that is unfinished. Only the cases that `criteria` admits count."""
    for name, run in (("old", old), ("new", new)):
        cases = [case for case in run.cases if criteria.admits(case)]
        if run.request and run.trials_left and any(case.rounds_left(run.request.rounds) for case in cases):
            yield f"The {name} run is unfinished; resume it."
        elif run.interrupted:
            yield f"The {name} run is from an `ab` that did not finish; run that again."


def lost(uncompared: Sequence[Uncompared]) -> Iterator[str]:
    """Names the cases that worked in the old run and have no figure in the new: they may be much slower."""
    for status, what, remedy in (
        (None, "Missing from the new run", "Record the same cases on both sides"),
        ("skipped", "Skipped in the new run only", "Remove the cause of the skip"),
    ):
        if cases := [c for c in uncompared if c.old_status == "ok" and c.new_status == status]:
            narrow = "choose the others on the command line, with --benchmark"
            yield f"{what}: {_names(cases)}. {remedy}, or {narrow}."


def suspects(rows: Sequence[Row]) -> Iterator[str]:
    """A sentence for each piece of advice that suspect rows have."""
    by_advice: dict[str | None, list[Row]] = {}
    for row in rows:
        if row.suspect:
            by_advice.setdefault(row.advice, []).append(row)
    for advice, alike in by_advice.items():
        yield f"{_names(alike)}: {advice}"


def _names(cases: Sequence[Row] | Sequence[Uncompared]) -> str:
    def name(case: Row | Uncompared) -> str:
        settings = (f"{axis}={value}" for axis, value in case.params.items() if value is not None)
        measurement = f"({case.measurement})" if case.measurement not in (None, "time") else None
        return " ".join(filter(None, [case.file, case.benchmark, *settings, measurement]))

    return first_few(map(name, cases), _MOST_NAMED)
