"""Whether a Dataset's code stands ready to catch the error of a bad file, as it may to skip that sample.

A deferred image would fail in the main process, where no such handler is.
"""

import dis
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FrameType

from headrace._loading.transforms.deferred.callers import callers

_WOULD_CATCH = frozenset(
    ("BaseException", "Exception", "OSError", "IOError", "UnidentifiedImageError", "SampleError")
)
_ONLY_TIDIES_UP = "datasets.iterable_dataset"  # Hugging Face's, whose handler raises the error again.
_NAMING_ERRORS = ("LOAD_", "BUILD_TUPLE", "NOP", "NOT_TAKEN", "EXTENDED_ARG")


def catching_caller(frame: FrameType) -> FrameType | None:
    """The first frame from this one outward that is in a `try` whose `except` would take a bad file."""
    for each in callers(frame):
        is_caught = each.f_code.co_exceptiontable and _is_caught(each.f_code, each.f_lasti)
        if is_caught and each.f_globals.get("__name__") != _ONLY_TIDIES_UP:
            return each
    return None


@lru_cache(256)
def _is_caught(code: CodeType, offset: int) -> bool:
    instructions = list(dis.get_instructions(code))
    return any(_catches(instructions, handler) for handler in _handlers(code, offset))


def _handlers(code: CodeType, offset: int) -> Iterator[int]:
    """Where an error at that offset goes, innermost first. Those of `with` and `finally` are among them."""
    entries = dis.Bytecode(code).exception_entries  # type: ignore[attr-defined]
    while entry := next((each for each in entries if each.start <= offset < each.end), None):
        entries.remove(entry)
        yield (offset := entry.target)


def _catches(instructions: list[dis.Instruction], offset: int) -> bool:
    """Reads a handler's `except` clauses. Each loads its errors, tests them, and may jump to the next."""
    names: list[object] = []
    for each in instructions:
        if each.offset < offset or each.opname == "PUSH_EXC_INFO":
            continue
        if each.opname.startswith(_NAMING_ERRORS):
            names += [each.argval] if each.opname.startswith("LOAD_") else []
        elif each.opname == "CHECK_EXC_MATCH":
            if not _WOULD_CATCH.isdisjoint(names):
                return True
        elif each.opname.startswith("POP_JUMP"):
            offset, names = each.argval, []
        else:
            return each.opname == "POP_TOP" and not names  # A bare `except` drops the error untested.
    return False
