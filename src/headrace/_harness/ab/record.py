"""Keeping each side's trials as an ordinary result file."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from headrace._harness.saving import Saver
from headrace._results.run import Run
from headrace._results.trial import Outcome

_NOT_REACHED = Outcome(status="skipped", reason="ab ended before it came to this case")


def side_savers(runs: Mapping[str, Run], paths: Mapping[str, Path], labels: Mapping[str, str]) -> list[Saver]:
    """A saver for each side, which is the key of all three."""
    return [
        Saver(partial(_as_saved, run, f"This is the {side} side of an ab run: {labels[side]}."), paths[side])
        for side, run in runs.items()
    ]


def _as_saved(run: Run, note: str) -> Run:
    """It never has trials left, or `run --resume` would take it up and add trials of other code."""
    cases = [
        case if case.trials or case.blocked else case.model_copy(update={"blocked": _NOT_REACHED})
        for case in run.cases
    ]
    benchmarks = {
        name: record.model_copy(update={"notes": [note, *record.notes]})
        for name, record in run.benchmarks.items()
    }
    rounds = min((len(case.trials) for case in cases if case.outcome.status == "ok"), default=1)
    request = run.request and run.request.model_copy(update={"rounds": rounds})
    return run.model_copy(update={"cases": cases, "benchmarks": benchmarks, "request": request})
