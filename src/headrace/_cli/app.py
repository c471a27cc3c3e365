"""The table of subcommands."""

from importlib import metadata

from cyclopts import App, CycloptsError, Parameter

from headrace._cli.ab import ab
from headrace._cli.compare import compare
from headrace._cli.listing import list_benchmarks
from headrace._cli.run import print_axes, run
from headrace._cli.show import show
from headrace._results.errors import InputError

_HELP = ("--help", "-h")


def dispatch(arguments: list[str]) -> int:
    app = App(
        name="headrace",
        help="Race the ways to load ML data, and see which wins here.\n\nExample: headrace run loader",
        help_format="plaintext",
        version=lambda: metadata.version("headrace"),
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    # No --version below the top, where it may be an axis.
    app.command(run, version_flags=(), sort_key=0, usage="Usage: headrace run TARGET [--AXIS V,V…] [OPTIONS]")
    app.command(list_benchmarks, name="list", version_flags=(), sort_key=1)
    app.command(show, version_flags=(), sort_key=2)
    app.command(compare, version_flags=(), sort_key=3)
    app.command(
        ab,
        version_flags=(),
        sort_key=4,
        usage="Usage: headrace ab TARGET --old REV_OR_DIR --new REV_OR_DIR [--AXIS V,V…] [OPTIONS]",
    )
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        if arguments[:1] == ["run"] and any(word in _HELP for word in arguments):
            _, bound, _ = app.parse_args(
                [w for w in arguments if w not in _HELP], exit_on_error=False, print_error=False
            )
            print_axes(bound.args)
    except CycloptsError as error:
        raise InputError(" ".join(str(error).split())) from None
    return status if isinstance(status, int) else 0
