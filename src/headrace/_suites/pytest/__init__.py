"""The pytest suite: a project's pytest-benchmark or pytest-codspeed tests, as they are."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import headrace as hr
from headrace._suites.pytest.finding import Selection, find_tests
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
    **found: str,
) -> None:
    """Time the tests that use the `benchmark` fixture or marker."""
    from headrace._suites.pytest.trial import run_test  # It imports pytest, which may not be installed.

    run_test(state, found["test"])


@pytest.defaults
def _more_rounds(given: frozenset[str], preset: str | None) -> hr.Defaults:
    return hr.Defaults(rounds=_ROUNDS)


@pytest.cases
def _tests(flags: dict[str, list[Any]], preview: bool) -> Iterator[hr.Case]:
    """A case is known by its test's name alone, however it was selected."""
    cases: dict[str, hr.Case] = {}
    for tests, k, m in product(flags["tests"], flags["k"], flags["m"]):
        for name in find_tests(Selection(tests, k, m)):
            cases.setdefault(name, hr.Case(workload={"test": name}, details={"tests": tests, "k": k, "m": m}))
    yield from cases.values()


@pytest.prepare
def _share_scratch(run: hr.Preparation) -> dict[str, object]:
    run.depends_on("tests", version="")  # Or a -k that is also a folder's name would be taken for data.
    files = {Path(case["test"].partition("::")[0]).name for case in run.cases}
    return {"scratch": str(run.scratch), "files": sorted(files)}


@pytest.preload
def _collect(tests: Path, k: str, m: str, prepared: dict[str, Any]) -> None:
    from headrace._suites.pytest.trial import preload

    preload(Selection(tests, k, m, frozenset(prepared["files"])), Path(prepared["scratch"]))
