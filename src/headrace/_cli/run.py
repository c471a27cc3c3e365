"""`headrace run`."""

import inspect
import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._cli.axis_flags import target_and_flags
from headrace._cli.options import Axis, Cluster, Env, Preset, Printing, ResultFile, Timeout, Verbose, Words
from headrace._cli.recording import command_line, result_file, without_values
from headrace._harness.backend import open_backend
from headrace._harness.resume import latest_unfinished
from headrace._harness.sweep import Sweep, make_request
from headrace._harness.target_lookup import parse_target
from headrace._harness.worker_text import log
from headrace._report.formats import print_as
from headrace._report.progress import ProgressBar
from headrace._report.text import counted, flag_of, printable
from headrace._report.units import roughly
from headrace._results.claim import claimed
from headrace._results.errors import InputError
from headrace._results.file import load
from headrace._results.redaction import Redactor
from headrace._results.run import Run
from headrace._suites import SUITES


def run(
    *words: Words,
    preset: Preset = None,
    axis: Axis = None,
    one_at_a_time: Annotated[list[str] | None, Parameter(metavar="AXIS,AXIS…")] = None,
    rounds: Annotated[int | None, Parameter(metavar="N")] = None,
    quick: bool = False,
    timeout: Timeout = None,
    output: ResultFile = None,
    resume: bool = False,
    cluster: Cluster = None,
    env: Env = None,
    format: Printing = "table",
    verbose: Verbose = False,
) -> int:
    """Run a benchmark's cases and rank them.

    TARGET is a suite, which `headrace list` names, or FILE.py[::name].
    Its axes are flags, which --help shows after a TARGET. Repeat a flag to sweep it, or use commas.
    Where a file has several benchmarks, a flag applies to those that have the axis.

    Example: headrace run loader --data photos/ --workers 1,2,4

    Args:
        one_at_a_time: Vary each of these axes around its first value, instead of crossing them.
        rounds: Trials of each case. Default: 5, unless the benchmark says otherwise.
        quick: Time in short windows, and for one round unless --rounds is given. One round has no intervals.
        resume: Finish the run in the result file, or else the target's last unfinished one.
    """
    label, flags = target_and_flags("run", words, axis)
    target = parse_target(label, SUITES)
    output = result_file(label, output or (latest_unfinished(target.absolute) if resume else None))
    with claimed(output):
        earlier = load(output) if resume and os.path.exists(output) else None  # noqa: PTH110 (never raises)
        request = make_request(
            target,
            flags,
            preset=preset,
            rounds=rounds,
            quick=quick,
            timeout=timeout,
            earlier=earlier,
            one_at_a_time=one_at_a_time or (),
        )
        like = earlier.machine if earlier else None
        with open_backend(
            cluster,
            target,
            request.timeout,
            env=env or (),
            verbose=verbose,
            folder=request.folder,
            like=like,
            say=log,
        ) as backend:
            sweep = Sweep(
                target, request, backend, command=command_line(), earlier=earlier, own_rounds=rounds is None
            )
            _execute(sweep, output, _to_finish(sweep.run, label, output, env or [], cluster), verbose)
    print(printable(f"Saved in {output}"), end="\n\n", file=sys.stderr)
    print_as(format, sweep.run)
    return exit_status(sweep.run)


def _to_finish(run: Run, label: str, output: Path, env: list[str], cluster: str | None) -> str:
    """How to resume the run, in words that hold no secret."""
    if run.request and run.request.hidden:
        return f"repeat the command with -o {output} --resume"
    words = ["headrace", "run", label, "-o", str(output), "--resume"]
    words += [word for entry in env for word in ("--env", entry)]
    words += ["--cluster", Redactor().name(cluster)] if cluster else []
    unsaid = [entry.partition("=")[0] for entry in env if "=" in entry]
    return without_values(words) + (f"  # with {', '.join(unsaid)} exported as in this run" if unsaid else "")


def _execute(sweep: Sweep, output: Path, again: str, verbose: bool) -> None:
    """`again` is the command that takes up the run."""
    if (seconds := sweep.expected_seconds) is not None:
        trials, time = counted(sweep.run.trials_left, "trial"), roughly(seconds / sweep.backend.hosts)
        print(f"{trials}, which will take {time}", file=sys.stderr)
    bar = ProgressBar(sweep.run.cases, sys.stderr, verbose=verbose)
    try:
        try:
            sweep.execute(output, bar)
        finally:
            bar.clear()
    except KeyboardInterrupt:
        print(
            printable(f"Interrupted. To finish: {again}" if sweep.began else "Interrupted."), file=sys.stderr
        )
        raise
    except InputError as error:  # The disk is full, or the cluster is gone.
        raise InputError(f"{error}. To finish: {again}") if sweep.began else error from None


OPTIONS = {"--help", *(flag_of(name) for name in inspect.signature(run).parameters if name != "words")}


def exit_status(run: Run) -> int:
    """1 if a case went amiss, or none could run."""
    statuses = {case.outcome.status for case in run.cases} - {"skipped"}
    return 0 if statuses == {"ok"} else 1
