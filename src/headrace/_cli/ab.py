"""`headrace ab`."""

import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._cli.axis_flags import Flag, split_words, target_and_flags
from headrace._cli.compare_options import COMPARE_FLAGS, CompareOptions
from headrace._cli.options import Axis, Env, Preset, Timeout, Words
from headrace._cli.recording import command_line
from headrace._cli.run import exit_status
from headrace._cli.signals import unwinding_on_signals
from headrace._harness.ab.execution import check_limit, execute_ab
from headrace._harness.ab.installed import changes_behind_an_install
from headrace._harness.ab.planning import plan_sides
from headrace._harness.ab.result_files import ResultFiles
from headrace._harness.ab.shared_code import unbuilt_changes
from headrace._harness.ab.side import SideSpec, own_options, own_target
from headrace._harness.ab.trees import Trees, checked_out
from headrace._harness.environment import worker_environment
from headrace._harness.plan import describe
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT, make_request
from headrace._harness.target import Target
from headrace._report.catalogue import print_benchmark
from headrace._report.progress import ProgressBar
from headrace._report.terminal import stdout_console
from headrace._report.text import flag_of, printable
from headrace._results.claim import claimed
from headrace._results.errors import InputError
from headrace._results.file import new_file
from headrace._results.run import Request
from headrace._results.sequential import DEFAULT_PAIRS
from headrace._suites import SUITES

_Source = Annotated[str, Parameter(metavar="REV_OR_DIR")]
_Command = Annotated[str | None, Parameter(metavar="COMMAND")]
_Python = Annotated[str | None, Parameter(metavar="PYTHON")]


def ab(
    *words: Words,
    old: _Source,
    new: _Source = ".",
    max_pairs: Annotated[int, Parameter(metavar="N")] = DEFAULT_PAIRS,
    setup: _Command = None,
    old_setup: _Command = None,
    new_setup: _Command = None,
    old_python: _Python = None,
    new_python: _Python = None,
    preset: Preset = None,
    axis: Axis = None,
    quick: bool = False,
    timeout: Timeout = None,
    output: Annotated[Path | None, Parameter(alias="-o", metavar="FOLDER")] = None,
    env: Env = None,
    verbose: bool = False,
    options: CompareOptions | None = None,
) -> int:
    """Time two versions of the code in turns, and say which cases got slower or faster.

    TARGET is a suite, or FILE.py[::name], of which each side runs its own copy.
    Its axes are flags, which --help shows after a TARGET.

    Each case runs until its verdict is clear. Each side is saved as a result file, which cannot be resumed.
    `headrace compare` judges those files by a more cautious rule, so its verdicts can differ.

    Each version, or side, runs in its own folder. A file that neither side has, such as `../bench.py`, serves
    both. A side imports from its root and `src/` first. Places in your tree become its own in the defaults of
    axes, and in PYTHONPATH, PATH, LD_LIBRARY_PATH, CLASSPATH, NODE_PATH, PERL5LIB and RUBYLIB. With an
    interpreter inside the side, what `--setup` installs comes before its sources. For `--new .`, that command
    runs in your own tree.

    Submodules are copied from your clones, and one that you have not initialised stays empty. A side that has
    Headrace brings its own suites and engines, but not its timing code. A case is known by all its axes, so a
    new axis makes every case a new one.

    Example: headrace ab bench.py --old main --new . --fail-if-slower

    Args:
        old: The git revision or folder to compare against.
        new: The git revision or folder with the change. Default: this folder, as it is now.
        max_pairs: The most pairs of trials that an unclear case gets, from 8 to 1,000. Default: 60.
        setup: A shell command to run first in each side's folder, such as a build.
        old_setup: The old side's command, in place of --setup.
        new_setup: The new side's command, in place of --setup.
        old_python: The old side's interpreter, 3.11 or newer, which needs no Headrace.
            A relative path is looked for in the side's folder, then in yours.
            Default: the one that runs Headrace.
        new_python: The new side's interpreter, likewise.
        quick: Time in short windows. The number of pairs stays the same.
        output: A folder for old.json and new.json. Default: two new files in the runs folder.
        verbose: Show what set-up commands and trials print, and their tracebacks.
    """
    label, flags = target_and_flags("ab", words, axis)
    options = options or CompareOptions()
    criteria = options.criteria()
    check_limit(max_pairs)
    paths = _result_files(label, output)
    request = pairs_request(label, flags, preset=preset, max_pairs=max_pairs, quick=quick, timeout=timeout)
    workers = WorkerOptions(request.timeout, worker_environment(env or ()), verbose)
    sides = [
        SideSpec("old", old, old_python, setup if old_setup is None else old_setup),
        SideSpec("new", new, new_python, setup if new_setup is None else new_setup),
    ]
    with (
        unwinding_on_signals(),
        claimed(paths["old"]),
        claimed(paths["new"]),
        checked_out({side.name: side.source for side in sides}, workers) as trees,
    ):
        with _progress(ProgressBar([], sys.stderr, verbose=verbose)) as bar:
            sweeps, shared = plan_sides(sides, trees, request, SUITES, workers, bar, command_line())
        gaps = [*unbuilt_changes(sides, trees), *changes_behind_an_install(sides, trees, label, workers.env)]
        runs = {side.name: sweep.run for side, sweep in zip(sides, sweeps, strict=True)}
        labels = {side: tree.label for side, tree in trees.sides.items()}
        cases = [case for sweep in sweeps for case in sweep.run.cases]
        with _progress(ProgressBar(cases, sys.stderr, verbose=verbose)) as bar:
            record = ResultFiles(runs, paths, labels)
            comparison = execute_ab(sides, sweeps, record, criteria, max_pairs, bar, gaps)
    print(printable(f"Saved in {paths['old']} and {paths['new']}"), end="\n\n", file=sys.stderr)
    notes = [f"Old is {labels['old']}, and new is {labels['new']}.", *shared, *_empty_submodules(trees)]
    mended = any(case.new_status == "ok" for case in comparison.failed)  # It may have been the only case.
    gate = options.report(replace(comparison, notes=notes + comparison.notes), needs_a_row=not mended)
    return exit_status(runs["new"]) or gate  # What fails only on the old side has been mended.


