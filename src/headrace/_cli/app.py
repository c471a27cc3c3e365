"""The table of subcommands."""

import inspect
import re
from collections.abc import Callable
from importlib import import_module

from cyclopts import App, CycloptsError, Parameter

from headrace._cli.mistakes import explain
from headrace._results.errors import InputError
from headrace._suites import SUITES

# Each command's module and function, and what follows its name. A command imports only its own module.
COMMANDS = {
    "run": ("run:run", "TARGET [--AXIS V,V…] [OPTIONS]"),
    "list": ("listing:list_benchmarks", "[TARGET]"),
    "show": ("show:show", "FILE [OPTIONS]"),
    "compare": ("compare:compare", "OLD NEW [OPTIONS]"),
    "ab": ("ab:ab", "TARGET --old REV_OR_DIR [--new REV_OR_DIR] [--AXIS V,V…] [OPTIONS]"),
    "bisect": ("bisect:bisect", "TARGET --good REV [--bad REV] [--AXIS V,V…] [OPTIONS]"),
    "history": ("history:history", "[OPTIONS]"),
    "tune": ("tune:tune", "TARGET [--AXIS V,V…] [OPTIONS]"),
    "report": ("report:report", "FILE… -o FILE.html"),
    "serve": ("serve:serve", "[FILE.py…] [OPTIONS]"),
    "check": ("check:check", "DATA… [OPTIONS]"),
}

_HELP = ("--help", "-h")
_ABOUT = f"""Race the ways to load, store and convolve ML data, and see which wins on this machine.

The suites are {", ".join(SUITES)}. Your own FILE.py runs in the same way.

Example: headrace run loader --quick"""
_USAGES = {name: f"headrace {name} {words}" for name, (_, words) in COMMANDS.items()}


def make_app(arguments: list[str]) -> App:
    """The parser, with the command that the arguments start with, or else with every command."""
    app = App(
        name="headrace",
        help=_ABOUT,
        help_format="plaintext",
        version=_version,
        default_parameter=Parameter(negative=(), show_default=False),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for place, name in enumerate([word for word in arguments[:1] if word in COMMANDS] or COMMANDS):
        module, _, attribute = COMMANDS[name][0].partition(":")
        function = getattr(import_module(f"headrace._cli.{module}"), attribute)
        app.command(
            function,
            name=name,
            help=_description(function),
            usage=f"Usage: {_USAGES[name]}",
            sort_key=place,
            version_flags=(),  # Below the top, --version may be an axis.
        )
    return app


def _description(function: Callable[..., object]) -> str:
    """Its docstring without the arguments. Each paragraph is one line, to wrap at the terminal's width."""
    text = (inspect.getdoc(function) or "").partition("\n\nArgs:")[0]
    return re.sub(r"(?<=\S)\n(?=\S)", " ", text)


def dispatch(app: App, arguments: list[str]) -> int:
    if arguments[:1] == ["help"]:
        arguments = [*arguments[1:], "--help"]
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        if any(word in _HELP for word in arguments):
            _help_with_axes(app, [word for word in arguments if word not in _HELP])
    except CycloptsError as error:
        raise InputError(explain(error, arguments[0], _USAGES)) from None
    return status if isinstance(status, int) else 0


def _version() -> str:
    from importlib import metadata

    return metadata.version("headrace")


def _help_with_axes(app: App, words: list[str]) -> None:
    if words[:1] in (["run"], ["tune"]):
        from headrace._cli.axis_flags import split_words
        from headrace._cli.listing import print_targets

        if label := split_words(app.parse_args(words, exit_on_error=False, print_error=False)[1].args)[0]:
            print()
            print_targets([label], words[0])
    elif words[:1] in (["ab"], ["bisect"]):
        from headrace._cli import ab, bisect

        required, print_axes = ("--old", ab.print_axes) if words[0] == "ab" else ("--good", bisect.print_axes)
        if not any(word.partition("=")[0] == required for word in words):
            words = [words[0], f"{required}=.", *words[1:]]  # Help does without it.
        bound = app.parse_args(words, exit_on_error=False, print_error=False)[1]
        print_axes(bound.args, **bound.kwargs)
