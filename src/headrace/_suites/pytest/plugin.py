"""The pytest plug-in that gives tests their `benchmark` fixture, and times those that are only marked."""

import functools
import inspect
from collections.abc import Callable, Iterator

import pytest

from headrace._suites.pytest.fixture import BenchmarkFixture

FIXTURE = pytest.StashKey[BenchmarkFixture]()
"""Where a trial puts the fixture of the test that it is about to run."""

_NAMES = ("benchmark", "codspeed_benchmark")  # Of the fixtures, and of the markers.


def is_benchmark(item: pytest.Item) -> bool:
    return _has_fixture(item) or any(item.get_closest_marker(name) for name in _NAMES)


def marker_options(item: pytest.Item) -> dict[str, object]:
    markers = [marker for name in _NAMES if (marker := item.get_closest_marker(name))]
    return {name: value for marker in markers for name, value in marker.kwargs.items()}


@pytest.fixture
def benchmark(request: pytest.FixtureRequest) -> Iterator[BenchmarkFixture]:
    fixture = request.node.stash[FIXTURE]
    with fixture.patches:
        yield fixture


@pytest.fixture
def codspeed_benchmark(request: pytest.FixtureRequest) -> Iterator[BenchmarkFixture]:
    fixture = request.node.stash[FIXTURE]
    with fixture.patches:
        yield fixture


@pytest.fixture
def benchmark_weave(benchmark: BenchmarkFixture) -> Callable[..., None]:
    return benchmark.weave


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Time the whole of a test that has the marker but not the fixture, without its fixtures."""
    if _has_fixture(item):
        return
    fixture = item.stash[FIXTURE]
    if isinstance(item, pytest.Function) and not inspect.iscoroutinefunction(item.obj):
        item.obj = functools.update_wrapper(functools.partial(fixture, item.obj), item.obj)
    else:  # Another plug-in knows how to run it.
        item.runtest = functools.partial(fixture, item.runtest)  # type: ignore[method-assign]


def _has_fixture(item: pytest.Item) -> bool:
    if any(name in getattr(item, "fixturenames", ()) for name in _NAMES):
        return True
    if not isinstance(item, pytest.Function):
        return False
    fixtures = [each.func for named in item._fixtureinfo.name2fixturedefs.values() for each in named]
    return any(map(_asks_by_name, [item.obj, *fixtures]))


def _asks_by_name(function: Callable[..., object]) -> bool:
    """Whether it has `request.getfixturevalue("benchmark")`, which pytest learns of only as it runs."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    return bool(code and "getfixturevalue" in code.co_names and any(n in code.co_consts for n in _NAMES))
