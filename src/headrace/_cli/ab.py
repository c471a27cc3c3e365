"""`headrace ab`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from headrace._cli.axis_flags import split_words
from headrace._cli.compare_options import CompareOptions
from headrace._harness.ab.contest import check_limit, hold_contest
from headrace._harness.ab.planning import plan_sides
from headrace._harness.ab.side import Side, shared_code
from headrace._harness.ab.trees import checked_out
from headrace._harness.environment import worker_environment
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import make_request
from headrace._harness.target import Target
from headrace._report.progress import ProgressBar
from headrace._results.errors import InputError
from headrace._results.sequential import DEFAULT_PAIRS
from headrace._suites import SUITES


def ab(
    *words: Annotated[str, Parameter(allow_leading_hyphen=True, show=False, name="TARGET")],
    old: str,
    new: str = ".",
    max_pairs: int = DEFAULT_PAIRS,
    setup: str | None = None,
    old_setup: str | None = None,
    new_setup: str | None = None,
    old_python: str | None = None,
    new_python: str | None = None,
    preset: str | None = None,
    axis: list[str] | None = None,
    quick: bool = False,
    timeout: float | None = None,
    env: list[str] | None = None,
    verbose: bool = False,
    options: CompareOptions | None = None,
) -> int:
    """Time two versions of the code in turns, and say which cases got slower or faster.

    TARGET is FILE.py[::name], of which each side runs its own copy, or a suite. Axes are flags, as in run.

    Example: headrace ab bench.py --old main --new . --fail-if-slower

    Args:
        old: The git revision or folder to compare against.
        new: The git revision or folder with the change. Default: this folder, as it is now.
        max_pairs: The most pairs of trials that an unclear case gets. Default: 60.
        setup: A shell command to run first in each side's folder, such as a build.
        old_setup: The old side's command, in place of --setup.
        new_setup: The new side's.
        old_python: The old side's interpreter. Default: the one that runs Headrace.
        new_python: The new side's.
        preset: Start from one of the benchmark's named settings.
        axis: NAME=VALUES, for an axis that is named like an option.
        quick: Time short windows.
        timeout: Seconds that a trial may go without progress. Default: 120.
        env: NAME or NAME=VALUE: a variable for the trials, which inherit few.
        verbose: Show what set-up commands and trials print, and their tracebacks.
    """
    label, flags = split_words(words, axis or ())
    if label is None:
        raise InputError(f"ab needs a TARGET: a FILE.py or a suite ({', '.join(SUITES)})")
    options = options or CompareOptions()
    criteria = options.criteria()
    check_limit(max_pairs)
    request = make_request(
        Target(label, label),
        flags,
        preset=preset,
        rounds=max_pairs,
        quick=quick,
        timeout=timeout,
        earlier=None,
    ).model_copy(update={"target": label})
    workers = WorkerOptions(request.timeout, worker_environment(env or ()), verbose)
    sides = [
        Side("old", old, old_python, setup if old_setup is None else old_setup),
        Side("new", new, new_python, setup if new_setup is None else new_setup),
    ]
    with _unwinding_on_signals(), checked_out({side.name: side.source for side in sides}, workers) as trees:
        with _progress(ProgressBar([], sys.stderr, verbose=verbose)) as bar:
            sweeps = plan_sides(sides, trees, request, SUITES, workers, bar)
        cases = [case for sweep in sweeps for case in sweep.run.cases]
        with _progress(ProgressBar(cases, sys.stderr, verbose=verbose)) as bar:
            comparison = hold_contest(sides, sweeps, criteria, max_pairs, bar)
        notes = [f"Old is {trees.sides['old'].label}, and new is {trees.sides['new'].label}."]
        notes += shared_code(label, trees, SUITES)
    tripped = options.report(replace(comparison, notes=notes + comparison.notes))
    statuses = {case.outcome.status for sweep in sweeps for case in sweep.run.cases} - {"skipped"}
    return 0 if statuses == {"ok"} and not tripped else 1


@contextmanager
def _progress(bar: ProgressBar) -> Iterator[ProgressBar]:
    try:
        yield bar
    finally:
        bar.clear()


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A cancelled CI job or a closed terminal should remove the worktrees, as Ctrl-C does."""
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
