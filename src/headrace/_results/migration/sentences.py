"""Version 1 has only sentences where later versions have facts, so the facts are read from them here.

The patterns and tables describe what the suites wrote in version 1. They must not follow the suites' changes.
"""

import math
import re
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]

_DIFFERENT_WORK = re.compile(r"does different work(?:, which is not checked)?: (.*)", re.S)
_KERNELS = re.compile(r"headrace runs on its (\w+) kernels")
_OWN_BATCHES = re.compile(r"its batches hold ([\d,]+), whatever --batch-size says")
_TASK = re.compile(r"(For (?P<strategy>random|sequential) \w+|Warning: boxes) of (?P<box>\d+(x\d+)*)")
_WARM_BANDWIDTH = "local read bandwidth from the page cache, "
_COLD_BANDWIDTH = "cold read bandwidth on 16 threads, "
_WITHOUT_WORKERS = ("pillow", "pytorch-naive")
_MISSING = re.compile(r"pip install|apt-get install|needs an NVIDIA GPU|HEADRACE_PYTHON_")
_TILE_SIDES = {
    "headrace": {"wt-8x8": 8, "wt-6x6": 6, "ft-8x8": 8, "ft-16x16": 16},
    "nnpack": {"wt-8x8": 8, "ft-8x8": 8, "ft-16x16": 16},
}


def add_facts(document: Json) -> None:
    """Changes only runs of a built-in suite: a user's sentences mean what the user meant."""
    suite = (document.get("request") or {}).get("target", "").partition("::")[0]
    if suite not in ("loader", "conv", "pipeline", "storage", "transforms"):
        return
    for case in document["cases"]:
        if (blocked := case.get("blocked")) and blocked["status"] == "skipped" and blocked.get("reason"):
            kind = "missing" if _MISSING.search(blocked["reason"]) else "does_not_apply"
            blocked["reason"] = _note(blocked["reason"], kind)
    record = document.get("benchmarks", {}).get(suite, {})
    if suite == "loader":
        _loader(record, document["cases"])
    elif suite == "conv":
        _conv(document)
    elif suite == "pipeline":
        _pipeline(document["cases"])
    elif suite == "storage" and record.get("conclusion"):
        record["conclusion"] = [part for text in record["conclusion"] for part in _storage_advice(text)]


def _note(text: str, kind: str, **values: Any) -> Json:
    return {"text": text, "kind": kind, "values": values}


def _measured_trials(case: Json) -> list[Json]:
    return [trial for trial in case.get("trials", ()) if trial.get("measurements")]


def _loader(record: Json, cases: list[Json]) -> None:
    record["notes"] = [_loader_note(text) for text in record.get("notes", ())]
    metrics = record.get("metrics", {})
    for case in cases:
        for name, note in _bandwidths(case["workload"]):
            if name in metrics:
                metrics[name]["note"] = note
        for trial in _measured_trials(case):
            if ran_with := _loader_settings(case, trial):
                trial["ran_with"] = ran_with
        for trial in case.get("trials", ()):
            if trial.get("caveats"):
                trial["caveats"] = [_loader_caveat(text) for text in trial["caveats"]]


def _loader_note(text: str) -> str | Json:
    if found := _KERNELS.match(text):
        return _note(text, "instruction_set", isa=found[1])
    subject, _, rest = text.partition(": ")
    if subject == "Instruction set":
        return _note(text, "instruction_set", isa=rest)
    if subject == "SIMD transforms":
        return _note(text, "simd_transforms", names=[] if rest == "none" else rest.split(", "))
    return text


def _loader_caveat(text: str) -> str | Json:
    found = _DIFFERENT_WORK.fullmatch(text)
    return _note(text, "different_work", how=found[1]) if found else text


def _bandwidths(workload: Json) -> Iterator[tuple[str, Json]]:
    """The names that a workload's read bandwidths would have, each with its note."""
    data, synthetic, samples = workload.get("data"), workload.get("synthetic"), workload["samples"]
    generated = f"synthetic {synthetic} data" if synthetic else "synthetic data"
    source = f"{samples:,} samples of {data or generated}"
    values = {"data": data, "synthetic": synthetic, "samples": samples, "source": source}
    for start, cache, threads in ((_WARM_BANDWIDTH, None, 1), (_COLD_BANDWIDTH, "cold", 16)):
        name = start + source
        yield name, _note(name, "read_bandwidth", **values, cache=cache, threads=threads)


