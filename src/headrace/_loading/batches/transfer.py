"""Sends each batch to the GPU one step early, so that its copy overlaps the step on the batch before."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from headrace._loading.batches.outputs import converted
from headrace._loading.batches.steps import Step
from headrace._loading.pixels.gpu.device import Cuda, Event, Tensor
from headrace._loading.runtime.threads import Task, Threads

_Sent = tuple[Any, list[Tensor], Event]
"""A batch, the tensors that were uploaded for it, and the end of their copies."""
_Finish = Callable[[Any], Any]
"""What is done to a batch on the GPU, after its copy."""
_Sending = Task[_Sent] | None
"""None for a batch that was skipped whole."""


def steps_on_device(
    steps: Generator[Step[Any], None, None], gpu: Cuda, sender: Threads, finish: _Finish
) -> Generator[Step[Any], None, None]:
    """The same steps, with their batches sent through `on_device`."""
    waiting: deque[Step[Any]] = deque()

    def without_batch(step: Step[Any]) -> Any:
        waiting.append(replace(step, batch=None))
        return step.batch

    def with_batch(batch: Any) -> Step[Any]:
        return replace(waiting.popleft(), batch=batch)

    with closing(steps), closing(on_device(map(without_batch, steps), gpu, sender, finish)) as batches:
        yield from map(with_batch, batches)


def on_device(
    batches: Iterator[Any], gpu: Cuda, sender: Threads, finish: _Finish
) -> Generator[Any, None, None]:
    """The same batches, Nones and errors in the same order, with the arrays of numbers on the GPU.

    The `sender` fills the pinned buffers, which would otherwise cost the training loop a copy of each batch.
    """
    with closing(_one_ahead(_sent(batches, gpu, sender, finish))) as due:
        for task in due:
            yield None if task is None else _received(task, gpu, sender)


def _sent(
    batches: Iterator[Any], gpu: Cuda, sender: Threads, finish: _Finish
) -> Generator[_Sending, None, None]:
    while True:
        try:
            # Closing the gaps that bad samples leave is GPU work too, if the images were decoded there.
            with gpu.side_stream():
                batch = next(batches)
        except StopIteration:
            return
        task = None if batch is None else sender.start(partial(_send, batch, gpu, finish))
        del batch  # Its buffer can be used again as soon as it is copied.
        yield task


def _one_ahead(tasks: Generator[_Sending, None, None]) -> Generator[_Sending, None, None]:
    """Gives each once the next has started. An error from the next waits for its turn."""
    held: list[_Sending] = []
    try:
        for task in tasks:
            held.append(task)
            if len(held) > 1:
                yield held.pop(0)
    except Exception:
        yield from held
        raise
    yield from held


def _send(batch: Any, gpu: Cuda, finish: _Finish) -> _Sent:
    tensors: list[Tensor] = []

    def upload(array: NDArray[Any]) -> Tensor:
        tensors.append(gpu.upload(array))
        return tensors[-1]

    with gpu.side_stream():
        return finish(converted(batch, upload)), tensors, gpu.mark()


def _received(task: Task[_Sent], gpu: Cuda, sender: Threads) -> Any:
    batch, uploaded, ready = sender.result(task)
    del task.value  # From here on the consumer alone keeps the batch alive.
    # A field, or a view in its list, may have been made on the GPU. Anything deeper was uploaded.
    fields = batch.values() if isinstance(batch, dict) else batch
    views = [view for field in fields if isinstance(field, list) for view in field]
    gpu.hand_over({id(each): each for each in (*fields, *views, *uploaded)}.values(), ready)
    return batch
