"""nvbench's JSON, in four generations that all give the same cases.

March 2021   lists of named things; noise first in percent, then as a fraction
May 2021     maps by name
June 2021    the same, with numbers as strings
1.0.0        lists again, numbers as strings, and summaries known by a tag
"""

from collections.abc import Iterator
from typing import Any

from headrace._results.case import Case
from headrace._results.readers.reader import (
    Document,
    Provenance,
    finite,
    metrics,
    program_name,
    refuse_newer,
    timed_trial,
)
from headrace._results.trial import Trial

_TAGS = {
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Number of Samples (Cold)": "nv/cold/sample_size",
    "Average CPU Time (Cold)": "nv/cold/time/cpu/mean",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
    "Number of Samples (Batch)": "nv/batch/sample_size",
    "Element Throughput": "nv/cold/bw/item_rate",
    "Average Global Memory Throughput": "nv/cold/bw/global/bytes_per_second",
}
# The first of these that a state has is its headline: the name, the time's tag, and the sample count's.
_HEADLINES = [
    ("cold GPU", "nv/cold/time/gpu", "nv/cold/sample_size"),
    ("CPU", "nv/cpu_only/time/cpu", "nv/cpu_only/sample_size"),
    ("batch GPU", "nv/batch/time/gpu", "nv/batch/sample_size"),
]
_METRICS = {
    "batch_time": ("nv/batch/time/gpu/mean", "s"),
    "cpu_time": ("nv/cold/time/cpu/mean", "s"),
    "items_per_second": ("nv/cold/bw/item_rate", "items/s"),
    "bytes_per_second": ("nv/cold/bw/global/bytes_per_second", "B/s"),
}
_DEVICE_FACTS = ("name", "sm_version", "number_of_sms", "global_memory_size")
_NUMBERS = {"int64": int, "float64": float}
# Nothing marks a file that has noise in percent, but its `max_noise` is in percent too: 0.5 for 0.005.
_LARGEST_FRACTION = 0.05


def recognises(document: Document) -> bool:
    return "devices" in document and "benchmarks" in document


def hardware(document: Document) -> dict[str, object]:
    devices = document["devices"] or []
    return {f"device {device['id']} {fact}": device.get(fact) for device in devices for fact in _DEVICE_FACTS}


def provenance(document: Document) -> Provenance:
    """Reads the program's name. The file has no date, and the commit in it is that of nvbench itself."""
    command = document.get("meta", {}).get("argv") or [None]
    return Provenance(file=program_name(command[0]))


def cases(document: Document) -> Iterator[Case]:
    refuse_newer("nvbench", document.get("meta", {}).get("version", {}).get("json", {}).get("major", 0), 1)
    for benchmark in document["benchmarks"] or []:
        states = benchmark["states"] or []
        earliest = "meta" not in document and isinstance(states, list)
        for state in states.values() if isinstance(states, dict) else states:
            axes = {} if state.get("device") is None else {"Device": int(state["device"])}
            axes |= {name: _value(axis) for name, axis in _by_name(state.get("axis_values")).items()}
            in_percent = earliest and state.get("max_noise", 0) > _LARGEST_FRACTION
            yield Case(benchmark=benchmark["name"], workload=axes, trials=[_trial(state, in_percent)])


def _by_name(things: Document | list[Document] | None) -> Document:
    if isinstance(things, dict):
        return things
    return {thing.get("tag") or thing["name"]: thing for thing in things or []}


def _value(typed: Document) -> Any:
    value = typed["value"]
    return None if value is None else _NUMBERS.get(typed["type"], str)(value)


def _trial(state: Document, in_percent: bool) -> Trial:
    if state.get("is_skipped"):
        reason = state.get("skip_reason") or "nvbench skipped it"
        # An exception in a benchmark is recorded as a skip, but must trip a gate.
        return Trial(status="failed" if reason.startswith("Unexpected error") else "skipped", reason=reason)

    values = {}
    for name, summary in _by_name(state.get("summaries")).items():
        parts = _by_name(summary.get("data") or summary.get("values") or summary)
        if "value" in parts:
            values[_TAGS.get(name, name)] = _value(parts["value"])
    for name, time, count in _HEADLINES:
        if (mean := finite(values.get(f"{time}/mean"))) is not None:
            noise = finite(values.get(f"{time}/stdev/relative"))
            stddev = None if noise is None else mean * noise / (100 if in_percent else 1)
            others = {metric: (values.get(tag), unit) for metric, (tag, unit) in _METRICS.items()}
            others["median_time"] = values.get(f"{time}/median"), "s"
            others["iqr_time"] = values.get(f"{time}/iqr/absolute", values.get(f"{time}/ir/absolute")), "s"
            return timed_trial(mean, stddev, values.get(count), name=name, metrics=metrics(others))
    return timed_trial(None)
