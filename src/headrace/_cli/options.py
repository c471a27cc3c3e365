"""The options that mean the same in every command that starts trials. Each is a parameter's annotation."""

from typing import Annotated

from cyclopts import Parameter

from headrace._harness.sweep import DEFAULT_TIMEOUT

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
    list[str] | None, Parameter(metavar="NAME[=VALUE]", help="A variable for the trials, which inherit few.")
]
