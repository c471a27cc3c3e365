"""A pytest session that has collected its tests, and stays open for them to be run one at a time.

`pytest.main` returns only when its session is over, so this takes the same steps as it does.
"""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from _pytest.config import ConftestImportFailure, _prepareconfig

from headrace._suites.pytest import plugin, stand_ins
from headrace._suites.pytest.finding import Selection, short_path

# These follow the project's own options, and so overrule them.
_OPTIONS = (
    *("--capture=no", "--color=no", "--tb=short", "--override-ini=required_plugins="),
    *("--benchmark-enable", "--benchmark-only", "--codspeed"),
)
# Options without a flag that turns them off: skipping benchmarks, the debugger, xdist and report files.
_OVERRULED = {
    **dict.fromkeys(["benchmark_skip", "benchmark_disable", "usepdb", "trace", "distload"], False),
    **dict.fromkeys(["numprocesses", "xmlpath", "htmlpath"], None),
    "dist": "no",
}


class Collection:
    """What pytest has collected. It learns that as a plug-in."""

    def __init__(self, selection: Selection) -> None:
        self.tests: dict[str, pytest.Item] = {}
        """Those that benchmark, by name."""
        self.skipped: dict[str, str] = {}
        """Why a whole file or folder was skipped, if it may hold benchmarks."""
        self.errors: list[str] = []
        self._selection = selection
        self._paths: dict[str, Path] = {}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        files = self._selection.files
        if files is None or collection_path.suffix != ".py" or collection_path.name == "__init__.py":
            return None
        return None if collection_path.name in files or collection_path.is_dir() else True

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        self._paths[collector.nodeid] = collector.path

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        path = self._paths.get(report.nodeid, self._selection.tests)
        if report.failed:
            self.errors.append(f"{short_path(path)} cannot be collected: {cause_in(report.longreprtext)}")
        elif report.skipped and (path.is_dir() or b"benchmark" in path.read_bytes()):
            self.skipped[short_path(path)] = skip_reason(report)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in filter(plugin.is_benchmark, session.items):
            self.tests[f"{short_path(item.path)}::{item.nodeid.partition('::')[2]}"] = item


def cause_in(report: str) -> str:
    """The exception in pytest's account of a failure, or else the account's first line."""
    marked = re.findall(r"^E +(\S.*)", report, re.MULTILINE)
    named = [line for line in marked if re.match(r"[\w.]+: ", line)]
    return str(named[-1] if named else marked[0] if marked else report.strip().partition("\n")[0])


def skip_reason(report: pytest.CollectReport | pytest.TestReport) -> str:
    if (expected := getattr(report, "wasxfail", None)) is not None:
        return f"expected to fail: {expected}".removesuffix(": ")
    said = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    return said.removeprefix("Skipped: ")


@contextmanager
def collected(selection: Selection, scratch: Path) -> Iterator[Collection]:
    """Collect, with pytest's own files in `scratch`. Raises ValueError if any part cannot be collected."""
    _prepare_imports()
    found = Collection(selection)
    with ExitStack() as ending:
        try:
            session = _start(selection, scratch, found, ending)
            session.config.hook.pytest_collection(session=session)
        except (Exception, SystemExit, pytest.fail.Exception, pytest.skip.Exception) as error:
            found.errors.append(_described(error))
        if found.errors:
            raise ValueError(f"{selection.flags}: {found.errors[0]}")
        yield found


def _prepare_imports() -> None:
    """Let a project that is not installed be found, and keep `__pycache__` out of its tree."""
    sys.path.extend(folder for folder in map(str, (Path.cwd() / "src", Path.cwd())) if folder not in sys.path)
    if sys.pycache_prefix is None:
        sys.dont_write_bytecode = True
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"


def _start(selection: Selection, scratch: Path, found: Collection, ending: ExitStack) -> pytest.Session:
    stand_ins.provide_missing_modules()
    places = [f"--basetemp={scratch / 'tmp'}", f"--override-ini=cache_dir={scratch / 'cache'}"]
    plugins = [*stand_ins.placeholders(), stand_ins, plugin, found]
    config = _prepareconfig([*_OPTIONS, *places, str(selection.tests)], plugins)
    ending.callback(config._ensure_unconfigure)
    vars(config.option).update(_OVERRULED)
    config.option.keyword = selection.keywords or config.option.keyword
    config.option.markexpr = selection.markers or config.option.markexpr
    session = pytest.Session.from_config(config)
    session.exitstatus = pytest.ExitCode.OK
    config._do_configure()
    config.hook.pytest_sessionstart(session=session)
    ending.callback(config.hook.pytest_sessionfinish, session=session, exitstatus=session.exitstatus)
    return session


def _described(error: BaseException) -> str:
    if isinstance(error, pytest.UsageError):  # Its usage line comes before what is wrong.
        return " ".join(" ".join(map(str, error.args)).rpartition("error: ")[2].split())
    if isinstance(error, ConftestImportFailure):
        return f"{short_path(error.path)} cannot be imported: {_described(error.cause)}"
    return " ".join(f"{type(error).__name__}: {error}".split())
