"""Keeping each side's trials as an ordinary result file."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from headrace._harness.saving import Saver
from headrace._results.run import Run
from headrace._results.trial import Outcome

_NOT_REACHED = Outcome(status="skipped", reason="ab ended before it came to this case")
_INTERRUPTED = "The ab run had not finished when this file was saved."


class ResultFiles:
    """The two sides' files. Until `finish` they say that the run is unfinished, so no gate passes on them."""

    def __init__(self, runs: Mapping[str, Run], paths: Mapping[str, Path], labels: Mapping[str, str]) -> None:
        """The side's name is the key of all three."""
        self._is_finished = False
        self.savers = [
            Saver(
                partial(self._side, run, side, labels[side]),
                paths[side],
            )
            for side, run in runs.items()
        ]

    def finish(self) -> None:
        self._is_finished = True

    def _side(self, run: Run, side: str, label: str) -> Run:
        run, note = run.model_copy(update={"side": side}), f"This is the {side} side of an ab run: {label}."
        if self._is_finished:
            return _as_saved(run, [note])
        return _as_saved(run, [note, _INTERRUPTED]).model_copy(update={"interrupted": True})


def _as_saved(run: Run, notes: list[str]) -> Run:
    """A side's run with no trials left, so that `run --resume` does not add trials of other code to it."""
    cases = [
        case if case.trials or case.blocked else case.model_copy(update={"blocked": _NOT_REACHED})
        for case in run.cases
    ]
    benchmarks = {
        name: record.model_copy(update={"notes": [*notes, *record.notes]})
        for name, record in run.benchmarks.items()
    }
    rounds = min((len(case.trials) for case in cases if case.outcome.status == "ok"), default=1)
    request = run.request and run.request.model_copy(update={"rounds": rounds})
    return run.model_copy(update={"cases": cases, "benchmarks": benchmarks, "request": request})
