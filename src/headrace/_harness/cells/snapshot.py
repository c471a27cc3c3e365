"""Sending a benchmark that no file defines, such as one in a notebook's cell, to the workers.

It is pickled by value, with all that it refers to, once a run. Forking the notebook would send nothing, but
each trial would inherit its threads, its warmed caches, its CUDA context and all its memory.
`worker/snapshot.py` reads the file.
"""

import os
import pickle
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from headrace._harness.api.benchmark import Benchmark
from headrace._harness.cells.pickler import CellPickler
from headrace._harness.cells.refusal import refusal
from headrace._harness.worker.snapshot import OFFSET
from headrace._results.errors import InputError


@dataclass(frozen=True)
class Snapshot:
    path: str
    size: int


@contextmanager
def snapshot_of(benchmark: Benchmark) -> Iterator[Snapshot]:
    """The benchmark as it is now. The file has no name, so it goes even if this process is killed."""
    with ExitStack() as cleanup:
        try:
            file = cleanup.enter_context(tempfile.TemporaryFile(buffering=0))
            size = _write(benchmark, file.fileno())
        except OSError as error:
            raise InputError(
                f"{benchmark.name}: its data cannot be written to {tempfile.gettempdir()}: {error.strerror}; "
                "make room there, or make the data inside the benchmark"
            ) from None
        yield Snapshot(f"/proc/{os.getpid()}/fd/{file.fileno()}", size)


def _write(benchmark: Benchmark, descriptor: int) -> int:
    """Fills the file, and gives the size of the benchmark in it."""
    with open(descriptor, "wb", closefd=False) as file:
        file.seek(OFFSET.size)
        pickler = CellPickler(file)
        try:
            pickler.dump(benchmark)
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise
            raise InputError(refusal(benchmark, pickler.functions, error)) from None
        pickler.dump(dict(pickler.named))
        file.writelines(pickler.buffers)
        end = file.tell()
        pickle.dump(pickler.header(), file)
        file.seek(0)
        file.write(OFFSET.pack(end))
    return end
