"""`headrace check`."""

import re
import shlex
import warnings
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import headrace as hr
from headrace._results.errors import InputError

# The loader's errors give remedies in Python. These are the same remedies on a command line.
_AS_FLAGS: list[tuple[str, Any]] = [
    (r'take it with the field "target".*', "name another with --column label=NAME, or pass --labels none"),
    (r'columns=\{"(.+?)": \.\.\.\}', r"--column \1=NAME"),
    (r'columns=\{"(.+?)": "(.*?)"\}', lambda found: f"--column {shlex.quote(f'{found[1]}={found[2]}')}"),
    (r'leave "label" out of fields|leave out the field "label"', "pass --labels none"),
    (r'labels="archive"', "--labels archive"),
    (r"give hr\.scan the classes", "give --classes"),
    (r"\broot=(?= )|^root(?= is)", "--root"),
    (r"^fields(?= names)", "--field"),
    (r"^(workers|classes)(?= must| is for)", r"--\1"),
    (r"storage_options or the environment", "the environment"),
]


def check(
    *data: Annotated[str, Parameter(show=False)],
    labels: Literal["archive", "none"] | None = None,
    classes: Annotated[str | None, Parameter(metavar="NAME,NAME…")] = None,
    column: Annotated[list[str] | None, Parameter(metavar="FIELD=NAME")] = None,
    root: Annotated[str | None, Parameter(metavar="FOLDER")] = None,
    medium: Literal["image", "video"] | None = None,
    field: Annotated[list[str] | None, Parameter(metavar="NAME")] = None,
    workers: Annotated[int | None, Parameter(metavar="N")] = None,
    format: Literal["text", "json"] = "text",
) -> int:
    """Say what a data set holds, decode all of it, and list the bad files.

    DATA is what a loader takes: folders, tars, zips, CSV or Parquet tables, patterns or URLs.

    A sample is bad if it is missing, does not decode, lies in a damaged archive or lacks its label.
    The exit status is then 1. Every pixel and video frame is decoded, but no sound.
    JPEG, WebP and most video have no checksum, so damage that still decodes is not found.

    Example: headrace check train.csv --column image=path --root photos/

    Args:
        labels: archive: each tar or zip is a class. none: leave the labels out.
        classes: The classes' names, in the order of their numbers.
        column: The column or member that holds a field, as in image=path or label=digit.
        root: The folder or URL that a table's paths start from. Default: the table's folder.
        medium: What the samples are. Default: whichever the data has more of.
        field: A member that every sample must have. json and txt must also parse. May be repeated.
        workers: Threads. Default: one for each core.
        format: How to print the findings.
    """
    from headrace._cli import findings  # It needs NumPy, which other commands do without.

    if not data:
        raise InputError("check needs DATA; write `headrace check photos/`")
    columns = _columns(column or ())
    with warnings.catch_warnings(action="ignore"):  # The summary says what was passed over.
        try:
            with findings.progress("listing"):
                samples = hr.scan(
                    data[0] if len(data) == 1 else list(data),
                    False if labels == "none" else labels,
                    None if classes is None else [name.strip() for name in classes.split(",")],
                    columns,
                    root,
                    medium=medium,
                )
            bad = findings.report(samples, field or (), workers, format)
        except BrokenPipeError:
            raise
        except hr.SampleError as error:
            raise InputError(findings.described(error)) from None
        except (ValueError, OSError, ImportError) as error:
            raise InputError(_with_flags(str(error))) from None
    return int(bool(bad))


def _columns(entries: Sequence[str]) -> dict[str, str]:
    columns: dict[str, str] = {}
    for entry in entries:
        field, _, name = entry.partition("=")
        if not field or not name:
            raise InputError(f"--column {entry}: write FIELD=NAME, as in image=path")
        if columns.setdefault(field.lower(), name) != name:
            raise InputError(f"--column gives {field} both {columns[field.lower()]} and {name}; keep one")
    return columns


def _with_flags(message: str) -> str:
    for in_python, as_flag in _AS_FLAGS:
        message = re.sub(in_python, as_flag, message)
    return message
