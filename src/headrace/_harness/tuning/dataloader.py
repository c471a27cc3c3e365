"""`hr.tune(dataloader)`: a benchmark that is made of the user's own PyTorch DataLoader."""

import warnings
from typing import Any

from headrace._harness.api.axes import knob
from headrace._harness.api.benchmark import Benchmark, benchmark
from headrace._harness.api.state import State
from headrace._harness.dataloaders import check_restartable, is_iterable_style, reconfigured
from headrace._harness.tuning.epoch_rate import worth_in_batches
from headrace._harness.tuning.hints import Hints
from headrace._machine import usable_cores

_PREFETCH_FACTORS = (2, 4)
_ALWAYS_TRIED_WORKERS = 8  # Workers that wait for storage need no core each.
_MOST_WORKERS = 64
_SECONDS, _QUICK_SECONDS, _LEAST_SECONDS = 1.0, 0.3, 0.1
_WINDOWS_IN_A_BUDGET = 40
# Without workers, loading and the step take turns. Where they are equally long, that doubles the time.
_WITHOUT_OVERLAP = 2.0


def benchmark_of(loader: Any, budget: float, workers_are_given: bool) -> Benchmark:
    """A benchmark whose knobs are the loader's settings. It changes the loader, so run it only in forks."""
    check_restartable(loader)
    workers = _workers_to_try(loader)
    if is_iterable_style(loader) and loader.num_workers < 2 and not workers_are_given:
        workers = [count for count in workers if count < 2]
        warnings.warn(
            "hr.tune tries at most one worker for this IterableDataset, since each further one repeats its "
            "samples unless it splits them by get_worker_info(); "
            "if it does, pass {'num_workers': [1, 2, 4, 8]}",
            stacklevel=3,
        )
    factors = sorted({*_PREFETCH_FACTORS, loader.prefetch_factor} - {None})
    pins_memory = loader.pin_memory

    @benchmark(
        name=type(loader).__name__, presets={"tune": {"num_workers": workers, "prefetch_factor": factors}}
    )
    def tuned(
        state: State,
        num_workers: int = knob(loader.num_workers, minimum=int(_needs_workers(loader))),
        prefetch_factor: int | None = knob(loader.prefetch_factor, minimum=1),
    ) -> None:
        if pins_memory:
            state.caveat("timed without pin_memory, which a forked process cannot use")
        share = max(budget / _WINDOWS_IN_A_BUDGET, _LEAST_SECONDS)
        seconds = min(_QUICK_SECONDS if state.quick else _SECONDS, share)
        with reconfigured(loader, num_workers, prefetch_factor):
            state.one_pass(
                worth_in_batches(loader, num_workers, seconds, state.progress), count=float, item="batch"
            )

    @tuned.amend
    def as_dataloader_takes_it(num_workers: int, prefetch_factor: int | None) -> dict[str, int | None]:
        return {"prefetch_factor": (prefetch_factor or _PREFETCH_FACTORS[0]) if num_workers else None}

    return tuned


def hints() -> Hints:
    # The best for work that needs the processor, for hardly any work, and for work that waits.
    counts = (min(usable_cores(), _MOST_WORKERS), 0, _powers_of_two()[-1])
    return Hints(
        likely=[{"num_workers": n, "prefetch_factor": _PREFETCH_FACTORS[0] if n else None} for n in counts],
        handicap=lambda knobs: 1.0 if knobs["num_workers"] else _WITHOUT_OVERLAP,
    )


def _powers_of_two() -> list[int]:
    most = min(max(2 * usable_cores(), _ALWAYS_TRIED_WORKERS), _MOST_WORKERS)
    return [2**power for power in range(most.bit_length())]


def _needs_workers(loader: Any) -> bool:
    """Whether DataLoader would refuse its other arguments beside `num_workers=0`."""
    return bool(
        loader.num_workers and (loader.persistent_workers or loader.timeout or loader.multiprocessing_context)
    )


def _workers_to_try(loader: Any) -> list[int]:
    counts = {min(usable_cores(), _MOST_WORKERS), loader.num_workers, *_powers_of_two()}
    if not (_needs_workers(loader) or (loader.num_workers and loader.worker_init_fn)):
        counts.add(0)
    return sorted(counts)
