"""The options that mean the same in the commands that start trials. Each is a parameter's annotation."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._report.formats import Format

Words = Annotated[str, Parameter(allow_leading_hyphen=True, show=False, name="TARGET")]
"""The target and the flags of its axes, which only the benchmark can read."""

Preset = Annotated[
    str | None, Parameter(metavar="NAME", help="Start from one of the benchmark's named settings.")
]
Axis = Annotated[
    list[str] | None, Parameter(metavar="NAME=VALUES", help="Set an axis that is named like an option.")
]
Timeout = Annotated[
    float | None,
    Parameter(
        metavar="SECONDS", help=f"How long a trial may go without progress. Default: {DEFAULT_TIMEOUT:g}."
    ),
]
Env = Annotated[
    list[str] | None,
    Parameter(
        metavar="NAME[=VALUE]",
        help="Give the trials a variable, since they inherit few. Results do not show its value.",
    ),
]
Cluster = Annotated[
    str | None,
    Parameter(
        metavar="ADDRESS", help="Run on the hosts of the Dask scheduler at this address, or in this file."
    ),
]
ResultFile = Annotated[
    Path | None,
    Parameter(
        alias="-o",
        metavar="FILE",
        help="The result file, which is replaced if it exists. Default: a new file in the runs folder.",
    ),
]
Printing = Annotated[Format, Parameter(help="How to print the results.")]
Verbose = Annotated[bool, Parameter(help="Show what trials print, and their tracebacks.")]