def _loader_settings(case: Json, trial: Json) -> Json:
    knobs = case["knobs"]
    used = {"batch_size": min(knobs["batch_size"], case["workload"]["samples"])}
    for caveat in trial.get("caveats", ()):
        if found := _OWN_BATCHES.fullmatch(caveat):
            used["batch_size"] = int(found[1].replace(",", ""))
    if knobs["library"] in _WITHOUT_WORKERS:
        used["workers"] = None
    elif knobs["library"] == "ffcv" and trial.get("cores"):
        used["workers"] = min(knobs["workers"], trial["cores"])
    return {name: value for name, value in used.items() if value != knobs[name]}


def _conv(document: Json) -> None:
    """Unless `--algorithm` named them, those that did not suit a layer were left out. They become cases."""
    for case in document["cases"]:
        for trial in _measured_trials(case):
            trial["notes"] = [_conv_note(text) for text in trial.get("notes", ())]
    if "algorithm" in document["request"].get("axes", {}):
        return
    present: dict[str, tuple[Json, set[str]]] = {}
    for case in document["cases"]:
        others = repr((case["workload"], case["knobs"] | {"algorithm": None}))
        present.setdefault(others, (case, set()))[1].add(case["knobs"]["algorithm"])
    for case, algorithms in present.values():
        workload, knobs = case["workload"], case["knobs"]
        for algorithm in _TILE_SIDES.get(knobs["library"], ()):
            if algorithm not in algorithms and (reason := _unsuited(knobs["library"], algorithm, workload)):
                document["cases"].append(
                    {
                        "benchmark": case["benchmark"],
                        "workload": workload,
                        "knobs": knobs | {"algorithm": algorithm},
                        "blocked": {"status": "skipped", "reason": _note(reason, "does_not_apply")},
                    }
                )


def _conv_note(text: str) -> str | Json:
    algorithm = text.removeprefix("auto chose ")
    return text if algorithm == text else _note(text, "chosen_algorithm", algorithm=algorithm)


def _unsuited(library: str, algorithm: str, workload: Json) -> str | None:
    tile, kernel = _TILE_SIDES[library][algorithm], "×".join(map(str, workload["kernel_size"]))
    forms = ["3×3", "5×5"] if (library, algorithm) == ("headrace", "wt-8x8") else ["3×3"]
    if workload["stride"] != 1:
        return f"FFT and Winograd need stride 1, not {workload['stride']}"
    if algorithm.startswith("wt") and kernel not in forms:
        return f"Winograd needs a {' or '.join(forms)} kernel, not {kernel}"
    if max(workload["kernel_size"]) > tile:
        return f"{algorithm} takes kernels up to {tile}×{tile}, not {kernel}"
    return None


def _pipeline(cases: list[Json]) -> None:
    """PyTorch's buffer was a whole number of elements for each worker."""
    for case in cases:
        if case["knobs"]["library"] == "pytorch" and (trials := _measured_trials(case)):
            workers, asked = case["knobs"]["parallelism"], case["knobs"]["buffer_size"]
            used = math.ceil(asked / workers) * workers if asked > workers > 0 else 0
            for trial in trials if used != asked else ():
                trial["ran_with"] = {"buffer_size": used}


def _task(text: str) -> Json:
    """The axes of the workload that a piece of advice begins by naming."""
    if not (found := _TASK.match(text)):
        return {}
    box = {"box": list(map(int, found["box"].split("x")))}
    return box | {"strategy": found["strategy"]} if found["strategy"] else box


def _storage_advice(text: str) -> list[str | Json]:
    """All the workloads' recommendations were one paragraph."""
    if text.startswith("Recommendation. "):
        parts = re.split(r" (?=For (?:random|sequential) )", text.removeprefix("Recommendation. "))
        return [_note(part, "recommendation", **_task(part)) for part in parts]
    return [_note(text, "warning", **_task(text)) if text.startswith("Warning: ") else text]
