"""The commands as Python functions."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.backend import open_backend
from headrace._harness.dataloaders import is_dataloader
from headrace._harness.plan import describe
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT, Sweep, make_request
from headrace._harness.target import Target
from headrace._harness.target_lookup import interactive_target, is_interactive, locate, parse_target
from headrace._harness.tuning.dataloader import benchmark_of, hints
from headrace._harness.tuning.hints import NO_HINTS
from headrace._harness.tuning.limits import parse_limits
from headrace._harness.worker import discovery
from headrace._report.notebook.progress import cell_progress
from headrace._report.units import quantity
from headrace._results.claim import claimed
from headrace._results.comparison.criteria import parse_criteria
from headrace._results.comparison.recorded import Source, compare_recorded
from headrace._results.comparison.result import Comparison
from headrace._results.errors import InputError
from headrace._results.file import load
from headrace._results.run import NOT_RESUMABLE, Run
from headrace._results.tuning import Tuning
from headrace._suites import SUITES, axis_name

_DATALOADER = Target("DataLoader", "")  # Its trials inherit their benchmark, and import nothing.
_NOTABLE_BYTES = 5_000_000  # A quarter of the memory of a trial that does nothing.


def run(
    benchmark: Benchmark | str | os.PathLike[str],
    axes: Mapping[str, Any] | None = None,
    *,
    rounds: int | None = None,
    quick: bool = False,
    preset: str | None = None,
    one_at_a_time: str | Iterable[str] = (),
    timeout: float | None = None,
    env: Iterable[str] = (),
    output: str | os.PathLike[str] | None = None,
    resume: bool = False,
    cluster: str | None = None,
) -> Run:
    """Run a benchmark as `headrace run` does, without printing. Bad input raises ValueError.

    Args:
        benchmark: A function decorated with `@benchmark`, a suite's name, or "file.py[::name]". One from a
            notebook's cell is sent to the trials as it is now, with the functions and data that it uses.
        axes: For each axis to set, a value or a list of values to sweep.
        rounds: Trials of each case: by default five or what the benchmark says, or one if `quick`.
        quick: Time in short windows, for a first look.
        preset: One of the benchmark's named settings, which `axes` overrides.
        one_at_a_time: Vary each of these axes around its first value, instead of crossing them.
        timeout: Seconds that a trial may go without progress; by default 120.
        env: Further variables for the trials, each "NAME" or "NAME=VALUE".
        output: A file to save the run in as it goes. By default nothing is saved.
        resume: Finish the run in `output`, if that exists.
        cluster: Run on the hosts of the Dask scheduler with this address or scheduler file.

    Returns:
        The run, whose `rows()` has the figures.

    **In a notebook.** The benchmark is pickled. Each trial loads a copy before it times anything, and its
    memory includes that copy.

    - Modules are imported anew, and caches start empty. Settings such as `os.environ` or
      `torch.set_num_threads` are not sent.
    - Open files, memory maps, locks and generators are refused by name. Create them inside the benchmark.
    - Running a hook's cell again replaces the hook of that name. To drop a hook, run the benchmark's cell
      again.
    - Saved runs belong to the notebook's file. Where the kernel is not told it, as under nbconvert, set
      `__session__` to its path.
    - `ab`, resuming and clusters need a `.py` file.

    Results show as HTML and SVG without scripts, cut to 12 workloads and 50 rows a table.
    """
    if resume and output is None:
        raise InputError("resume=True needs output=, the file of the run to finish")
    path = None if output is None else Path(output)
    if resume and isinstance(benchmark, Benchmark) and is_interactive(benchmark):
        raise InputError(f"resume=True: {NOT_RESUMABLE}")
    with ExitStack() as stack:
        target, notes = _target(benchmark, "hr.run", cluster, stack)
        stack.enter_context(claimed(path))
        earlier = load(path) if resume and path and path.exists() else None
        request = make_request(
            target,
            _axis_flags(target, axes),
            preset=preset,
            rounds=rounds,
            quick=quick,
            timeout=timeout,
            earlier=earlier,
            one_at_a_time=_several(one_at_a_time),
        )
        like = earlier.machine if earlier else None
        with open_backend(
            cluster, target, request.timeout, env=_several(env), folder=request.folder, like=like
        ) as backend:
            sweep = Sweep(target, request, backend, earlier=earlier, own_rounds=rounds is None)
            _add_notes(sweep.run, notes)
            sweep.execute(path, stack.enter_context(cell_progress(sweep.run.cases)))
    return sweep.run


def tune(
    benchmark: Benchmark | str | os.PathLike[str] | Iterable[Any],
    axes: Mapping[str, Any] | None = None,
    *,
    budget: float | str | None = None,
    max_memory: float | str | None = None,
    quick: bool = False,
    preset: str | None = None,
    timeout: float | None = None,
    env: Iterable[str] = (),
    output: str | os.PathLike[str] | None = None,
    cluster: str | None = None,
) -> Tuning:
    """Find the best knobs as `headrace tune` does, without printing. Bad input raises ValueError.

    The other arguments are those of `run`.

    Args:
        benchmark: As for `run`, or a PyTorch DataLoader, whose knobs are `num_workers` and `prefetch_factor`.
            Its trials are forks of this process, so the loader itself is neither changed nor iterated.
        axes: For a knob, the values to choose among. Each workload is tuned by itself.
        budget: Seconds for the whole search, or a time such as "5min". A benchmark's trial that has begun is
            finished. A DataLoader's is cut short, unless it is the first.
        max_memory: Rule out settings that take more: bytes, or a size such as "2GB".

    Returns:
        The result, whose `best` holds the winning knobs.

    **A DataLoader.** The Dataset need not pickle, but what it writes elsewhere is not undone. A trial takes
    batches for about a second, and counts the workers' start in every epoch unless they are persistent.

    - It tries the loader's own settings, prefetch factors of 2 and 4, and as workers 0, the cores, and powers
      of two up to twice the cores (at least 8, at most 64). `axes={"num_workers": [4, 12]}` names others.
    - No workers wins only by being twice as fast, since your step then waits for every batch. It is not tried
      where the loader's arguments need workers.
    - An `IterableDataset` may repeat its samples in each worker. It gets at most one, unless it has more
      already or you name `num_workers`.
    - A fork cannot use CUDA or its parent's OpenMP threads, so trials have one PyTorch thread and no
      `pin_memory`.
    - A loader that starts its workers when it is made, such as timm's `MultiEpochsDataLoader`, is refused.
    """
    from headrace._harness.tuning.tuning_run import TuningRun  # It needs NumPy, which the others do without.

    limits, inherited = parse_limits(budget, max_memory), None
    if is_dataloader(benchmark):
        _check_forkable(cluster)
        limits = replace(limits, cuts_short=True)
        inherited = benchmark_of(benchmark, limits.seconds, workers_are_given="num_workers" in (axes or ()))
    path = None if output is None else Path(output)
    with ExitStack() as stack:
        target, notes = (_DATALOADER, []) if inherited else _target(benchmark, "hr.tune", cluster, stack)
        request = make_request(
            target,
            _axis_flags(target, axes),
            preset=preset,
            rounds=None,
            quick=quick,
            timeout=timeout,
            earlier=None,
        )
        stack.enter_context(claimed(path))
        backend = stack.enter_context(
            open_backend(cluster, target, request.timeout, env=_several(env), inherited=inherited)
        )
        tuning = TuningRun(target, request, backend, limits, hints=hints() if inherited else NO_HINTS)
        _add_notes(tuning.sweep.run, notes)
        tuning.execute(path, stack.enter_context(cell_progress(tuning.sweep.run.cases)))
    return Tuning(tuning.sweep.run, tuning.choices)


def compare(
    old: Source,
    new: Source,
    *,
    threshold: str | Iterable[str] | Mapping[str, str] = (),
    metric: str | None = None,
    benchmark: str | Iterable[str] = (),
    axes: Mapping[str, Any] | None = None,
    verdict: str | Iterable[str] = (),
    ignore_devices: bool = False,
    allow_undecided: bool = False,
) -> Comparison:
    """Compare two runs, files or folders as `headrace compare` does. Bad input raises ValueError.

    Args:
        old: The run, result file or folder to compare against.
        new: The one with the change. Folders are matched by file name.
        threshold: The smallest change that matters, such as "5%", ["5%", "sort=10%"] or {"sort": "10%"}.
        metric: A measurement or metric to compare instead of the times, such as "memory".
            "NAME:higher" or "NAME:lower" also says which is better.
        benchmark: Only benchmarks with this name or pattern, or with one of several.
        axes: Only cases with, for each of these axes, the value or one of the list of values.
        verdict: Keep only the rows with this verdict, or one of several. `passed` still counts all.
        ignore_devices: Compare runs from different CPUs or GPUs.
        allow_undecided: Let `passed` be true although `undecided` has reasons to doubt it.

    Returns:
        The comparison. `assert result.passed, result` makes a gate of it.
    """
    criteria = parse_criteria(
        thresholds=_thresholds(threshold),
        benchmarks=_several(benchmark),
        axes=[
            f"{name}={text}".replace("\\,", ",")
            for name, values in (axes or {}).items()
            for text in _flags(name, values)
        ],
        verdicts=_several(verdict),
        metric=metric,
        ignore_devices=ignore_devices,
        allow_undecided=allow_undecided,
    )
    return compare_recorded(old, new, criteria)


def _check_forkable(cluster: str | None) -> None:
    if cluster is not None:
        raise InputError("cluster: a DataLoader is tuned in forks of this process; leave cluster out")
    if discovery.importing or discovery.inherited:
        raise InputError('a trial cannot tune; call hr.tune under `if __name__ == "__main__":`')


def _target(
    benchmark: object, caller: str, cluster: str | None, stack: ExitStack
) -> tuple[Target, list[str]]:
    """Where workers find the benchmark until `stack` is closed, and notes on that for the run."""
    if discovery.importing:
        raise InputError(f'every trial imports this file; call {caller} under `if __name__ == "__main__":`')
    if isinstance(benchmark, Benchmark):
        return _send(benchmark, cluster, stack) if is_interactive(benchmark) else (locate(benchmark), [])
    if isinstance(benchmark, str | os.PathLike):
        return parse_target(os.fspath(benchmark), SUITES), []
    other = ", or pass a PyTorch DataLoader" if caller == "hr.tune" else ""
    raise TypeError(f"{benchmark!r} is not a benchmark; decorate it with @hr.benchmark{other}")


def _send(benchmark: Benchmark, cluster: str | None, stack: ExitStack) -> tuple[Target, list[str]]:
    from headrace._harness.cells.snapshot import snapshot_of  # Only cells need cloudpickle.

    if cluster is not None:
        raise InputError(
            f"cluster: {benchmark.name} is defined in a cell, and only files travel to a cluster; "
            "write it to a .py file, as %%writefile does, and give that file's name"
        )
    snapshot = stack.enter_context(snapshot_of(benchmark))
    note = (
        f"Each trial loads its own copy of {quantity(snapshot.size, 'B')} of the notebook's data. "
        "Its memory includes that, and its times do not."
    )
    return interactive_target(benchmark, snapshot.path), [note] if snapshot.size >= _NOTABLE_BYTES else []


def _add_notes(run: Run, notes: list[str]) -> None:
    for record in run.benchmarks.values():
        record.notes.extend(notes)


def _axis_flags(target: Target, axes: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    given = (axes or {}).items()
    flags = [(axis_name(target.label, name), text) for name, values in given for text in _flags(name, values)]
    whole = _verbatim_axes(target) if any("\\," in text for _, text in flags) else set()
    return [(name, text.replace("\\,", ",") if name in whole else text) for name, text in flags]


def _verbatim_axes(target: Target) -> set[str]:
    """Those whose flags have no escapes."""
    try:
        benchmarks = describe(target, WorkerOptions(DEFAULT_TIMEOUT))
    except InputError:  # Planning reports it, unless the target needs its --env or its cluster.
        return set()
    return {axis.name for benchmark in benchmarks for axis in benchmark.axes if axis.verbatim}


def _thresholds(given: object) -> Iterator[str]:
    if isinstance(given, str):
        yield given
    elif isinstance(given, Mapping):
        yield from (f"{name}={text}" for name, each in given.items() for text in _thresholds(each))
    elif isinstance(given, Iterable):
        yield from (text for each in given for text in _thresholds(each))
    elif given is not None:
        raise InputError(f'threshold={given} could be a fraction or a percentage; write it like "5%"')


def _several(texts: str | Iterable[str]) -> Iterable[str]:
    return [texts] if isinstance(texts, str) else texts


def _flags(name: str, values: Any) -> list[str]:
    """Python values as the text of flags, so that both ways in are checked and recorded alike."""
    if hasattr(values, "tolist"):  # NumPy's arrays and scalars.
        values = values.tolist()
    if not (texts := [_text(v) for v in (values if isinstance(values, list | range) else [values])]):
        raise InputError(f"{name}: the list of values is empty")
    return texts


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        return json.dumps(value)
    if isinstance(value, tuple):
        return ",".join(map(_text, value))
    return "none" if value is None else str(value).replace(",", "\\,")
