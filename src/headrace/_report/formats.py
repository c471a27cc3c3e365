"""The choices of `--format`."""

import json
import sys
from collections.abc import Callable
from typing import Literal

from headrace._report.markdown import to_markdown
from headrace._report.spreadsheet import to_csv
from headrace._report.terminal import print_run, stdout_console
from headrace._results.run import Run

Format = Literal["table", "json", "markdown", "csv"]

_PRINTERS: dict[Format, Callable[[Run], object]] = {
    "table": lambda run: print_run(run, stdout_console()),
    "json": lambda run: print(json.dumps(run.rows(), indent=2)),
    "markdown": lambda run: sys.stdout.write(to_markdown(run)),
    "csv": lambda run: sys.stdout.write(to_csv(run)),
}


def print_as(format: Format, run: Run) -> None:
    """Print a run on stdout."""
    _PRINTERS[format](run)
