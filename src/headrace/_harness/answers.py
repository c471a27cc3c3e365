"""The parent's answers to what a worker may ask in the middle of a request; see `api/parent.py`."""

import json
from collections.abc import Mapping

from headrace._harness.messages import CasesRead, JsonObject, Refused
from headrace._harness.project import git_environment
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.file import load
from headrace._results.redaction import GIVEN, given_names

_HARMLESS = {"PWD", "OLDPWD", "SHELL", "TERM", "_"}
# Masking a value such as "main", or each word of a commit message, would garble what a trial says.
_SHORTEST_PRIVATE, _MOST_PRIVATE_WORDS = 8, 2


def withheld_variables(given: Mapping[str, str]) -> dict[str, str]:
    """This process's variables that a worker with the environment `given` did not get."""
    return {name: value for name, value in git_environment().items() if name not in given}


def with_withheld_as_secrets(given: Mapping[str, str]) -> dict[str, str]:
    """An environment for a `Redactor`, as if `--env` had named the withheld variables."""
    withheld = withheld_variables(given)
    private = [name for name in withheld.keys() - _HARMLESS if _may_be_private(withheld[name])]
    return {**withheld, **given, GIVEN: json.dumps([*given_names(given), *private])}


def _may_be_private(value: str) -> bool:
    return len(value) >= _SHORTEST_PRIVATE and len(value.split()) <= _MOST_PRIVATE_WORDS


def cases_in(path: str) -> CasesRead | Refused:
    try:
        return CasesRead([_plain(case) for case in load(path).cases])
    except InputError as error:
        return Refused(str(error))


def _plain(case: Case) -> JsonObject:
    headline = next(iter(case.timings()), None)
    return {
        "benchmark": case.benchmark,
        "params": case.params,
        "status": case.outcome.status,
        "reason": case.outcome.reason,
        "measurement": headline and headline.name,
        "samples": [sample for each in headline.taken for sample in each.samples] if headline else [],
        "metrics": {name: {"value": each.value, "unit": each.unit} for name, each in case.metrics().items()},
    }
