"""Putting a benchmark's exceptions into one line."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class RefusalError(Exception):
    """Bad input, with the whole message for the user."""


def explain(error: BaseException) -> str:
    """An exception and its place in one line, such as `ZeroDivisionError: division by zero (bench.py:12)`."""
    import traceback  # A trial that goes well does not pay for it.

    text = " ".join((error.msg if isinstance(error, SyntaxError) else str(error)).split())
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        places.append((error.filename or "<", error.lineno))
    harness, library = str(Path(__file__).parents[1]), str(Path(os.__file__).parent)
    theirs = [(file, line) for file, line in places if not file.startswith(("<", harness))]
    # The last line of the user's own says more than one deep inside a library.
    own = [(file, line) for file, line in theirs if not file.startswith(library) and "-packages" not in file]
    summary = f"{type(error).__name__}: {text}" if text else type(error).__name__
    if not theirs:
        return summary
    file, line = (own or theirs)[-1]
    return f"{summary} ({Path(file).name}:{line})"


def traceback_of(error: BaseException) -> str:
    import traceback

    return "".join(traceback.format_exception(error))


@contextmanager
def refusing_bad_values() -> Iterator[None]:
    """Turn a ValueError in the block into a RefusalError, since hooks raise it for bad input."""
    try:
        yield
    except ValueError as error:
        raise RefusalError(str(error) or explain(error)) from None
