"""The pytest suite: a project's pytest-benchmark or pytest-codspeed tests, as they are."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import headrace as hr
from headrace._suites.pytest.finding import Parameters, Selection, find_tests
from headrace._suites.pytest.form import FORM
from headrace._suites.pytest.page import PAGE

_ROUNDS = 10  # A trial is short, so more of them cost little.


@hr.benchmark(page=PAGE, form=FORM, example="--tests tests/ -k 'parse and not slow'")
def pytest(
    state: hr.State,
    tests: Path = hr.workload(
        help="A folder, a file or FILE::NAME. Repeat it for several.", runs_code=True, own_code=True
    ),
    k: str = hr.workload("", help="Also -k: only tests whose names match, as in pytest.", verbatim=True),
    m: str = hr.workload("", help="Also -m: only tests whose markers match, as in pytest.", verbatim=True),
    race: str | None = hr.knob(
        None, help="Parameters whose values are ranked against each other.", if_none=""
    ),
    **found: Any,
) -> None:
    """Time the tests that use pytest's benchmark fixture or marker."""
    from headrace._suites.pytest.trial import run_test  # It imports pytest, which may not be installed.

    run_test(state, found["full_name"])


@pytest.defaults
def _more_rounds(given: frozenset[str], preset: str | None) -> hr.Defaults:
    return hr.Defaults(rounds=_ROUNDS)


@pytest.cases
def _tests(flags: dict[str, list[Any]], preview: bool) -> Iterator[hr.Case]:
    """A case is known by its test's name alone, however it was selected."""
    found: dict[str, tuple[Parameters, dict[str, Any]]] = {}
    for tests, k, m in product(flags["tests"], flags["k"], flags["m"]):
        for name, parameters in find_tests(Selection(tests, k, m)).items():
            found.setdefault(name, (parameters, {"tests": tests, "k": k, "m": m, "full_name": name}))
    raced = [name for name in flags["race"] if name]
    for name in raced:
        if not any(name in parameters for parameters, _ in found.values()):
            raise ValueError(f"--race: no selected test has the parameter {name!r}")
    for name, (parameters, details) in found.items():
        taken = {*flags, *details, "state", "test"}
        knobs = {f"{each}_" if each in taken else each: parameters.get(each) for each in raced}
        yield hr.Case(
            workload={"test": _workload_name(name, parameters, raced)}, knobs=knobs, details=details
        )


def _workload_name(name: str, parameters: Parameters, raced: list[str]) -> str:
    """The name that a test shares with its rivals: its id is replaced by the parameters that do not race."""
    if not parameters.keys() & raced:
        return name
    file, _, test = name.partition("::")
    others = ", ".join(f"{each}={value}" for each, value in parameters.items() if each not in raced)
    return f"{file}::{test.partition('[')[0]}" + (f"[{others}]" if others else "")


@pytest.prepare
def _share_scratch(run: hr.Preparation) -> dict[str, object]:
    run.depends_on("tests", version="")  # Or a -k that is also a folder's name would be taken for data.
    files = {Path(case["full_name"].partition("::")[0]).name for case in run.cases}
    return {"scratch": str(run.scratch), "files": sorted(files)}


@pytest.preload
def _collect(tests: Path, k: str, m: str, prepared: dict[str, Any]) -> None:
    from headrace._suites.pytest.trial import preload

    preload(Selection(tests, k, m, frozenset(prepared["files"])), Path(prepared["scratch"]))
