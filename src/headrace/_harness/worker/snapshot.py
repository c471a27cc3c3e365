"""Loading a benchmark that was defined in a cell.

The file holds the offset of its `Header`, a pickle of the benchmark, one of the cells' functions and classes
by name, the memory of large arrays, and last that header.
"""

import functools
import importlib
import linecache
import pickle
import struct
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.worker.failure import RefusalError, explain

OFFSET = struct.Struct("<Q")
_RESET_PEAK_MEMORY = "5"  # See clear_refs in proc(5).


@dataclass(frozen=True)
class Header:
    python: str
    version: tuple[int, int]
    path: list[str]
    """The notebook's `sys.path`."""
    modules: list[str]
    """Those that the pickles name."""
    cells: dict[str, str]
    """The text of each cell that has some of the code, by its name in tracebacks."""
    digest: str
    """Of that code."""
    buffers: list[int]
    """The size of each large array."""


@dataclass(frozen=True)
class Loaded:
    benchmark: Benchmark
    digest: str
    seconds: float
    """How long its data took to load, without the imports."""


def read_header(path: str) -> Header:
    with Path(path).open("rb") as file:
        file.seek(*OFFSET.unpack(file.read(OFFSET.size)))
        header: Header = pickle.load(file)
    return header


@functools.cache
def load(path: str) -> Loaded:
    """Loads it once a process, as a file is imported once."""
    header = read_header(path)
    _adopt(header)
    try:
        for module in ("cloudpickle", *header.modules):
            importlib.import_module(module)
        began = time.monotonic()
        benchmark, named = _unpickle(path, header.buffers)
    except Exception as error:
        raise RefusalError(
            f"a trial's process cannot load what the cells defined: {explain(error)}; create that object "
            "inside the benchmark, or define it in a .py file and import it"
        ) from None
    vars(sys.modules["__main__"]).update(named)  # Where pickle looks for them, as for a pool of processes.
    with suppress(OSError):  # Unpickling can hold the data twice for a moment.
        Path("/proc/self/clear_refs").write_text(_RESET_PEAK_MEMORY)
    return Loaded(benchmark, header.digest, time.monotonic() - began)


def cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    """What a function under `functools.cache` is unpickled as. Its cache starts empty."""
    return functools.lru_cache(**parameters)(function)


def _adopt(header: Header) -> None:
    """Takes on the notebook's path for imports, and its cells for tracebacks."""
    if header.version != sys.version_info[:2]:
        raise RefusalError(
            f"{sys.executable} cannot run cells of Python {header.version[0]}.{header.version[1]}; "
            "define the benchmark in a .py file"
        )
    if header.python == sys.executable:
        sys.path[:] = header.path
    else:  # It has libraries of its own.
        sys.path.insert(0, str(Path.cwd()))
    for name, text in header.cells.items():
        linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)


def _unpickle(path: str, sizes: list[int]) -> tuple[Benchmark, dict[str, object]]:
    # NumPy asks for huge pages, as it did in the notebook. Without them, random access is slower.
    numpy = sys.modules.get("numpy")
    buffers = [numpy.empty(size, "uint8") if numpy else bytearray(size) for size in sizes]
    with Path(path).open("rb") as file:
        file.seek(OFFSET.unpack(file.read(OFFSET.size))[0] - sum(sizes))
        for buffer in buffers:
            file.readinto(buffer)
        file.seek(OFFSET.size)
        unpickler = pickle.Unpickler(file, buffers=buffers)
        return unpickler.load(), unpickler.load()
