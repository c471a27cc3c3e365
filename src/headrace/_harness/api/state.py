"""`State`: how a benchmark's body times its work and reports what it found."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

from headrace._harness.api.preparation import finite
from headrace._harness.api.timing import Budget, Timer
from headrace._note import Note, storable, to_json

_Batch = TypeVar("_Batch")
_Sentence = str | dict[str, Any]  # As `to_json` gives it.

_CALLS = Budget(warmup=0.1, sample=0.02, total=0.5)
_QUICK_CALLS = Budget(warmup=0.02, sample=0.01, total=0.1)
_STREAM = Budget(warmup=0.3, sample=0.4, total=1.2)
_QUICK_STREAM = Budget(warmup=0.1, sample=0.15, total=0.3)
_OUR_METRICS = ("peak_memory", "cpu_seconds", "cpu_cores")


class Skipped(BaseException):
    """Ends a trial as skipped. Not an Exception, so that a benchmark's own handlers let it pass."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = to_json(reason)


class Failed(BaseException):
    """Ends a trial as failed, in the benchmark's own words."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(reason)
        self.reason, self.detail = reason, detail


@dataclass
class Findings:
    """What a trial has reported so far, in the shape that the result file gives it."""

    measurements: list[dict[str, Any]] = field(default_factory=list)
    phases: dict[str, float] = field(default_factory=dict)
    metrics: dict[str, dict[str, Any]] = field(default_factory=dict)
    caveats: list[_Sentence] = field(default_factory=list)
    notes: list[_Sentence] = field(default_factory=list)
    unranked: list[_Sentence] | None = None
    facts: dict[str, dict[str, Any]] | None = None
    ran_with: dict[str, Any] | None = None
    usage: dict[str, Any] | None = None
    """In place of what the monitor sees."""
    failed_checks: list[str] = field(default_factory=list)


class State:
    """One trial of one case. Only the work handed to `measure`, `stream`, `one_pass` or `passes` is timed.

    A trial may take several measurements, each with a `name` of its own. Cases are ranked by the one
    marked `headline`, or else by the first. Peak memory covers the trial from its start to the end of its
    last measurement, so verify results after that. Any note, caveat or reason may be a `Note`.

    Attributes:
        quick: Whether this is a `--quick` run, in which a benchmark may do less.
        prepared: What the benchmark's `prepare` hook gave, or None.
    """

    def __init__(self, timer: Timer, findings: Findings, spawned: float, quick: bool, prepared: Any) -> None:
        self.quick = quick
        self.prepared = prepared
        self._timer = timer
        self._findings = findings
        self._spawned = spawned

    def measure(
        self,
        fn: Callable[[], object],
        *,
        name: str = "time",
        items: float | None = None,
        nbytes: float | None = None,
        sync: Callable[[], object] | None = None,
        item: str = "item",
        headline: bool = False,
        iterations: int | None = None,
        warmup: bool = True,
    ) -> float:
        """Warm `fn` up, time it in calibrated loops, and return the median seconds per call.

        It warms up for at least 0.1 s, and then takes samples of 20 ms for 0.5 s. With `--quick`, those are
        20 ms, 10 ms and 0.1 s. A call longer than 1.5 s runs twice: once to warm up, and once to be timed.

        Args:
            fn: The work, as a function without arguments.
            name: The measurement's name, which is needed when a trial takes several.
            headline: Rank cases by this measurement instead of the first.
            items: How many items a call handles, for a rate in items per second. Cases are then ranked by
                rate, so a knob may change it.
            nbytes: How many bytes a call handles, for a rate in bytes per second.
            sync: Waits for work that `fn` only queued, such as a GPU's. Called around each loop.
            item: What an item is called: "image" gives "images/s".
            iterations: Time exactly this many calls, one by one, after one call to warm up.
            warmup: False times the first call too, for work that is meant to be cold.
        """
        if not callable(fn):
            raise TypeError(f"state.measure needs a function, not {type(fn).__name__}; pass `lambda: ...`")
        if (
            inspect.iscoroutinefunction(fn)
            or inspect.isgeneratorfunction(fn)
            or inspect.isasyncgenfunction(fn)
        ):
            raise TypeError(
                "calling a generator or async function does not run it; "
                "pass `lambda: list(fn())` or `lambda: asyncio.run(fn())`"
            )
        self._admit(name, headline, items=items, nbytes=nbytes, iterations=iterations)
        budget = _QUICK_CALLS if self.quick else _CALLS
        samples = self._timer.calls(fn, budget, sync=sync, iterations=iterations, warmup=warmup)
        return self._record(name, headline, samples, per="call", item=item, items=items, nbytes=nbytes)

    def stream(
        self,
        batches: Iterable[_Batch],
        *,
        name: str = "time",
        count: Callable[[_Batch], float] | float | None = None,
        item: str | None = None,
        headline: bool = False,
        period: int = 1,
        prefetch: int = 0,
    ) -> float:
        """Consume `batches` at full speed after a warm-up, and return the median seconds per item.

        It takes only as many batches as it needs. A collection or a loader is started again when it
        ends; an iterator that ends early is timed over what it had.

        It warms up for one batch and at least 0.3 s, and then times windows of 0.4 s for 1.2 s. With
        `--quick`, those are 0.1 s, 0.15 s and 0.3 s. No pause lets a prefetch queue fill between windows.

        Args:
            count: The items in a batch: a number, or a function such as `len`. By default batches count.
            item: What an item is called: "image" gives "images/s".
            period: The warm-up and every window are a multiple of this many batches, such as an epoch.
            prefetch: How many batches the source can hold ready. A window is at least ten times that.
        """
        self._admit(name, headline, period=period)
        budget = _QUICK_STREAM if self.quick else _STREAM
        samples, warm = self._timer.stream(_repeated(batches), _counter(count), budget, period, prefetch)
        if not warm:
            self.caveat("the stream ended during the warm-up, so that was timed; give it more batches")
        item = item or ("batch" if count is None else "item")
        return self._record(name, headline, samples, per=item, item=item, items=1)

    def one_pass(
        self,
        batches: Iterable[_Batch],
        *,
        name: str = "time",
        count: Callable[[_Batch], float] | float | None = None,
        item: str | None = None,
        headline: bool = False,
    ) -> float:
        """Time exactly one pass over `batches`, with no warm-up, and return the seconds per item.

        The arguments are those of `stream`. To include a loader's construction, do it in a generator.
        """
        return self.passes([batches], name=name, count=count, item=item, headline=headline)[0]

    def passes(
        self,
        passes: Iterable[Iterable[_Batch]],
        *,
        name: str = "time",
        count: Callable[[_Batch], float] | float | None = None,
        item: str | None = None,
        nbytes: float | None = None,
        headline: bool = False,
    ) -> list[float]:
        """Time each of several passes as `one_pass` does, and return the seconds per item of each.

        Getting the next pass is not timed, so a generator of passes can empty a cache between them.

        Args:
            nbytes: The bytes in an item, for a rate in bytes per second.
        """
        self._admit(name, headline, nbytes=nbytes)
        samples = self._timer.passes(passes, _counter(count))
        item = item or ("batch" if count is None else "item")
        self._record(name, headline, samples, per=item, item=item, items=None if nbytes else 1, nbytes=nbytes)
        return list(samples)

    def record(
        self,
        seconds: Iterable[float],
        *,
        name: str = "time",
        items: float | None = None,
        nbytes: float | None = None,
        item: str = "item",
        headline: bool = False,
    ) -> float:
        """Take times that the benchmark measured itself, each in seconds per call, and return their median.

        Give a generator that does the work, so that CPU time counts. The arguments are those of `measure`.
        """
        self._admit(name, headline, items=items, nbytes=nbytes)
        samples = self._timer.given(seconds)
        return self._record(name, headline, samples, per="call", item=item, items=items, nbytes=nbytes)

    def usage(
        self,
        *,
        peak_memory: int | None = None,
        cpu_seconds: float | None = None,
        seconds: float | None = None,
    ) -> None:
        """Replace the memory and CPU time that Headrace saw, where the work was another program's.

        Whatever is left out counts as unknown.

        Args:
            peak_memory: The most memory that it used, in bytes.
            cpu_seconds: The CPU time that it used.
            seconds: The wall time in which it used that.
        """
        self._findings.usage = {
            "peak_memory": peak_memory,
            "cpu_seconds": cpu_seconds,
            "window_seconds": seconds,
        }

    def phases(self, seconds: Mapping[str, float]) -> None:
        """Break the headline time down: seconds per call, or per item of a stream, for each phase."""
        self._findings.phases |= {str(k): finite(f"phase {k!r}", v) for k, v in seconds.items()}

    def metric(self, name: str, value: float, unit: str = "", *, column: bool = True) -> None:
        """Report a number to stand beside the time. The units "s" and "B" are scaled for reading.

        With `column=False` it stays out of tables, but is in the result file, the rows and the CSV.
        """
        if name in _OUR_METRICS:
            raise ValueError(f"Headrace measures {name!r} itself; give the metric another name")
        metric = {"value": finite(f"metric {name!r}", value), "unit": str(unit)}
        self._findings.metrics[str(name)] = metric if column else metric | {"column": False}

    def check(self, ok: object, reason: str = "a check failed") -> None:
        """Unless `ok`, the case is `wrong` and is never ranked. The body goes on, to report its error."""
        if not ok and str(reason) not in self._findings.failed_checks:
            self._findings.failed_checks.append(str(reason))

    def caveat(self, text: str) -> None:
        """Mark the case as doing somewhat different work. It is still ranked, with this footnote."""
        _add(self._findings.caveats, text)

    def unranked(self, reason: str) -> None:
        """Keep the case out of the ranking. Its figures are shown, but it has no speed-up and never wins."""
        self._findings.unranked = self._findings.unranked or []
        _add(self._findings.unranked, reason)

    def note(self, text: str) -> None:
        """Add a footnote that takes nothing away from the case, such as what a library chose."""
        _add(self._findings.notes, text)

    def fact(self, kind: str, /, **values: object) -> None:
        """Record what a `Note` would, without a footnote: for cards, the `conclude` hook and the rows.

        The kind "breakdown" becomes a table of the headline time's parts, for more parts than `phases` could
        show: `state.fact("breakdown", of="query", shares={"orders": 0.7, "customers": 0.3})`.
        """
        fact = Note("", kind=kind)
        self._findings.facts = (self._findings.facts or {}) | {fact.kind: storable(values)}

    def ran_with(self, /, **knobs: object) -> None:
        """Say which values of its knobs the case really used. None means that it has no such setting.

        Tables and charts show these. Of several cases that ran with the same settings, one is ranked: the one
        that asked for them, or else the first. Comparisons still match cases by what was asked for.
        """
        self._findings.ran_with = (self._findings.ran_with or {}) | storable(knobs)

    def skip(self, reason: str) -> NoReturn:
        """End the case as skipped."""
        raise Skipped(reason)

    def fail(self, reason: str, detail: str = "") -> NoReturn:
        """End the case as failed, without a traceback. The result file keeps `detail` in its place."""
        raise Failed(str(reason), str(detail))

    def progress(self) -> None:
        """Hold off `--timeout` during long set-up. Every timed call and batch does so already."""
        self._timer.observer.progress()

    def log(self, text: str) -> None:
        """Show a line on stderr at once. What a trial prints is shown only with `--verbose`."""
        self._timer.observer.log(str(text))

    def since_spawn(self) -> float:
        """Seconds since the trial's process was spawned, Python's own start and all imports included."""
        return time.monotonic() - self._spawned

    def _admit(self, name: str, headline: bool, **positive: float | None) -> None:
        for other in self._findings.measurements:
            if other["name"] == name:
                raise ValueError(f"two measurements are called {name!r}; give each its own name=")
            if headline and other["headline"]:
                raise ValueError(f"both {other['name']!r} and {name!r} are the headline; choose one")
        for argument, value in positive.items():
            if value is not None and finite(argument, value) <= 0:
                raise ValueError(f"{argument} is {value}, but must be positive")

    def _record(
        self, name: str, headline: bool, samples: list[float], per: str, item: str, **work: float | None
    ) -> float:
        amounts = {key: float(amount) for key, amount in work.items() if amount is not None}
        self._findings.measurements.append(
            {"name": str(name), "headline": headline, "samples": samples, "per": per, "item": item, **amounts}
        )
        ordered, middle = sorted(samples), len(samples) // 2  # Importing statistics would slow every trial.
        return (ordered[middle] + ordered[~middle]) / 2


def _add(sentences: list[_Sentence], text: str) -> None:
    if (sentence := to_json(text)) not in sentences:
        sentences.append(sentence)


def _counter(count: Callable[[Any], float] | float | None) -> Callable[[Any], float]:
    if callable(count):
        return lambda batch: float(count(batch))
    each = 1.0 if count is None else float(count)
    return lambda _: each


def _repeated(batches: Iterable[_Batch]) -> Iterator[_Batch]:
    """Pass after pass until one is empty, as the second pass over an iterator is."""
    empty = False
    while not empty:
        empty = True
        for batch in batches:
            empty = False
            yield batch
