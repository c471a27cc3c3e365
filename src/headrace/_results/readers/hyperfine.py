"""hyperfine's `--export-json`."""

from collections.abc import Iterator

from headrace._results.case import Case
from headrace._results.readers.reader import Document, Provenance, metrics, timed_trial
from headrace._results.trial import Trial


def recognises(document: Document) -> bool:
    results = document.get("results")
    return (
        isinstance(results, list)
        and bool(results)
        and isinstance(results[0], dict)
        and "command" in results[0]
    )


def hardware(_: Document) -> dict[str, object]:
    return {}


def provenance(_: Document) -> Provenance:
    return Provenance()


def cases(document: Document) -> Iterator[Case]:
    for result in document["results"]:
        yield Case(
            benchmark=result["command"], workload=result.get("parameters") or {}, trials=[_trial(result)]
        )


def _trial(result: Document) -> Trial:
    codes, times = result.get("exit_codes") or [], result.get("times") or []
    if failures := [code for code in codes if code is None or int(code)]:
        how = "by a signal" if failures[0] is None else f"with status {failures[0]}"
        return Trial(status="failed", reason=f"{len(failures)} of {len(codes)} runs failed, the first {how}")
    return timed_trial(
        result["mean"],
        result.get("stddev"),
        len(times),
        samples=times,
        peak_memory=max(result.get("memory_usage_byte") or [0]) or None,
        metrics=metrics({f"{kind}_time": (result.get(kind), "s") for kind in ("user", "system", "median")}),
    )
