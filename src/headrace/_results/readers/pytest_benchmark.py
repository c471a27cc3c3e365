"""pytest-benchmark's `--benchmark-json` and saved runs, with or without raw data."""

from collections.abc import Iterator

from headrace._results.case import Case
from headrace._results.readers.reader import Document, first_benchmark, metrics, timed_trial

_LONGEST_PARAMETER = 100  # In characters.


def recognises(document: Document) -> bool:
    return "benchmarks" in document and ("machine_info" in document or "stats" in first_benchmark(document))


def hardware(document: Document) -> dict[str, object]:
    machine = document.get("machine_info") or {}
    cpu = machine.get("cpu") or {}
    return {
        "cpu": cpu.get("brand_raw") or cpu.get("brand"),
        "architecture": machine.get("machine"),
        "cores": cpu.get("count"),
    }


def cases(document: Document) -> Iterator[Case]:
    for benchmark in document["benchmarks"]:
        stats = benchmark["stats"]
        rounds = stats.get("rounds")
        trial = timed_trial(
            stats["mean"],
            None if rounds == 1 else stats.get("stddev"),  # It writes 0 for a single round.
            rounds,
            samples=stats.get("data"),
            metrics=metrics({f"{name}_time": (stats.get(name), "s") for name in ("median", "min", "iqr")}),
        )
        # The name tells cases apart. Left out are an object's repr, which holds its address, and bulk data.
        params = {
            name: value
            for name, value in (benchmark.get("params") or {}).items()
            if len(text := str(value)) <= _LONGEST_PARAMETER and "UNSERIALIZABLE[" not in text
        }
        yield Case(benchmark=benchmark.get("fullname") or benchmark["name"], workload=params, trials=[trial])
