"""`headrace tune`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from headrace._cli.axis_flags import split_words
from headrace._cli.recording import command_line, result_file
from headrace._cli.run import OPTIONS, exit_status
from headrace._harness.process import log
from headrace._harness.site import open_site
from headrace._harness.sweep import make_request
from headrace._harness.target import parse_target
from headrace._harness.tuning.limits import parse_limits
from headrace._report.formats import Format
from headrace._report.progress import ProgressBar
from headrace._report.text import counted, printable
from headrace._report.tuning import print_choices
from headrace._results.errors import InputError
from headrace._suites import SUITES

if TYPE_CHECKING:
    from headrace._harness.tuning.session import Session


def tune(
    *words: Annotated[str, Parameter(allow_leading_hyphen=True, show=False, name="TARGET")],
    budget: str | None = None,
    max_memory: str | None = None,
    preset: str | None = None,
    axis: list[str] | None = None,
    quick: bool = False,
    timeout: float | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    cluster: str | None = None,
    env: list[str] | None = None,
    format: Format = "table",
    verbose: bool = False,
) -> int:
    """Find the best knobs for each workload, without running the whole grid.

    TARGET is a suite or FILE.py[::name]. Axis flags give the values to choose among, as in run.

    Example: headrace tune loader --data photos/ --library pytorch --workers 1,2,4,8 --budget 120

    Args:
        budget: Seconds for the whole search, or a time such as 5min. Default: until it is done.
        max_memory: Rule out settings that take more than this, such as 2GB.
        preset: Start from one of the benchmark's named settings.
        axis: NAME=VALUES, for an axis that is named like an option.
        quick: Short windows in each trial.
        timeout: Seconds that a trial may go without progress. Default: 120.
        output: The result file. Default: a new file in the runs folder.
        cluster: Run on the hosts of the Dask scheduler with this address or scheduler file.
        env: NAME or NAME=VALUE: a variable for the trials, which inherit few.
        format: How to print the results.
        verbose: Show what trials print, and their tracebacks.
    """
    from headrace._harness.tuning.session import Session  # It needs NumPy, which other commands do without.

    label, flags = split_words(words, axis or ())
    if label is None:
        raise InputError(f"tune needs a TARGET: a suite ({', '.join(SUITES)}) or a FILE.py")
    target, limits = parse_target(label, SUITES), parse_limits(budget, max_memory)
    output = result_file(label, output)
    request = make_request(
        target, flags, preset=preset, rounds=None, quick=quick, timeout=timeout, earlier=None
    )
    with open_site(cluster, target, request.timeout, env=env or (), verbose=verbose, say=log) as site:
        session = Session(target, request, site, limits, command_line())
        _execute(session, output, format, verbose)
    for note in session.notes:
        print(printable(f"note  {note}"), file=sys.stderr)
    print_choices(format, session.sweep.run, session.choices, OPTIONS)
    return exit_status(session.sweep.run) or int(any(c.settings and not c.best for c in session.choices))


def _execute(session: "Session", output: Path, format: Format, verbose: bool) -> None:
    bar = ProgressBar(session.sweep.run.cases, sys.stderr, verbose=verbose)
    try:
        try:
            session.execute(output, bar)
        finally:
            bar.clear()
            if session.sweep.began:
                print(printable(f"Saved in {output}"), end="\n\n", file=sys.stderr)
    except (KeyboardInterrupt, InputError):
        if session.sweep.began:
            print(f"Interrupted, with {counted(len(session.choices), 'workload')} tuned.", file=sys.stderr)
        if session.choices:
            print_choices(format, session.sweep.run, session.choices, OPTIONS)
        raise
