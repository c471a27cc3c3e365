"""Loads a little of a data set in a forked process, and watches what becomes of its images."""

import linecache
import multiprocessing
import sys
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from types import FrameType
from typing import Any

import torch

from headrace._loading.datasets.fetching import Fetcher
from headrace._loading.transforms.deferred.scope import Scope
from headrace._loading.transforms.explain import Places
from headrace._loading.transforms.layout import explain_layout

_SAMPLES, _PATIENCE_SECONDS = 2, 60
_LIBRARIES = ("headrace", "torch", "torchvision", "timm", "PIL", "numpy", "datasets", "albumentations")
_OURS = "headrace._loading.transforms.deferred"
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
        is_map = not isinstance(loader.dataset, torch.utils.data.IterableDataset)
        indices = list(range(min(_SAMPLES, len(loader.dataset)) if is_map else _SAMPLES))
        is_batched = loader.batch_sampler is not None
        create = torch.utils.data._DatasetKind.create_fetcher
        fetcher = Fetcher(
            create(loader._dataset_kind, loader.dataset, is_batched, loader.collate_fn, False), scope
        )
        sys.setprofile(watcher.see)
        batch = fetcher.fetch(indices if is_batched else 0)
        sys.setprofile(None)
        watcher.findings.deferred = sum(
            bool(note.keys) for each in scope.take_waiting() for note in each._notes
        )
        del batch  # Until here, it kept its deferred images alive.
    except Exception as error:
        sys.setprofile(None)
        watcher.findings.error = f"{type(error).__name__}: {error}"
    sender.send(watcher.findings)


class _Watcher:
    def __init__(self) -> None:
        self.findings = Findings()

    def see(self, frame: FrameType, event: str, argument: Any) -> None:
        findings, (module, name) = self.findings, _name_of(frame)
        if event == "c_call" and getattr(argument, "__name__", "") in _OPENCV_DECODERS:
            findings.opened_at[_place(frame)] = None
        elif event == "return" and (module, name) == (f"{_OURS}.keys", "is_replayed"):
            findings.replays |= bool(argument)
        elif event != "call":
            return
        elif (module, name) == (f"{_OURS}.calling", "__call__"):
            if not any(_name_of(each)[0] == module for each in _library_callers(frame)):  # Not just one view.
                findings.recipes[explain_layout(frame.f_locals["self"].steps, _PLACES)] = None
        elif any(
            _name_of(each)[0].startswith("headrace._loading.datasets.files")
            for each in _library_callers(frame)
        ):
            return  # Our own use of Pillow.
        elif (module, name) in _DECODERS:
            findings.opened_at[_place(frame)] = None
        elif (module, name) == ("headrace._loading.datasets.files", "decode_now"):
            if not self._is_within_a_transform(frame):
                findings.touched_at[_place(frame)] = None
        elif _is_their_transform(frame) and not self._is_within_a_transform(frame.f_back):
            findings.unconverted_at[_place(frame)] = None

    def _is_within_a_transform(self, frame: FrameType | None) -> bool:
        """Whether a transform, ours or theirs, is running. What it does has been told already."""
        while frame:
            if _name_of(frame)[0] == f"{_OURS}.calling" or _is_their_transform(frame):
                return True
            frame = frame.f_back
        return False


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
    return module.partition(".")[0] in _LIBRARIES and not (is_entry and not module.startswith("headrace"))


def _place(frame: FrameType) -> str:
    while frame.f_back and _is_in_a_library(frame):
        frame = frame.f_back
    file, line = frame.f_code.co_filename, frame.f_lineno
    return f"{file}:{line}: {linecache.getline(file, line).strip()}".removesuffix(": ")
