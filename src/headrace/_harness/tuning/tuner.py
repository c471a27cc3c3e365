"""Tuning one workload: race its settings within the limits, then measure the winner afresh."""

import math
import random
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from statistics import fmean

from headrace._harness.executor import Executor, TrialSpec
from headrace._harness.schedule import Listener, Progress
from headrace._harness.tuning.hints import NO_HINTS, Hints
from headrace._harness.tuning.search import FRESH_TRIALS, Search
from headrace._harness.worker_errors import OutOfTimeError
from headrace._results.case import Case
from headrace._results.statistics import Estimate
from headrace._results.tie_break import cheapest, peak_memory
from headrace._results.trial import Trial
from headrace._results.tuning import Choice, cost

_MOST_RESERVED = 0.5  # Of the time, for the fresh trials.
_NOT_FRESH = "The budget ended before the winner was measured afresh, so its figure may be flattering."
_TOO_SHORT = "The budget ended the search early, and nothing was measured afresh; give a larger one."


@dataclass(frozen=True)
class TuningContext:
    """Where a tuner's trials run and are recorded, and the limits on them."""

    cases: list[Case]
    executor: Executor
    listener: Listener
    clock: Callable[[], float]
    chance: random.Random
    max_memory: float = math.inf
    cuts_short: bool = False
    """Whether a trial is ended when the time is up."""


