"""Rounds: one trial of every case in a fresh random order, so that drift favours nobody."""

import random
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from headrace._harness.executor import Executor, TrialSpec
from headrace._results.case import Case
from headrace._results.trial import Trial


@dataclass(frozen=True)
class Progress:
    """Where a run stands. It is reported between trials, so drawing it never disturbs one."""

    text: str = ""
    """What is going on, when that is not a trial."""
    spec: TrialSpec | None = None
    trial: Trial | None = None
    """Set when `spec` has just ended."""
    done: int = 0
    total: int = 0
    seconds_left: float | None = None


Listener = Callable[[Progress], None]


def run_rounds(
    cases: Sequence[Case], specs: Sequence[TrialSpec], rounds: int, executor: Executor, listener: Listener
) -> None:
    """Run the missing rounds of each spec's case, adding the trials to `cases` as they end."""
    forecast = Forecast(cases, rounds)
    for number in range(rounds):
        due = forecast.due(specs, number)
        with closing(executor.run(due, lambda spec: listener(forecast.progress(spec)))) as results:
            for spec, trial in results:
                cases[spec.case].trials.append(trial)
                forecast.update(spec.case)
                listener(forecast.progress(spec, trial))


class Forecast:
    """Knows which rounds are missing, and estimates the time left.

    Each case takes as long as it last did, and one not yet seen takes the average.
    """

    def __init__(self, cases: Sequence[Case], rounds: int) -> None:
        self._missing: list[set[int]] = [set() for _ in cases]
        self._cases, self._rounds = cases, rounds
        self._durations: dict[int, float] = {}
        self._done = sum(len(case.trials) for case in cases)
        # Running totals, so that a step costs the same in a run of any size.
        self._left = self._unseen = 0
        self._seen_seconds = self._sum_of_durations = 0.0
        for index in range(len(cases)):
            self._refresh(index)

    def due(self, specs: Sequence[TrialSpec], number: int) -> list[TrialSpec]:
        """The specs whose cases still lack round `number`, in a fresh random order."""
        due = [replace(spec, round=number) for spec in specs if number in self._missing[spec.case]]
        random.SystemRandom().shuffle(due)
        return due

    def update(self, index: int) -> None:
        """Take in that the case with this index has gained a trial."""
        self._done += 1
        self._refresh(index)

    def progress(self, spec: TrialSpec, trial: Trial | None = None, hosts: int = 1) -> Progress:
        left = None
        if self._durations:
            unseen_seconds = self._unseen * self._sum_of_durations / len(self._durations)
            left = max(0.0, self._seen_seconds + unseen_seconds) / max(1, hosts)
        return Progress(
            spec=spec, trial=trial, done=self._done, total=self._done + self._left, seconds_left=left
        )

    def _refresh(self, index: int) -> None:
        self._count(index, -1)
        case = self._cases[index]
        self._missing[index] = set(case.missing_rounds(self._rounds))
        if case.trials and case.trials[-1].status == "ok" and case.trials[-1].duration:
            self._durations[index] = case.trials[-1].duration
        self._count(index, +1)

    def _count(self, index: int, sign: int) -> None:
        """Add a case to the running totals, or with a `sign` of -1 take it out."""
        left = sign * len(self._missing[index])
        self._left += left
        if index in self._durations:
            self._seen_seconds += left * self._durations[index]
            self._sum_of_durations += sign * self._durations[index]
        else:
            self._unseen += left
