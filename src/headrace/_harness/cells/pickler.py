"""Pickling what cells define by value, and all else by reference."""

import functools
import io
import linecache
import marshal
import pickle
import sys
import zlib
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import IO, Any

import cloudpickle

from headrace._harness.worker.snapshot import Header, cached

CachedFunction = type(functools.cache(abs))
_LARGE_BUFFER = 1 << 20


class CellPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes what it meets, and keeps what cloudpickle would change about the work that is timed."""

    def __init__(self, file: IO[bytes]) -> None:
        self.buffers: list[memoryview] = []
        """The memory of large arrays, which is not in the pickle."""
        super().__init__(file, protocol=5, buffer_callback=functools.partial(_set_aside, self.buffers))
        self.functions: list[FunctionType] = []
        """Those that cells define."""
        self.named: dict[str, object] = {}
        self._modules: set[str] = set()
        self._cells: dict[str, str] = {}
        self._files: set[str] = set()
        self._digests: list[int] = []

    def header(self) -> Header:
        return Header(
            python=sys.executable,
            version=sys.version_info[:2],
            path=[str(Path(folder).absolute()) for folder in sys.path],
            modules=sorted(name for name in self._modules - {"__main__"} if _is_importable(name)),
            cells=self._cells,
            buffers=[len(buffer) for buffer in self.buffers],
            digest=f"{zlib.crc32(repr(sorted(self._digests)).encode()):08x}",
        )

    def reducer_override(self, value: Any) -> Any:
        numpy = sys.modules.get("numpy")
        if isinstance(value, io.TextIOWrapper) or (numpy and isinstance(value, numpy.memmap)):
            raise TypeError("it is an open file, and trials would time a copy in memory")
        if numpy and type(value) is numpy.ndarray and not value.flags.forc:
            return _reduce_view(value)
        if isinstance(value, CodeType) and value.co_filename in self._files:
            return marshal.loads, (marshal.dumps(self._in_its_cell(value)),)  # cloudpickle drops the name.
        if isinstance(value, ModuleType):
            self._modules.add(value.__name__)
        elif isinstance(value, FunctionType | type | CachedFunction):
            self._note_definition(value)
            if isinstance(value, CachedFunction) and value.__module__ == "__main__":  # It pickles by name.
                return cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)

    def _note_definition(self, value: Any) -> None:
        if value.__module__ != "__main__":
            self._modules.add(value.__module__)
            return
        name = value.__qualname__
        if value is vars(sys.modules["__main__"]).get(name):
            self.named[name] = value
        if isinstance(value, FunctionType) and value.__globals__.get("__name__") == "__main__":
            self.functions.append(value)
            self._files.add(value.__code__.co_filename)

    def _in_its_cell(self, code: CodeType) -> CodeType:
        """Gives the code its cell's name in place of a temporary file's, and keeps the cell's text."""
        name = _cell_name(code.co_filename)
        if name not in self._cells:
            self._cells[name] = "".join(linecache.getlines(code.co_filename))
        plain = [each for each in code.co_consts if not isinstance(each, CodeType | frozenset)]
        self._digests.append(zlib.crc32(code.co_code + ascii((code.co_names, plain)).encode()))
        constants = (self._in_its_cell(c) if isinstance(c, CodeType) else c for c in code.co_consts)
        return code.replace(co_filename=name, co_consts=tuple(constants))


def _set_aside(buffers: list[memoryview], buffer: pickle.PickleBuffer) -> bool:
    """Takes a large buffer, and says whether the pickle has to hold it instead."""
    if len(buffer.raw()) < _LARGE_BUFFER:
        return True
    buffers.append(buffer.raw())
    return False


def _is_importable(module: str) -> bool:
    return getattr(sys.modules.get(module), "__spec__", None) is not None


def _cell_name(filename: str) -> str:
    """Such as "Cell In[3]", as IPython's own tracebacks have it."""
    shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
    words = shell and shell.compile.format_code_name(filename)
    return " ".join(words) if words else filename


def _reduce_view(view: Any) -> Any:
    """A strided array as a view of its base. NumPy would send a contiguous copy, which is faster to read."""
    base = view
    while base is not None and not (isinstance(base, type(view)) and base.flags.forc):
        base = getattr(base, "base", None)
    if base is None or view.dtype.hasobject or base.dtype.kind in "mM":
        return NotImplemented
    return type(view), (view.shape, view.dtype, base, view.ctypes.data - base.ctypes.data, view.strides)
