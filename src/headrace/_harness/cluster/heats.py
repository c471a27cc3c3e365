"""Rounds on a cluster. A heat is one round of one workload: all its contenders, in turn, on one host."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from headrace._harness.executor import Executor, Job
from headrace._harness.schedule import Forecast, Listener
from headrace._harness.site import Site
from headrace._results.case import Case


def run_heats(
    site: Site, cases: Sequence[Case], jobs: Sequence[Job], rounds: int, listener: Listener
) -> None:
    """Heats start round by round, but none waits for the round before it."""
    forecast = Forecast(cases, rounds)

    def heat(contenders: list[Job], number: int, executor: Executor) -> None:
        if not (due := forecast.due(contenders, number)):
            return
        with closing(
            executor.run(due, lambda job: listener(forecast.progress(job, None, site.hosts)))
        ) as run:
            results = list(run)
        # Only now and all at once, so that neither a lost host nor a save leaves a part of a heat behind.
        for job, trial in results:
            cases[job.case].trials.append(trial)
            cases[job.case].trials.sort(key=lambda each: each.round)
        for job, trial in results:
            forecast.update(job.case)
            listener(forecast.progress(job, trial, site.hosts))

    workloads: dict[str, list[Job]] = defaultdict(list)
    for job in jobs:
        workloads[json.dumps([job.target.name, job.workload], sort_keys=True)].append(job)
    site.share(
        [
            partial(heat, contenders, number)
            for number in range(rounds)
            for contenders in random.SystemRandom().sample(list(workloads.values()), len(workloads))
            if forecast.due(contenders, number)
        ]
    )
