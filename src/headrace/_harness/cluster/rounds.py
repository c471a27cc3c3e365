"""Rounds on a cluster. One round of one workload is a task: all its contenders run in turn on one host."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from headrace._harness.executor import Executor, Task, TrialSpec
from headrace._harness.schedule import Forecast, Listener
from headrace._results.case import Case


def round_tasks(
    cases: Sequence[Case],
    specs: Sequence[TrialSpec],
    rounds: int,
    listener: Listener,
    hosts: Callable[[], int],
) -> list[Task]:
    """A task for each missing round of each workload, earliest rounds first. They add trials to `cases`."""
    forecast = Forecast(cases, rounds)

    def on_start(spec: TrialSpec) -> None:
        listener(forecast.progress(spec, None, hosts()))

    def run_round(contenders: list[TrialSpec], number: int, executor: Executor) -> None:
        if not (due := forecast.due(contenders, number)):
            return
        with closing(executor.run(due, on_start)) as run:
            results = list(run)
        # Only now and all at once, so that neither a lost host nor a save leaves a part of a round behind.
        for spec, trial in results:
            cases[spec.case].trials.append(trial)
            cases[spec.case].trials.sort(key=lambda each: each.round)
        for spec, trial in results:
            forecast.update(spec.case)
            listener(forecast.progress(spec, trial, hosts()))

    workloads: dict[str, list[TrialSpec]] = defaultdict(list)
    for spec in specs:
        workloads[json.dumps([spec.target.name, spec.workload], sort_keys=True)].append(spec)
    return [
        partial(run_round, contenders, number)
        for number in range(rounds)
        for contenders in random.SystemRandom().sample(list(workloads.values()), len(workloads))
        if forecast.due(contenders, number)
    ]