class Tuner:
    """Finds the fastest of one workload's settings."""

    def __init__(
        self,
        context: TuningContext,
        candidates: Sequence[TrialSpec],
        default: TrialSpec,
        hints: Hints = NO_HINTS,
    ) -> None:
        """`default` may be one of the candidates. If it is not, it is measured but cannot win."""
        self._first = [
            default,
            *(spec for knobs in hints.likely for spec in candidates if spec.knobs == knobs),
        ]
        self._handicap = hints.handicap
        self._context, self._candidates, self._default = context, candidates, default
        self._search = Search([spec.knobs for spec in candidates], context.chance)
        self._places = {spec.case: place for place, spec in enumerate(candidates)}
        self._durations: dict[int, float] = {}
        self._trials = 0

    @property
    def most_trials(self) -> int:
        return self._search.allowance + 2 * FRESH_TRIALS

    def choose(self, deadline: float) -> Choice:
        """Search until the race is over or the deadline nears, and then measure the winner afresh."""
        reserve_from = (
            deadline - (deadline - self._context.clock()) * _MOST_RESERVED
            if deadline < math.inf
            else deadline
        )

        def search_deadline() -> float:
            if len(self._durations) < 2:  # Until two have raced, there is no winner worth confirming.
                return deadline
            return max(deadline - 2 * FRESH_TRIALS * self._usual_duration(), reserve_from)

        in_time = True
        while in_time and (batch := self._search.next_batch()):
            if self._search.spent:  # The opening has an order of its own.
                self._context.chance.shuffle(batch)
            elif deadline < math.inf:
                # However soon the time ends, the answer is then no worse than what the user has.
                first = [self._places[spec.case] for spec in self._first if spec.case in self._places]
                batch = list(dict.fromkeys([*first, *batch]))
            in_time = self._run([self._candidates[place] for place in batch], search_deadline)

        # A winner that fails its fresh trials, or outgrows the memory, makes way for the next.
        while leaders := [self._candidates[place] for place in self._search.leaders()]:
            winner = self._cheapest(leaders)
            fresh = self._measure_afresh(winner, deadline)
            if self._is_sound(winner):
                return self._choice(winner, fresh, in_time)
        return self._outcome(remark=self._why_nothing_won(in_time))

    def _cheapest(self, leaders: list[TrialSpec]) -> TrialSpec:
        if len(leaders) == 1:
            return leaders[0]
        case = cheapest([self._case(spec) for spec in leaders])
        return next(spec for spec in leaders if self._case(spec) is case)

    def _measure_afresh(self, winner: TrialSpec, deadline: float) -> dict[int, Case]:
        """Run the winner and the defaults again, and give their cases with only those trials.

        The trials that chose the winner were in part its luck, so they are not reported.
        """
        specs = list({spec.case: spec for spec in (winner, self._default)}.values())
        earlier = {spec.case: len(self._case(spec).trials) for spec in specs}
        for _ in range(FRESH_TRIALS):
            due = [
                spec
                for spec in specs
                if self._case(spec).outcome.status == "ok" or not self._case(spec).trials
            ]
            if not self._is_sound(winner) or not self._run(due, lambda: deadline):
                break
            specs.reverse()
        cases = {spec.case: self._case(spec) for spec in specs}
        return {
            index: case.model_copy(update={"trials": case.trials[earlier[index] :]})
            for index, case in cases.items()
            if case.trials[earlier[index] :] and case.outcome.status == "ok"
        }

    def _run(self, specs: Sequence[TrialSpec], deadline: Callable[[], float]) -> bool:
        """Run a trial of each, and say whether time sufficed. The very first is never cut short."""
        context = self._context

        def has_time(spec: TrialSpec) -> bool:
            expected = self._durations.get(spec.case, self._usual_duration())
            return not self._trials or context.clock() + expected <= deadline()

        def report(spec: TrialSpec) -> None:
            if not has_time(spec):
                raise OutOfTimeError
            context.listener(Progress(spec=spec, done=self._trials, total=self.most_trials))

        due = [replace(spec, round=len(self._case(spec).trials)) for spec in specs]

        def one_by_one() -> Generator[tuple[TrialSpec, Trial], None, None]:
            for spec in due:
                yield from context.executor.run(
                    [replace(spec, deadline=deadline() if self._trials else None)], report
                )

        began = context.clock()
        try:
            with closing(
                one_by_one() if context.cuts_short else context.executor.run(due, report)
            ) as results:
                for spec, trial in results:
                    self._case(spec).trials.append(trial)
                    self._durations[spec.case], began = context.clock() - began, context.clock()
                    self._trials += 1
                    if spec.case in self._places:
                        latest = self._case(spec).model_copy(update={"trials": [trial]})
                        seconds = self._cost(latest).value if self._is_sound(spec) else None
                        self._search.record(self._places[spec.case], seconds)
                    total = max(self.most_trials, self._trials)
                    context.listener(Progress(spec=spec, trial=trial, done=self._trials, total=total))
        except OutOfTimeError:
            return False
        return True

    def _case(self, spec: TrialSpec) -> Case:
        return self._context.cases[spec.case]

    def _cost(self, case: Case) -> Estimate:
        return cost(case).per(1 / self._handicap(case.knobs))

    def _usual_duration(self) -> float:
        return fmean(self._durations.values() or [0.0])

    def _is_sound(self, spec: TrialSpec) -> bool:
        """Whether a setting can still win: it is untried, or ran well within the memory limit."""
        case = self._case(spec)
        fits = (peak_memory(case) or 0) <= self._context.max_memory
        races = case.outcome.status == "ok" and not case.unranked and bool(case.timings())
        return not case.trials or (fits and races)

    def _choice(self, winner: TrialSpec, fresh: dict[int, Case], in_time: bool) -> Choice:
        if winner.case not in fresh:
            if not self._case(winner).trials:
                return self._outcome(remark=self._why_nothing_won(in_time=False))
            best = self._case(winner)
            own = best if winner.case == self._default.case else None
            return self._outcome(best=best, default=own, remark=_NOT_FRESH if in_time else _TOO_SHORT)
        best, default = fresh[winner.case], fresh.get(self._default.case)
        may_win = self._default.case in self._places and self._is_sound(self._default)
        if default and may_win and self._cost(default).clearly_below(self._cost(best)):
            best = default
        remark = None if in_time else "The budget ended the search early; a larger one may find better."
        return self._outcome(best=best, default=default, fresh=True, remark=remark)

    def _outcome(
        self,
        best: Case | None = None,
        default: Case | None = None,
        fresh: bool = False,
        remark: str | None = None,
    ) -> Choice:
        case, tried = (
            self._case(self._default),
            sum(bool(self._case(spec).trials) for spec in self._candidates),
        )
        return Choice(
            case.benchmark,
            case.workload,
            len(self._candidates),
            tried,
            self._trials,
            best,
            default,
            fresh,
            remark,
        )

    def _why_nothing_won(self, in_time: bool) -> str:
        tried = [self._case(spec) for spec in self._candidates if self._case(spec).trials]
        ended_ok = [case for case in tried if case.outcome.status == "ok"]
        if ended_ok and all(case.unranked for case in ended_ok):
            return f"No tried setting can be ranked: {ended_ok[0].unranked[0]}"
        if peaks := [peak for case in ended_ok if not case.unranked and (peak := peak_memory(case))]:
            return f"No tried setting fits in the memory limit: the least took {min(peaks) / 1e6:,.0f} MB."
        if not tried or not in_time:
            return "The budget ended before any setting had run well."
        return f"No setting ended ok: {tried[0].outcome.status}: {tried[0].outcome.reason}"