def print_axes(
    words: Iterable[str],
    new: str = ".",
    new_python: str | None = None,
    taken: set[str] | None = None,
    **options: object,
) -> None:
    """The part of `--help` that depends on the target: the new side's axes. No set-up command is run.

    `taken` holds the options of another command that asks.
    """
    if label := split_words(words)[0]:
        is_made_by_setup = options.get("setup") or options.get("new_setup")
        side, workers = (
            SideSpec("new", new, None if is_made_by_setup else new_python),
            WorkerOptions(DEFAULT_TIMEOUT),
        )
        with unwinding_on_signals(), checked_out({"new": new}, workers) as trees:
            benchmarks = describe(own_target(label, side, trees, SUITES), own_options(side, trees, workers))
        for benchmark in benchmarks:
            print()
            print_benchmark(benchmark, stdout_console(), taken or OPTIONS)


_OWN_OPTIONS = set(inspect.signature(ab).parameters) - {"words", "options"}
OPTIONS = {"--help", *COMPARE_FLAGS, *map(flag_of, _OWN_OPTIONS)}


def pairs_request(
    label: str,
    flags: Iterable[Flag],
    *,
    preset: str | None,
    max_pairs: int,
    quick: bool,
    timeout: float | None,
) -> Request:
    """The request that both sides run. Its target stays as typed, since each side finds its own copy."""
    request = make_request(
        Target(label, label),
        flags,
        preset=preset,
        rounds=max_pairs,
        quick=quick,
        timeout=timeout,
        earlier=None,
    )
    return request.model_copy(update={"target": label})


def _result_files(target: str, folder: Path | None) -> dict[str, Path]:
    if folder is None:
        file = new_file(target)
        return {side: file.with_stem(f"{file.stem}-{side}") for side in ("old", "new")}
    if folder.suffix in (".json", ".csv", ".md") or os.path.isfile(folder):  # noqa: PTH113 (never raises)
        raise InputError(
            f"-o {folder}: ab saves old.json and new.json; name a folder, and redirect what --format prints"
        )
    return {side: folder / f"{side}.json" for side in ("old", "new")}


def _empty_submodules(trees: Trees) -> Iterator[str]:
    for side, tree in trees.sides.items():
        for path in tree.empty_submodules:
            yield f"The submodule {path} of the {side} side was not filled: your tree has no clone of it."


@contextmanager
def _progress(bar: ProgressBar) -> Iterator[ProgressBar]:
    try:
        yield bar
    finally:
        bar.clear()
