"""One trial: a fork of the process that collected the tests runs one of them, with all its fixtures."""

import atexit
import gc
import json
import random
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

import headrace as hr
from headrace._suites.pytest import heap, plugin
from headrace._suites.pytest.finding import Selection
from headrace._suites.pytest.fixture import BenchmarkFixture
from headrace._suites.pytest.session import Collection, cause_in, collected, skip_reason


@dataclass(frozen=True)
class _Preloaded:
    found: Collection
    random_state: tuple[Any, ...]
    """A fork seeds `random` anew, which would undo a seed that the tests set on import."""
    gap_fillers: object


_preloaded: _Preloaded


def preload(selection: Selection, scratch: Path) -> None:
    """Collect the tests, in a session that lasts as long as this process."""
    global _preloaded
    session = ExitStack()
    found = session.enter_context(collected(selection, scratch))
    gap_fillers = heap.fill_small_gaps(), heap.shuffle_large_gaps()
    _preloaded = _Preloaded(found, random.getstate(), gap_fillers)
    atexit.register(session.close)
    gc.freeze()  # Or a collection in a fork would copy every page that holds an object.


def run_test(state: hr.State, name: str) -> None:
    """The case fails if the test does: in its set-up, its body or its teardown."""
    found = _preloaded.found
    if name in found.skipped:
        state.skip(found.skipped[name])
    if name not in found.tests:
        state.fail("pytest did not collect this test again; its id must be the same in every process")
    item, outcome = found.tests[name], _Outcome()
    item.stash[plugin.FIXTURE] = fixture = BenchmarkFixture(state, item, plugin.marker_options(item))
    item.config.pluginmanager.register(outcome)
    ballast = heap.shift_small_objects()
    random.setstate(_preloaded.random_state)
    item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)  # With no next, every scope ends.
    del ballast
    if outcome.failures:
        state.fail(_reason(outcome.failures[0]), outcome.failures[0].longreprtext)
    if outcome.skipped is not None:
        state.skip(outcome.skipped)
    if fixture.has_error:
        state.skip("the timed call raised an exception, which the test caught")
    if fixture.stats is None:
        state.skip("the test passed without calling its benchmark fixture")
    if fixture.group is not None or fixture.extra_info:
        said = json.dumps(
            {"group": fixture.group, "extra_info": fixture.extra_info}, default=str, skipkeys=True
        )
        state.fact("pytest", **json.loads(said, parse_constant=str))


class _Outcome:
    """A plug-in that notes how each phase of the test ended."""

    def __init__(self) -> None:
        self.failures: list[pytest.TestReport] = []
        self.skipped: str | None = None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.skipped:
            self.skipped = skip_reason(report)
        elif not report.passed:  # A plug-in's "rerun" has failed too.
            self.failures.append(report)


def _reason(report: pytest.TestReport) -> str:
    """Why a test failed and where, in one line."""
    phase = "" if report.when == "call" else f"in {report.when}: "
    if crash := getattr(report.longrepr, "reprcrash", None):
        message = crash.message.partition("\n")[0]
        return f"{phase}{message} ({Path(crash.path).name}:{crash.lineno})"
    return phase + cause_in(report.longreprtext)
