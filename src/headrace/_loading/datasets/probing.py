"""Loads a little of a data set in a forked process, and watches what becomes of its images."""

import linecache
import multiprocessing
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

import torch
from torch.utils.data import _DatasetKind
from torch.utils.data._utils import worker

from headrace._loading.datasets.fetching import Fetcher
from headrace._loading.datasets.known import parts_of
from headrace._loading.transforms.deferred.scope import Scope
from headrace._loading.transforms.explain import Places
from headrace._loading.transforms.layout import explain_layout

_SAMPLES, _MOST_PARTS, _PATIENCE_SECONDS = 2, 16, 60
_LIBRARIES = (
    *(f"{name}." for name in ("headrace", "torch", "torchvision", "timm", "PIL", "numpy", "albumentations")),
    # Hugging Face's. Many projects have a package named `datasets` too.
    *(f"datasets.{name}" for name in ("arrow_dataset", "iterable_dataset", "features", "formatting")),
)
_OURS = "headrace._loading.transforms.deferred"
_FILES, _HANDLERS = "headrace._loading.datasets.files", "headrace._loading.datasets.handlers"
_DECODERS = {
    ("PIL.Image", "open"),
    *(("torchvision.io.image", name) for name in ("read_image", "decode_image", "decode_jpeg")),
}
_PLACES = Places("native", "Python", has_seed=False)
_OPENCV_DECODERS = ("imread", "imdecode")


@dataclass
class Findings:
    """Each dictionary serves as a set that keeps its order. A place is a line of the user's code."""

    deferred: int = 0
    """Images that reached the batch undecoded."""
    recipes: dict[str, None] = field(default_factory=dict)
    """What runs where, for each transform of ours that was called."""
    opened_at: dict[str, None] = field(default_factory=dict)
    """Places that decode an image with another library."""
    unconverted_at: dict[str, None] = field(default_factory=dict)
    touched_at: dict[str, None] = field(default_factory=dict)
    caught_at: dict[str, None] = field(default_factory=dict)
    """Places that would catch a bad file's error."""
    names_a_library: bool = False
    """Whether one of those places is in a library, and so not the user's to change."""
    decodes_at_once: bool = False
    """Whether an image from `open_image` was decoded before it reached the batch."""
    replays: bool = False
    error: str | None = None


def probe(loader: Any) -> Findings:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_probe_here, args=(loader, sender), daemon=True)
    process.start()
    sender.close()
    try:
        with receiver:
            if receiver.poll(_PATIENCE_SECONDS):
                findings: Findings = receiver.recv()
                return findings
        return Findings(error=f"it took over {_PATIENCE_SECONDS} s")
    except EOFError:
        return Findings(error="the process that loaded them died")
    finally:
        process.kill()
        process.join()


def _probe_here(loader: Any, sender: Connection) -> None:
    watcher, scope = _Watcher(), Scope(watches=True)
    torch.set_num_threads(1)  # The parent's OpenMP threads are gone.
    try:
        if loader.num_workers:
            _act_as_the_first_worker(loader)
        for theirs, index in _trials(loader):
            fetcher = Fetcher(theirs, scope)
            sys.setprofile(watcher.see)
            batch = fetcher.fetch(index)
            sys.setprofile(None)
            watcher.findings.deferred += sum(len(each._notes) for each in scope.take_waiting())
            del batch  # Until here, it kept its deferred images alive.
    except Exception as error:
        sys.setprofile(None)
        watcher.findings.error = f"{type(error).__name__}: {error}"
    sender.send(watcher.findings)


def _act_as_the_first_worker(loader: Any) -> None:
    worker._worker_info = worker.WorkerInfo(
        id=0, num_workers=loader.num_workers, seed=torch.initial_seed(), dataset=loader.dataset
    )
    if loader.worker_init_fn:
        loader.worker_init_fn(0)


def _trials(loader: Any) -> Iterator[tuple[Any, Any]]:
    """PyTorch's fetchers, each with what to fetch: the start of a batch, and each unlike part of the data."""
    create, is_batched = _DatasetKind.create_fetcher, loader.batch_sampler is not None
    if not (first := list(islice(loader._index_sampler, 1))):
        raise ValueError("there are none")
    fetcher = create(loader._dataset_kind, loader.dataset, is_batched, loader.collate_fn, False)
    yield fetcher, list(first[0])[:_SAMPLES] if is_batched else first[0]
    if len(parts := list(parts_of(loader.dataset))) > 1:
        unlike = {(type(each), id(getattr(each, "transform", None))): each for each in parts if len(each)}
        for part in list(unlike.values())[:_MOST_PARTS]:
            yield create(_DatasetKind.Map, part, True, list, False), [0]


class _Watcher:
    """Python's profiler tells it of each call and return."""

    def __init__(self) -> None:
        self.findings = Findings()

    def see(self, frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            self._see_call(frame)
        elif event == "c_call" and getattr(argument, "__name__", "") in _OPENCV_DECODERS:
            self._note(self.findings.opened_at, frame)
        elif event == "return" and _name_of(frame) == (f"{_OURS}.keys", "is_replayed"):
            self.findings.replays |= bool(argument)
        elif event == "return" and _name_of(frame) == (_HANDLERS, "catching_caller") and argument:
            self._note(self.findings.caught_at, argument)

    def _see_call(self, frame: FrameType) -> None:
        findings, name, callers = self.findings, _name_of(frame), _library_callers(frame)
        modules = {_name_of(each)[0] for each in callers}
        # What a transform does within itself is told of the transform.
        is_within_a_transform = f"{_OURS}.calling" in modules or any(map(_is_their_transform, callers))
        findings.decodes_at_once |= name == (_FILES, "decode_now")
        if name == (f"{_OURS}.calling", "__call__") and name[0] not in modules:  # Not just one view.
            findings.recipes[explain_layout(frame.f_locals["self"].steps, _PLACES)] = None
        elif _FILES in modules:
            return  # Our own use of Pillow.
        elif name in _DECODERS:
            self._note(findings.opened_at, frame)
        elif name == (_FILES, "decode_now") and not is_within_a_transform:
            self._note(findings.touched_at, frame)
        elif _is_their_transform(frame) and not is_within_a_transform:
            self._note(findings.unconverted_at, frame)

    def _note(self, places: dict[str, None], frame: FrameType) -> None:
        while frame.f_back and _is_in_a_library(frame):
            frame = frame.f_back
        file, line = frame.f_code.co_filename, frame.f_lineno
        places[f"{file}:{line}: {linecache.getline(file, line).strip()}".removesuffix(": ")] = None
        self.findings.names_a_library |= _name_of(frame)[0].startswith(_LIBRARIES)


def _name_of(frame: FrameType) -> tuple[str, str]:
    return frame.f_globals.get("__name__", ""), frame.f_code.co_name


def _is_their_transform(frame: FrameType) -> bool:
    module, name = _name_of(frame)
    return name in ("__call__", "forward") and module.startswith(("torchvision.transforms.", "timm.data."))


def _library_callers(frame: FrameType) -> list[FrameType]:
    """Those between it and the Dataset's code, or the collate function."""
    callers = []
    while (caller := frame.f_back) and _is_in_a_library(caller):
        callers.append(frame := caller)
    return callers


def _is_in_a_library(frame: FrameType) -> bool:
    module, name = _name_of(frame)
    is_entry = name in ("__getitem__", "__iter__") or (frame.f_back and _name_of(frame.f_back)[1] == "fetch")
    return module.startswith(_LIBRARIES) and not (is_entry and not module.startswith("headrace"))
