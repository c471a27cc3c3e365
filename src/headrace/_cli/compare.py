"""`headrace compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._cli.compare_options import CompareOptions
from headrace._results.comparison.recorded import compare_recorded
from headrace._results.file import without_collection


def compare(
    old: Path,
    new: Path,
    /,
    *,
    axis: Annotated[list[str] | None, Parameter(metavar="NAME=VALUES")] = None,
    options: CompareOptions | None = None,
) -> int:
    """Say which cases got slower or faster between two result files, or two folders of them.

    The files may be from Headrace, nvbench, Google Benchmark, pytest-benchmark, pyperf or hyperfine.
    The ratio is new over old, and ± is the standard deviation over the mean.
    A threshold or filter that matches nothing is an error, so that a misspelt name cannot open the gate.

    Example: headrace compare main.json change.json --threshold 10% --fail-if-slower

    Args:
        old: The file or folder to compare against.
        new: The file or folder with the change. Folders are matched by file name.
        axis: Only cases with one of these values. May be repeated.
    """
    with without_collection():  # Comparing and printing make as many objects again as loading does.
        options = options or CompareOptions()
        return options.report(compare_recorded(old, new, options.criteria(axis or ())))
