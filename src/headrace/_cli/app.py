"""The table of subcommands."""

from collections.abc import Callable
from importlib import metadata

from cyclopts import App, CycloptsError, Parameter

from headrace._cli.ab import ab
from headrace._cli.ab import print_axes as print_ab_axes
from headrace._cli.axis_flags import split_words
from headrace._cli.bisect import bisect
from headrace._cli.bisect import print_axes as print_bisect_axes
from headrace._cli.check import check
from headrace._cli.compare import compare
from headrace._cli.history import history
from headrace._cli.listing import list_benchmarks, print_targets
from headrace._cli.mistakes import explain
from headrace._cli.report import report
from headrace._cli.run import run
from headrace._cli.serve import serve
from headrace._cli.show import show
from headrace._cli.tune import tune
from headrace._results.errors import InputError
from headrace._suites import SUITES

# Each command's function, and what follows its name.
COMMANDS: dict[str, tuple[Callable[..., int], str]] = {
    "run": (run, "TARGET [--AXIS V,V…] [OPTIONS]"),
    "list": (list_benchmarks, "[TARGET]"),
    "show": (show, "FILE [OPTIONS]"),
    "compare": (compare, "OLD NEW [OPTIONS]"),
    "ab": (ab, "TARGET --old REV_OR_DIR [--new REV_OR_DIR] [--AXIS V,V…] [OPTIONS]"),
    "bisect": (bisect, "TARGET --good REV [--bad REV] [--AXIS V,V…] [OPTIONS]"),
    "history": (history, "[OPTIONS]"),
    "tune": (tune, "TARGET [--AXIS V,V…] [OPTIONS]"),
    "report": (report, "FILE… -o FILE.html"),
    "serve": (serve, "[FILE.py…] [OPTIONS]"),
    "check": (check, "DATA… [OPTIONS]"),
}

_HELP = ("--help", "-h")
_ABOUT = f"""Race the ways to load, store and convolve ML data, and see which wins on this machine.

The suites are {", ".join(SUITES)}. Your own FILE.py runs in the same way.

Example: headrace run loader --quick"""


def dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    app = App(
        name="headrace",
        help=_ABOUT,
        help_format="plaintext",
        version=lambda: metadata.version("headrace"),
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    usages = {name: f"headrace {name} {words}" for name, (_, words) in COMMANDS.items()}
    for place, (name, (function, _)) in enumerate(COMMANDS.items()):
        # No --version below the top, where it may be an axis.
        app.command(function, name=name, version_flags=(), sort_key=place, usage=f"Usage: {usages[name]}")
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        if any(word in _HELP for word in arguments):
            _help_with_axes(app, [word for word in arguments if word not in _HELP])
    except CycloptsError as error:
        raise InputError(explain(error, arguments[0], usages)) from None
    return status if isinstance(status, int) else 0


def _help_with_axes(app: App, words: list[str]) -> None:
    if words[:1] in (["run"], ["tune"]):
        if label := split_words(app.parse_args(words, exit_on_error=False, print_error=False)[1].args)[0]:
            print()
            print_targets([label], words[0])
    elif words[:1] in (["ab"], ["bisect"]):
        required, print_axes = ("--old", print_ab_axes) if words[0] == "ab" else ("--good", print_bisect_axes)
        if not any(word.partition("=")[0] == required for word in words):
            words = [words[0], f"{required}=.", *words[1:]]  # Help does without it.
        bound = app.parse_args(words, exit_on_error=False, print_error=False)[1]
        print_axes(bound.args, **bound.kwargs)
