"""`headrace tune`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from headrace._cli.axis_flags import target_and_flags
from headrace._cli.options import Axis, Cluster, Env, Preset, Printing, ResultFile, Timeout, Verbose, Words
from headrace._cli.recording import command_line, result_file
from headrace._cli.run import OPTIONS, exit_status
from headrace._harness.backend import open_backend
from headrace._harness.sweep import make_request
from headrace._harness.target_lookup import parse_target
from headrace._harness.tuning.limits import parse_limits
from headrace._harness.worker_text import log
from headrace._report.formats import Format
from headrace._report.progress import ProgressBar
from headrace._report.text import counted, printable
from headrace._report.tuning import print_choices
from headrace._results.claim import claimed
from headrace._results.errors import InputError
from headrace._suites import SUITES

if TYPE_CHECKING:
    from headrace._harness.tuning.tuning_run import TuningRun


def tune(
    *words: Words,
    budget: Annotated[str | None, Parameter(metavar="SECONDS")] = None,
    max_memory: Annotated[str | None, Parameter(metavar="SIZE")] = None,
    preset: Preset = None,
    axis: Axis = None,
    quick: bool = False,
    timeout: Timeout = None,
    output: ResultFile = None,
    cluster: Cluster = None,
    env: Env = None,
    format: Printing = "table",
    verbose: Verbose = False,
) -> int:
    """Find the best knobs for each workload, without running the whole grid.

    TARGET is a suite, which `headrace list` names, or FILE.py[::name].
    Its axes are flags, which give the values to choose among.
    Without them, it takes the benchmark's preset `tune` if there is one, and else its defaults.

    The gain is over the first default of each knob. A wrong or failed setting never wins.
    The trials are saved as a run. It cannot be resumed, but Ctrl-C prints the workloads that were finished.

    Example: headrace tune loader --data photos/ --library pytorch --workers 1,2,4,8 --budget 120

    Args:
        budget: Seconds for the whole search, or a time such as 5min. Default: until it is done.
            A trial that has begun is finished, and each workload gets at least one.
        max_memory: Rule out settings whose peak passes this, such as 2GB. It does not cap the trials.
        quick: Time in short windows.
    """
    from headrace._harness.tuning.tuning_run import TuningRun  # Late, since it imports NumPy.

    label, flags = target_and_flags("tune", words, axis)
    target, limits = parse_target(label, SUITES), parse_limits(budget, max_memory)
    output = result_file(label, output)
    request = make_request(
        target, flags, preset=preset, rounds=None, quick=quick, timeout=timeout, earlier=None
    )
    with (
        claimed(output),
        open_backend(cluster, target, request.timeout, env=env or (), verbose=verbose, say=log) as backend,
    ):
        tuning = TuningRun(target, request, backend, limits, command_line())
        _execute(tuning, output, format, verbose)
    for note in tuning.notes:
        print(printable(f"note  {note}"), file=sys.stderr)
    print_choices(format, tuning.sweep.run, tuning.choices, OPTIONS)
    return exit_status(tuning.sweep.run) or int(any(c.settings and not c.best for c in tuning.choices))


def _execute(tuning: "TuningRun", output: Path, format: Format, verbose: bool) -> None:
    bar = ProgressBar(tuning.sweep.run.cases, sys.stderr, verbose=verbose)
    try:
        try:
            tuning.execute(output, bar)
        finally:
            bar.clear()
            if tuning.sweep.began:
                print(printable(f"Saved in {output}"), end="\n\n", file=sys.stderr)
    except (KeyboardInterrupt, InputError):
        if tuning.sweep.began:
            print(f"Interrupted, with {counted(len(tuning.choices), 'workload')} tuned.", file=sys.stderr)
        if tuning.choices:
            print_choices(format, tuning.sweep.run, tuning.choices, OPTIONS)
        raise
