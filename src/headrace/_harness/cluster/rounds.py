"""Rounds on a cluster. A heat is one round of one workload: all its contenders, in turn, on one host."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from headrace._harness.backend import Backend
from headrace._harness.executor import Executor, TrialSpec
from headrace._harness.schedule import Forecast, Listener
from headrace._results.case import Case


def distribute_rounds(
    backend: Backend, cases: Sequence[Case], specs: Sequence[TrialSpec], rounds: int, listener: Listener
) -> None:
    """Heats start round by round, but none waits for the round before it."""
    forecast = Forecast(cases, rounds)

    def heat(contenders: list[TrialSpec], number: int, executor: Executor) -> None:
        if not (due := forecast.due(contenders, number)):
            return
        with closing(
            executor.run(due, lambda spec: listener(forecast.progress(spec, None, backend.hosts)))
        ) as run:
            results = list(run)
        # Only now and all at once, so that neither a lost host nor a save leaves a part of a heat behind.
        for spec, trial in results:
            cases[spec.case].trials.append(trial)
            cases[spec.case].trials.sort(key=lambda each: each.round)
        for spec, trial in results:
            forecast.update(spec.case)
            listener(forecast.progress(spec, trial, backend.hosts))

    workloads: dict[str, list[TrialSpec]] = defaultdict(list)
    for spec in specs:
        workloads[json.dumps([spec.target.name, spec.workload], sort_keys=True)].append(spec)
    backend.share(
        [
            partial(heat, contenders, number)
            for number in range(rounds)
            for contenders in random.SystemRandom().sample(list(workloads.values()), len(workloads))
            if forecast.due(contenders, number)
        ]
    )
