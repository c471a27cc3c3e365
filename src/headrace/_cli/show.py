"""`headrace show`."""

from pathlib import Path

from headrace._report.formats import Format, print_as
from headrace._results.file import load


def show(file: Path, /, *, format: Format = "table") -> int:
    """Print a result file, with a table for each workload.

    The first column is the rank: 2= is a tie, and – is not ranked.
    The speed-up is over the slowest ranked row, and ±3% is the longer side of an interval.
    Memory is the peak of the whole process tree, and CPU is the cores that it kept busy.
    The first line says "busy" if other programs used over a quarter of the cores when the run began.

    Example: headrace show results.json --format markdown

    Args:
        file: A file that `headrace run` saved, finished or not, or one of nvbench, Google Benchmark,
            pytest-benchmark, pyperf or hyperfine.
        format: How to print the results.
    """
    print_as(format, load(file))
    return 0
