"""The cases of a benchmark that lists them itself, in its `cases` hook."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.api.cases import Case
from headrace._harness.messages import Purpose


def own_cases(
    benchmark: Benchmark, values: dict[str, list[Any]], purpose: Purpose, progress: Callable[[], None]
) -> Iterator[Case]:
    """Raises ValueError. An axis that a case leaves out is among its details, with its first value."""
    [hook] = benchmark._hooks["cases"]
    seen: dict[str, Case] = {}
    for case in hook(values, purpose == "preview"):
        progress()
        if not isinstance(case, Case):
            raise ValueError(f"{benchmark.name}: its cases hook gave {case!r:.80}, not an hr.Case")
        if case.problem and purpose != "side":
            raise ValueError(case.problem)
        params = {**case.workload, **case.knobs}
        if (identity := repr(sorted(params.items()))) not in seen:
            seen[identity] = case
            rest = {name: given[0] for name, given in values.items()} | dict(case.details)
            yield replace(case, details={name: value for name, value in rest.items() if name not in params})
        elif seen[identity] != case:
            label = ", ".join(f"{name}={value}" for name, value in params.items())
            raise ValueError(f"{benchmark.name}: two different cases are both {label}; name them apart")
