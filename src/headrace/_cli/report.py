"""`headrace report`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._report.text import printable
from headrace._results.errors import InputError
from headrace._results.file import load, without_collection


def report(
    *files: Path, output: Annotated[Path, Parameter(name=["--output", "-o"], metavar="FILE.html")]
) -> int:
    """Write result files as one HTML page, with the dashboard's charts, that opens offline.

    The page holds its data and plotly.js, about 5 MB, and makes no request.
    Each file's first 100 workloads get charts, and the table has every row.

    Example: headrace report loader.json conv.json -o report.html

    Args:
        files: Result files, finished or not, of Headrace or any other tool that `headrace show` reads.
        output: The page to write. Its name ends in .html, and it is replaced if it exists.
    """
    from headrace._report.html import to_html  # The other commands do without the views.

    if not files:
        raise InputError("name at least one result file, as in `headrace report run.json -o report.html`")
    _check(output, files)
    apart = len({file.name for file in files}) == len(files)
    with without_collection():
        page = to_html([(file.name if apart else str(file), load(file)) for file in files])
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(page, encoding="utf-8")
    except OSError as error:
        raise InputError(
            f"{output}: cannot write it: {error.strerror}; choose another place with -o"
        ) from None
    print(f"Wrote {printable(str(output))}", file=sys.stderr)
    return 0


def _check(output: Path, files: tuple[Path, ...]) -> None:
    for file in files:
        with suppress(OSError):  # One of them is not there.
            if output.samefile(file):
                raise InputError(f"{output}: it is one of the files to report on; give -o another name")
    # `-o *.json` would otherwise write over the first of them.
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: a report is a web page; give -o a name that ends in .html")
