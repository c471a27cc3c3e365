"""The parser's errors, worded as our own are: the thing, the cause and the remedy."""

from collections.abc import Mapping

import cyclopts

from headrace._suites import SUITES

_EXPECTED: dict[type | None, str] = {int: "a whole number", float: "a number"}


def explain(error: cyclopts.CycloptsError, command: str, usages: Mapping[str, str]) -> str:
    """`command` is the first word of the command line, and `usages` has each real command's form."""
    said = " ".join(str(error).split())
    if command not in usages:
        if command in SUITES or command.partition("::")[0].endswith(".py"):
            return f"{command} is a target, not a command; write `headrace run {command}`"
        return said
    name = error.argument.name if error.argument else None
    if isinstance(error, cyclopts.MissingArgumentError) and name:
        if error.keyword:
            return f"{error.keyword}: needs a value"
        return f"{command} needs {name}; write `{usages[command]}`"
    if isinstance(error, cyclopts.UnusedCliTokensError) and error.unused_tokens:
        return f"{error.unused_tokens[0]}: unexpected; write `{usages[command]}`"
    if isinstance(error, cyclopts.CoercionError) and error.token and error.target_type in _EXPECTED:
        return f"{name}: got {error.token.value!r}, expected {_EXPECTED[error.target_type]}"
    if isinstance(error, cyclopts.UnknownOptionError):
        return f"{said} `headrace {command} --help` lists the options."
    return said
