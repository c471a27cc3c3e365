"""A pytest plug-in that accepts what a project has written for the plug-ins that do not run here.

pytest-benchmark and pytest-codspeed are replaced, and pytest-cov would slow what is timed. Their options,
markers, hooks and imports must still work, whether or not they are installed.
"""

import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import pytest

from headrace._suites.pytest.fixture import BenchmarkFixture, FixtureAlreadyUsed

_REPLACED = (
    *("benchmark", "pytest_benchmark", "pytest_benchmark.plugin"),
    *("codspeed", "pytest_codspeed", "pytest_codspeed.plugin"),
    *("pytest_cov", "pytest_cov.plugin"),
)

_SWITCH: dict[str, Any] = {"action": "store_true"}
_VALUE: dict[str, Any] = {}
_OPTIONAL_VALUE: dict[str, Any] = {"nargs": "?", "const": True}
_OPTIONS = [
    ("--benchmark-", _SWITCH, "autosave disable disable-gc enable only quiet save-data skip verbose"),
    ("--benchmark-", _VALUE, "calibration-precision columns confidence cprofile cprofile-loops cprofile-top"),
    ("--benchmark-", _VALUE, "group-by json max-time min-rounds min-time name precision save sort storage"),
    ("--benchmark-", _VALUE, "time-unit timer warmup-iterations"),
    ("--benchmark-", _OPTIONAL_VALUE, "compare cprofile-dump csv histogram netrc warmup"),
    ("--benchmark-", {"nargs": "+"}, "compare-fail"),
    ("--codspeed-", _VALUE, "max-rounds max-time mode warmup-time"),
    ("--cov-", _VALUE, "config context fail-under precision report"),
    ("--", _SWITCH, "codspeed cov-append cov-branch cov-reset no-cov no-cov-on-fail"),
    ("--", _OPTIONAL_VALUE, "cov"),
]
_MARKERS = ("benchmark", "codspeed_benchmark", "no_cover", "xdist_group")
_REPORTING_HOOKS = (
    *("compare_machine_info", "generate_commit_info", "generate_json", "generate_machine_info"),
    *("group_stats", "scale_unit", "update_commit_info", "update_json", "update_machine_info"),
)
_MODULES: dict[str, dict[str, object]] = {
    "pytest_benchmark": {},
    "pytest_benchmark.fixture": {
        "BenchmarkFixture": BenchmarkFixture,
        "FixtureAlreadyUsed": FixtureAlreadyUsed,
    },
    "pytest_benchmark.logger": {"PytestBenchmarkWarning": type("PytestBenchmarkWarning", (UserWarning,), {})},
    "pytest_benchmark.plugin": {"BenchmarkFixture": BenchmarkFixture},
    "pytest_codspeed": {"BenchmarkFixture": BenchmarkFixture},
    "pytest_codspeed.plugin": {"BenchmarkFixture": BenchmarkFixture},
}


def placeholders() -> list[ModuleType]:
    """Empty plug-ins under the replaced ones' names. pytest loads no plug-in whose name is taken."""
    return [ModuleType(name) for name in _REPLACED]


def provide_missing_modules() -> None:
    """Tests import the fixture's class for annotations, and skip themselves if the import fails."""
    missing = [name for name in _MODULES if "." not in name and not importlib.util.find_spec(name)]
    for name, members in _MODULES.items():
        package, _, part = name.partition(".")
        if package in missing:
            module = importlib.util.module_from_spec(ModuleSpec(name, None, is_package=not part))
            vars(module).update(members)
            sys.modules[name] = module
            if part:
                setattr(sys.modules[package], part, module)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("headrace")
    for prefix, kind, names in _OPTIONS:
        for name in names.split():
            group.addoption(prefix + name, **kind)
    if not importlib.util.find_spec("xdist"):
        group._addoption("-n", "--numprocesses")  # The public method keeps lower-case letters for pytest.
        for name in ("--dist", "--maxprocesses", "--max-worker-restart"):
            group.addoption(name)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    """A conftest.py may implement pytest-benchmark's hooks. They shape its report, so none is called."""

    def declared() -> object:
        def hook(  # type: ignore[no-untyped-def]
            config, benchmarks, benchmarksession, best, commit_info, compared_benchmark, group_by,
            include_data, machine_info, output_json, sort, unit, worst,
        ) -> None: ...  # fmt: skip

        return pytest.hookspec(hook)

    hooks: Any = SimpleNamespace(**{f"pytest_benchmark_{name}": declared() for name in _REPORTING_HOOKS})
    pluginmanager.add_hookspecs(hooks)


def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", f"{marker}: accepted by Headrace")


@pytest.fixture
def no_cover() -> None:
    """pytest-cov's fixture that pauses coverage, which is off anyway."""
