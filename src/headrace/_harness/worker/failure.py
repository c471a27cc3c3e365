"""Putting a benchmark's exceptions into one line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RefusalError(Exception):
    """Bad input, with the whole message for the user."""


def explain(error: BaseException) -> str:
    """Such as `ZeroDivisionError: division by zero (bench.py:12)`."""
    import traceback  # A trial that goes well does not pay for it.

    text = " ".join((error.msg if isinstance(error, SyntaxError) else str(error)).split())
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "<", error.lineno))
    harness, library = str(Path(__file__).parents[1]), str(Path(os.__file__).parent)
    theirs = [(file, line) for file, line in places if not file.startswith(("<", harness))]
    # The last line of the user's own says more than one deep inside a library.
    own = [(file, line) for file, line in theirs if not file.startswith(library) and "-packages" not in file]
    where = "".join(f" ({Path(file).name}:{line})" for file, line in (own or theirs)[-1:])
    return type(error).__name__ + (f": {text}" if text else "") + where


def traceback_of(error: BaseException) -> str:
    import traceback

    return "".join(traceback.format_exception(error))


@contextmanager
def refusing_bad_values() -> Iterator[None]:
    """Where a ValueError is the way to say that the input is bad."""
    try:
        yield
    except ValueError as error:
        raise RefusalError(str(error) or explain(error)) from None
