"""Recording what a run's trials depend on, in a form that `--resume` can compare and that keeps secrets."""

import ast
import hashlib
import json
import secrets
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from headrace._harness.backend import Backend
from headrace._harness.sources import are_in, code_digest, gather
from headrace._harness.target import Target
from headrace._results.errors import InputError
from headrace._results.redaction import given_names
from headrace._results.run import Conditions

# Of the variables that trials inherit, those that choose their code, their devices or their data.
_DECISIVE = {"PYTHONPATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}
_DECISIVE_PREFIXES = ("HEADRACE_", "AWS_ENDPOINT_URL")
_INDIFFERENT = {"HEADRACE_RUNS", "HEADRACE_HOST"}
# Each guess at the values costs 64 MiB and about 0.2 s. The digest is long enough to notice a change, and so
# short that one guess in four billion matches it wrongly.
_SCRYPT = {"n": 1 << 16, "r": 8, "p": 1, "maxmem": 1 << 27, "dklen": 4}


def conditions_of(
    target: Target, backend: Backend, secret_axes: list[str], earlier: Conditions | None
) -> Conditions:
    """The variables, code and packages of a run.

    Values are kept only as a digest. It takes the salt of `earlier`, so that equal values have equal digests.
    """
    variables = _variables(backend.environment)
    salt = digest = None
    if variables or secret_axes:
        salt = (earlier and earlier.salt) or secrets.token_hex(16)
        values = json.dumps([variables, secret_axes]).encode()
        digest = hashlib.scrypt(values, salt=salt.encode(errors="replace"), **_SCRYPT).hex()
    code = code_digest() if target.folder is None else _digest(_sources(target))
    return Conditions(
        variables=list(variables), salt=salt, digest=digest, code=code, packages=backend.packages()
    )


def watch_code(target: Target) -> Callable[[], None]:
    """Gives a check that raises InputError once the user's code is edited: each trial imports it anew."""
    sources = _sources(target)
    digest = _digest(sources)

    def check() -> None:
        if not are_in(Path(target.folder or ""), sources) and _digest(_sources(target)) != digest:
            raise InputError(
                f"{target.label}: its code was edited during the run, so more trials would time another "
                "program; undo the edit, or start afresh"
            )

    return check


def _variables(environment: Mapping[str, str]) -> dict[str, str]:
    given = given_names(environment)
    return {
        name: value
        for name, value in sorted(environment.items())
        if name in given
        or name in _DECISIVE
        or (name.startswith(_DECISIVE_PREFIXES) and name not in _INDIFFERENT)
    }


def _sources(target: Target) -> dict[str, bytes]:
    """The user's files by name. Empty for what is installed, and for what cannot be read here."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Those about the user's syntax are a trial's to give.
            return gather(target)
    except InputError:
        return {}


def _digest(sources: Mapping[str, bytes]) -> str | None:
    """A digest of what the code does, which ignores its comments and layout."""
    try:
        with warnings.catch_warnings(action="ignore"):
            trees = [(name, ast.dump(ast.parse(source))) for name, source in sorted(sources.items())]
    except (SyntaxError, ValueError, RecursionError):
        return None
    return hashlib.sha256(json.dumps(trees).encode()).hexdigest()[:16] if trees else None
