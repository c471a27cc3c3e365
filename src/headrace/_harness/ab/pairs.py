"""Rounds of pairs: the two sides of a case back to back, in random order, for as long as it is unclear."""

import random
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext
from dataclasses import dataclass, replace

from headrace._harness.executor import Executor, TrialSpec
from headrace._harness.schedule import Listener, Progress
from headrace._results.case import Case


@dataclass(frozen=True)
class SideCase:
    """A case on one side, ready to run."""

    case: Case
    spec: TrialSpec
    executor: Executor
    warming: Callable[[TrialSpec], AbstractContextManager[object]] = nullcontext
    """Starts what a trial needs, and has it ready at the end of the block."""


Pairing = Sequence[SideCase]
"""The old and the new side of a case, or the only one that can run it."""


def run_pairs(
    pairings: Mapping[str, Pairing],
    most_pairs: int,
    unclear: Callable[[], set[str]],
    listener: Listener,
    chance: random.Random,
) -> None:
    """Add trials to the pairings' cases. After each round, `unclear` gives the keys that need another.

    A side that lacks its counterpart runs once, which shows whether it works.
    """
    due, done = list(pairings), 0
    seconds: dict[str, float] = {}
    for number in range(most_pairs):
        chance.shuffle(due)
        # The forecast is for the worst case, in which nothing becomes clear.
        total = done + sum(most_pairs - number if len(pairings[key]) == 2 else 1 for key in due)
        pace = sum(seconds[key] for key in due) / len(due) if number else None
        for key in due:
            shown = replace(pairings[key][0].spec, round=number)
            listener(
                Progress(spec=shown, done=done, total=total, seconds_left=pace and pace * (total - done))
            )
            order = chance.sample(pairings[key], len(pairings[key]))
            with ExitStack() as warming:  # Both sides at once, and nothing is timed until both are ready.
                for side in order:
                    warming.enter_context(side.warming(replace(side.spec, round=number)))
            for side in order:
                spec = replace(side.spec, round=number)
                with closing(side.executor.run([spec], lambda _: None)) as results:
                    side.case.trials.extend(trial for _, trial in results)
            trials = [side.case.trials[-1] for side in pairings[key]]
            seconds[key], done = sum(trial.duration or 0 for trial in trials), done + 1
            worst = max(trials, key=lambda trial: trial.status != "ok")
            listener(Progress("", shown, worst, done, total, pace and pace * (total - done)))
        wanted = unclear()
        due = [key for key in due if key in wanted and _can_go_on(pairings[key])]
        if not due:
            return


def _can_go_on(pairing: Pairing) -> bool:
    return len(pairing) == 2 and all(side.case.outcome.status == "ok" for side in pairing)
