"""The table of subcommands."""

from importlib import metadata

from cyclopts import App, CycloptsError, Parameter

from headrace._cli.ab import ab
from headrace._cli.ab import print_axes as print_ab_axes
from headrace._cli.compare import compare
from headrace._cli.listing import list_benchmarks
from headrace._cli.report import report
from headrace._cli.run import print_axes, run
from headrace._cli.serve import serve
from headrace._cli.show import show
from headrace._cli.tune import tune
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
        usage="Usage: headrace ab TARGET --old REV_OR_DIR [--new REV_OR_DIR] [--AXIS V,V…] [OPTIONS]",
    )
    app.command(
        tune, version_flags=(), sort_key=5, usage="Usage: headrace tune TARGET [--AXIS V,V…] [OPTIONS]"
    )
    app.command(report, version_flags=(), sort_key=6)
    app.command(serve, version_flags=(), sort_key=7)
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        if any(word in _HELP for word in arguments):
            _help_with_axes(app, [word for word in arguments if word not in _HELP])
    except CycloptsError as error:
        raise InputError(" ".join(str(error).split())) from None
    return status if isinstance(status, int) else 0


def _help_with_axes(app: App, words: list[str]) -> None:
    if words[:1] in (["run"], ["tune"]):
        print_axes(app.parse_args(words, exit_on_error=False, print_error=False)[1].args)
    elif words[:1] == ["ab"]:
        if not any(word.partition("=")[0] == "--old" for word in words):
            words = ["ab", "--old=.", *words[1:]]  # It is required, but not for help.
        bound = app.parse_args(words, exit_on_error=False, print_error=False)[1]
        print_ab_axes(bound.args, **bound.kwargs)
