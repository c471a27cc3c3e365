"""`headrace show`."""

from pathlib import Path

from headrace._report.formats import Format, print_as
from headrace._results.file import load


def show(file: Path, /, *, format: Format = "table") -> int:
    """Print a result file.

    Example: headrace show results.json --format markdown

    Args:
        file: A file that `headrace run` saved, finished or not, or one of nvbench, Google Benchmark,
            pytest-benchmark, pyperf or hyperfine.
        format: How to print the results.
    """
    print_as(format, load(file))
    return 0
