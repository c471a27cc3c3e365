"""`headrace bisect`."""

import inspect
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, Literal

from cyclopts import Parameter

from headrace._cli import ab
from headrace._cli.axis_flags import target_and_flags
from headrace._cli.compare_options import UNDECIDED
from headrace._cli.options import Axis, Env, Preset, Timeout, Words
from headrace._cli.signals import unwinding_on_signals
from headrace._harness.ab.execution import check_limit
from headrace._harness.bisection.bisecting import find_commit
from headrace._harness.bisection.builds import Settings
from headrace._harness.bisection.ends import Slowdown
from headrace._harness.environment import worker_environment
from headrace._harness.process import WorkerOptions
from headrace._harness.schedule import Progress
from headrace._report.bisection import as_json, as_text, following
from headrace._report.progress import ProgressBar
from headrace._report.text import flag_of, printable
from headrace._results.case import Case
from headrace._results.comparison.criteria import parse_criteria
from headrace._results.comparison.result import Comparison
from headrace._results.sequential import DEFAULT_PAIRS
from headrace._suites import SUITES

_Revision = Annotated[str, Parameter(metavar="REV")]


def bisect(
    *words: Words,
    good: _Revision,
    bad: _Revision = "HEAD",
    max_pairs: Annotated[int, Parameter(metavar="N")] = DEFAULT_PAIRS,
    setup: Annotated[str | None, Parameter(metavar="COMMAND")] = None,
    python: Annotated[str | None, Parameter(metavar="PYTHON")] = None,
    preset: Preset = None,
    axis: Axis = None,
    quick: bool = False,
    timeout: Timeout = None,
    env: Env = None,
    verbose: bool = False,
    threshold: Annotated[list[str] | None, Parameter(metavar="[NAME=]P%")] = None,
    metric: Annotated[str | None, Parameter(metavar="NAME")] = None,
    benchmark: Annotated[list[str] | None, Parameter(metavar="NAME")] = None,
    format: Literal["table", "json"] = "table",
) -> int:
    """Find the commit that made a benchmark slower. Exits with 3 if none is singled out.

    TARGET is a suite, or FILE.py[::name]. Its axes are flags, which --help shows after a TARGET.

    Commits run in temporary worktrees, so your files and any `git bisect` under way are not touched.
    Uncommitted changes play no part, and no result file is saved.

    Every commit runs `--bad`'s version of the benchmark's file, so that a heavier benchmark is not taken for
    slower code. If that version shows no slowdown or does not run on `--good`, each commit runs its own, and
    a note says so. A commit keeps its own folder of tests. An uncommitted benchmark is used as it is.

    Example: headrace bisect bench.py --good v1.0 --bad main

    Args:
        good: A git revision that is fast. It must be an ancestor of --bad.
        bad: A later revision that is slow. Default: HEAD.
        max_pairs: The most pairs of trials that one comparison gets, from 8 to 1,000. Default: 60.
        setup: A shell command to run first in each commit's folder, such as a build.
            A commit for which it fails is skipped.
        python: The interpreter, which --setup may make.
            A relative path is looked for in the commit's folder, then in yours.
            Default: the one that runs Headrace.
        quick: Time in short windows. The number of pairs stays the same.
        verbose: Show what set-up commands and trials print.
        threshold: The smallest slowdown worth a search, for all benchmarks or one. Default: 5%.
        metric: Follow this measurement or metric, such as memory, instead of the times.
            NAME:higher or NAME:lower also says which is better.
        benchmark: Only benchmarks with this name or pattern. May be repeated.
        format: How to print the result.
    """
    label, flags = target_and_flags("bisect", words, axis)
    criteria = parse_criteria(thresholds=threshold or (), benchmarks=benchmark or (), metric=metric)
    check_limit(max_pairs)
    request = ab.pairs_request(label, flags, preset=preset, max_pairs=max_pairs, quick=quick, timeout=timeout)
    workers = WorkerOptions(request.timeout, worker_environment(env or ()), verbose)
    settings, screen = Settings(request, SUITES, workers, python, setup), _Screen(verbose)
    try:
        with unwinding_on_signals():
            result = find_commit(good, bad, settings, criteria, max_pairs, screen)
    finally:
        screen.bar.clear()
    print(as_json(result) if format == "json" else as_text(result))
    return 0 if result.finding and result.finding.outcome == "found" else UNDECIDED


OPTIONS = {"--help", *map(flag_of, set(inspect.signature(bisect).parameters) - {"words"})}


def print_axes(
    words: Iterable[str], python: str | None = None, setup: str | None = None, **_: object
) -> None:
    """The part of `--help` that depends on the target, as the current folder has it."""
    ab.print_axes(words, new_python=python, setup=setup, taken=OPTIONS)


class _Screen:
    """Shows on stderr a bar for the trials, and a lasting line for each step."""

    def __init__(self, verbose: bool) -> None:
        self._verbose = verbose
        self.planned([])

    def planned(self, cases: list[Case]) -> None:
        self.bar = ProgressBar(cases, sys.stderr, verbose=self._verbose)

    def progress(self, progress: Progress) -> None:
        self.bar(progress)

    def say(self, line: str) -> None:
        self.bar.clear()
        with suppress(OSError):  # A closed stderr is no reason to lose a search.
            print(printable(line), file=sys.stderr, flush=True)

    def following(self, ends: Comparison, slowdown: Slowdown) -> None:
        self.say(following(ends, slowdown))
