"""The trial's side of the simulated latency. `native/latency/latency.cpp` does the delaying."""

import ctypes
import mmap
import os
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import headrace as hr

_LIBRARY = f"{__package__}.libheadrace_latency"  # No module, but installed and found as one is.
# DALI does not open a file that its queue still holds from the epoch before.
_LEAST_OPENS_PER_IMAGE = 0.95
_CONTROL_VARIABLE = "_HEADRACE_LATENCY"
_CONTROL = struct.Struct("=QQQ")  # Nanoseconds, opens that were delayed, and how many files follow.
_FILE_ID = struct.Struct("=QQ")  # Device and inode.


def preloading() -> dict[str, str]:
    """The variables with which a trial must start. Raises ValueError if the library was not built."""
    spec = find_spec(_LIBRARY)
    if not (spec and spec.origin):
        raise ValueError("--simulated-latency-ms: its library was not built; install Headrace again")
    # LD_PRELOAD cannot hold a path with a space, so the folder goes where one can.
    library = Path(spec.origin)
    ours = {"LD_PRELOAD": library.name, "LD_LIBRARY_PATH": str(library.parent)}
    return {name: ":".join(filter(None, [value, os.environ.get(name)])) for name, value in ours.items()}


class Latency:
    def __init__(self, library: ctypes.CDLL, control: mmap.mmap) -> None:
        self._library, self._control = library, control

    @property
    def delayed_opens(self) -> int:
        """In all of the trial's processes."""
        return int(_CONTROL.unpack_from(self._control)[1])

    @contextmanager
    def exempt(self) -> Iterator[None]:
        """For the race's own opens, on this thread."""
        self._library.headrace_latency_exempt(True)
        try:
            yield
        finally:
            self._library.headrace_latency_exempt(False)

    def check(self, state: hr.State, images: int) -> None:
        state.metric("delayed_opens_per_image", self.delayed_opens / images, column=False)
        if self.delayed_opens < _LEAST_OPENS_PER_IMAGE * images:
            state.unranked(
                "it escaped the simulated latency, with fewer delayed opens than images, "
                "as when it reads one packed file or keeps what it has read"
            )


@contextmanager
def simulated_latency(files: Sequence[Path], milliseconds: float, scratch: Path) -> Iterator[Latency]:
    """Delays each opening of these files, here and in the processes that are started from now on."""
    library = ctypes.CDLL(None)
    if not hasattr(library, "headrace_latency_attach"):
        raise RuntimeError("the latency cannot be simulated, since this interpreter ignored LD_PRELOAD")
    ids = sorted({(status.st_dev, status.st_ino) for status in map(os.stat, files)})
    with tempfile.NamedTemporaryFile(dir=scratch, suffix=".latency") as file:
        file.write(_CONTROL.pack(round(milliseconds * 1e6), 0, len(ids)))
        file.write(b"".join(_FILE_ID.pack(*each) for each in ids))
        file.flush()
        library.headrace_latency_attach.restype = ctypes.c_bool
        if not library.headrace_latency_attach(os.fsencode(file.name)):
            raise RuntimeError(f"the simulated latency cannot map {file.name}; set TMPDIR")
        os.environ[_CONTROL_VARIABLE] = file.name
        with mmap.mmap(file.fileno(), 0) as control:
            try:
                yield Latency(library, control)
            finally:
                _CONTROL.pack_into(control, 0, 0, 0, 0)  # The checks of pixels need not wait.
                del os.environ[_CONTROL_VARIABLE]
