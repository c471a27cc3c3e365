"""Google Benchmark's JSON. The repetitions and aggregates of one run name are one case."""

import math
from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._results.readers.reader import (
    Document,
    Provenance,
    date_of,
    first_benchmark,
    metrics,
    program_name,
    refuse_newer,
    timed_trial,
)
from headrace._results.statistics import standard_deviation
from headrace._results.trial import Trial

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
_OLD_AGGREGATES = ("mean", "median", "stddev", "cv")
_KEPT_AGGREGATES = ("median", "min", "max")
_COUNTER_UNITS = {"bytes_per_second": "B/s", "items_per_second": "items/s"}
_RATE_ENDINGS = ("per_second", "per_sec", "/s", "/sec", "flops")
_NOT_COUNTERS = {
    "cpu_time",
    "family_index",
    "iterations",
    "per_family_instance_index",
    "real_time",
    "repetition_index",
    "repetitions",
    "threads",
}


def recognises(document: Document) -> bool:
    return "benchmarks" in document and ("context" in document or "real_time" in first_benchmark(document))


def hardware(document: Document) -> dict[str, object]:
    """Reads the core count and the caches.

    The file does not name its CPU, and the clock rate in it varies, but the caches tell CPUs apart.
    """
    context = document.get("context") or {}
    caches = (f"L{c['level']} {c['type'].lower()} {c['size']} B" for c in context.get("caches") or [])
    return {"cores": context.get("num_cpus"), "caches": ", ".join(caches)}


def provenance(document: Document) -> Provenance:
    """Reads the program's name and the date, which in old files is a local time without its zone."""
    context = document.get("context") or {}
    return Provenance(started=date_of(context.get("date")), file=program_name(context.get("executable")))


def cases(document: Document) -> Iterator[Case]:
    refuse_newer("Google Benchmark", (document.get("context") or {}).get("json_schema_version", 1), 1)
    rows = [row for row in document["benchmarks"] if not _is_complexity(row)]
    names = {row["name"] for row in rows}
    runs: dict[str, dict[str | None, list[Document]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        name, aggregate = _identify(row, names)
        runs[name][aggregate].append(row)
    for name, by_aggregate in runs.items():
        yield Case(benchmark=name, trials=[_trial(by_aggregate)])


def _is_complexity(row: Document) -> bool:
    """Whether the row is a fit over a family of cases, and so not the time of any one."""
    return "big_o" in row or "rms" in row or row.get("aggregate_name") in ("BigO", "RMS")


def _identify(row: Document, names: set[str]) -> tuple[str, str | None]:
    """The run's name, and which aggregate the row is, if any."""
    if "run_name" in row:
        return row["run_name"], row.get("aggregate_name")
    # Old files have only a suffix, which a benchmark's own name may end in too. An aggregate has company.
    base, _, suffix = row["name"].rpartition("_")
    if suffix in _OLD_AGGREGATES and {f"{base}_mean", f"{base}_stddev"} <= names:
        return base, suffix
    return row["name"], None


def _seconds(row: Document, clock: str = "real_time") -> float:
    time, unit = row.get(clock), row.get("time_unit", "ns")
    if unit not in _SECONDS:
        raise InputError(f"damaged Google Benchmark file: time_unit is {unit!r}, not {', '.join(_SECONDS)}")
    return math.nan if time is None else float(time) * _SECONDS[unit]


def _counter_unit(name: str) -> str:
    """Tells a rate by the counter's name, since the file does not say which counters are rates."""
    return _COUNTER_UNITS.get(name, "/s" if name.lower().endswith(_RATE_ENDINGS) else "")


def _trial(rows: dict[str | None, list[Document]]) -> Trial:
    repetitions = rows.get(None, [])
    for row in repetitions:
        if row.get("error_occurred"):
            return Trial(status="failed", reason=row.get("error_message") or "it reported an error")
        if row.get("skipped"):
            return Trial(status="skipped", reason=row.get("skip_message") or "it skipped itself")
    if not (basis := repetitions or rows.get("mean")):
        return Trial(status="skipped", reason="the file has neither its repetitions nor their mean")

    times = [_seconds(row) for row in basis]
    count: int | None
    if repetitions:
        count, stddev = len(times), standard_deviation(times)
    else:
        count = basis[0].get("repetitions")
        stddev = _seconds(rows["stddev"][0]) if "stddev" in rows else None

    figures = {"cpu_time": (fmean(_seconds(row, "cpu_time") for row in basis), "s")}
    figures |= {f"{name}_time": (_seconds(rows[name][0]), "s") for name in _KEPT_AGGREGATES if name in rows}
    for name, value in basis[0].items():
        if name not in _NOT_COUNTERS and type(value) in (int, float):
            counts: list[float] = [row[name] for row in basis if name in row]
            figures[name] = sum(counts) / len(counts), _counter_unit(name)
    return timed_trial(fmean(times), stddev, count, samples=times, metrics=metrics(figures))
