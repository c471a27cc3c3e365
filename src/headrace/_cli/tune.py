"""`headrace tune`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from headrace._cli.axis_flags import target_and_flags
from headrace._cli.options import Axis, Cluster, Env, Preset, Printing, ResultFile, Timeout, Verbose, Words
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
from headrace._results.claim import claimed
from headrace._results.errors import InputError
from headrace._suites import SUITES

if TYPE_CHECKING:
    from headrace._harness.tuning.session import Session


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

    TARGET is a suite (loader, transforms, pipeline, storage or conv) or FILE.py[::name].
    Its axes are flags, which give the values to choose among.

    Example: headrace tune loader --data photos/ --library pytorch --workers 1,2,4,8 --budget 120

    Args:
        budget: Seconds for the whole search, or a time such as 5min. Default: until it is done.
        max_memory: Rule out settings that take more than this, such as 2GB.
        quick: Short windows in each trial.
    """
    from headrace._harness.tuning.session import Session  # It needs NumPy, which other commands do without.

    label, flags = target_and_flags("tune", words, axis)
    target, limits = parse_target(label, SUITES), parse_limits(budget, max_memory)
    output = result_file(label, output)
    request = make_request(
        target, flags, preset=preset, rounds=None, quick=quick, timeout=timeout, earlier=None
    )
    with (
        claimed(output),
        open_site(cluster, target, request.timeout, env=env or (), verbose=verbose, say=log) as site,
    ):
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
