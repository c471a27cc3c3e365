"""The `benchmark` fixture: what pytest-benchmark's and pytest-codspeed's offer, reporting to a trial."""

import functools
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any, TypeVar

import pytest

import headrace as hr
from headrace._suites.pytest import heap
from headrace._suites.pytest.sampling import Sampler
from headrace._suites.pytest.stats import Stats, Summary

__tracebackhide__ = True  # pytest then blames a misuse on the line of the test.

_Result = TypeVar("_Result")
_Arguments = tuple[Iterable[Any], Mapping[str, Any]]


class FixtureAlreadyUsed(RuntimeError):  # noqa: N818 (pytest-benchmark's name)
    """A test has one time, so it may call the fixture only once."""


class BenchmarkFixture:
    """Times one call of one test. The attributes are those that tests read and set."""

    disabled = False
    enabled = True

    def __init__(self, state: hr.State, item: pytest.Item, options: Mapping[str, Any]) -> None:
        """`options` are the arguments of the test's marker."""
        callspec, flags = getattr(item, "callspec", None), item.config.option
        self.name, self.fullname = item.name, item.nodeid
        self.param: str | None = callspec.id if callspec else None
        self.params: dict[str, Any] | None = callspec.params if callspec else None
        self.group = options.get("group")
        self.extra_info: dict[str, Any] = {}
        self.stats: Summary | None = None
        self.has_error = self.skipped = False
        self.patches = ExitStack()
        """Undoes `weave`."""
        self._state = state
        self._is_used = False
        self._sampler = Sampler(
            state,
            timer=options.get("timer") or (flags.benchmark_timer and _named(flags.benchmark_timer)),
            disable_gc=options.get("disable_gc", flags.benchmark_disable_gc),
        )

    def __call__(self, function: Callable[..., _Result], /, *args: Any, **kwargs: Any) -> _Result:
        """Time the function, and return what its first call gave: the only one to see untouched input."""
        self._begin(function)
        call = functools.partial(function, *args, **kwargs) if args or kwargs else function
        result, loops = self._sampler.warm_up(call)
        self._record(self._sampler.window(call, loops), loops)
        return result

    def pedantic(
        self,
        target: Callable[..., Any],
        args: Iterable[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
        setup: Callable[..., _Arguments | None] | None = None,
        teardown: Callable[..., object] | None = None,
        rounds: int = 1,
        warmup_rounds: int = 0,
        iterations: int = 1,
    ) -> Any:
        """Time exactly these rounds, without `setup` and `teardown`, and return what the last call gave."""
        self._begin(target)
        counts = [("rounds", rounds, 1), ("warmup_rounds", warmup_rounds, 0), ("iterations", iterations, 1)]
        for name, count, least in counts:
            if not isinstance(count, int) or count < least:
                raise ValueError(f"benchmark.pedantic: {name} is {count!r}, expected an integer from {least}")
        if setup and iterations > 1:
            raise ValueError("benchmark.pedantic: with a setup, iterations must be 1; raise rounds instead")
        result = None

        def timed(rounds: int) -> Iterator[float]:
            nonlocal result
            for _ in range(rounds):
                positional, named = _set_up(setup, args, kwargs or {})
                call = functools.partial(target, *positional, **named)
                result, seconds = self._sampler.exactly(call, iterations)
                if teardown:
                    teardown(*positional, **named)
                yield seconds

        list(timed(warmup_rounds))
        self._record(timed(rounds), iterations)
        return result

    def weave(self, target: object, **options: Any) -> None:
        """Time the next call of `target`, wherever it is made. As in pytest-benchmark, it needs aspectlib."""

        def aspect(function: Callable[..., Any]) -> Callable[..., Any]:
            return lambda *args, **kwargs: self(function, *args, **kwargs)

        weave = pkgutil.resolve_name("aspectlib:weave")
        self.patches.callback(weave(target, aspect, **options).rollback)

    patch = weave

    def _begin(self, function: object) -> None:
        if self._is_used:
            raise FixtureAlreadyUsed("the benchmark fixture can be used only once in a test")
        self._is_used = self.has_error = True  # Until the samples are recorded.
        lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
        if any(is_kind(function) for is_kind in lazy):
            self._state.caveat("it times a generator or async function, whose body a call does not run")
        self._ballast = heap.shuffle_large_gaps()  # Only now, since the fixtures have left gaps too.

    def _record(self, samples: Iterable[float], iterations: int) -> None:
        taken: list[float] = []

        def keeping() -> Iterator[float]:
            for seconds in samples:
                taken.append(seconds)
                yield seconds

        self._state.record(keeping())
        self.stats, self.has_error = Summary(self, Stats(taken), iterations), False


def _named(timer: str) -> Callable[[], float]:
    """The function that `--benchmark-timer` names, such as time.process_time."""
    found: Callable[[], float] = pkgutil.resolve_name(timer.replace("pep418.", "time."))
    return found


def _set_up(
    setup: Callable[..., _Arguments | None] | None, args: Iterable[Any], kwargs: Mapping[str, Any]
) -> _Arguments:
    """Run a round's set-up, and give the round's arguments."""
    if setup is None:
        return args, kwargs
    given = setup(*args, **kwargs) if (args or kwargs) and _needs_arguments(setup) else setup()
    if given and (args or kwargs):
        raise TypeError("benchmark.pedantic: setup returned arguments, so give no args or kwargs")
    return given or (args, kwargs)


def _needs_arguments(setup: Callable[..., object]) -> bool:
    """pytest-codspeed passes a set-up the target's arguments, and pytest-benchmark passes none."""
    try:
        inspect.signature(setup).bind()
    except TypeError:
        return True
    except ValueError:  # A built-in, such as `cache.clear`, may have no signature.
        return False
    return False
