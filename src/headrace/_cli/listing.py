"""`headrace list`."""

from headrace._cli.run import OPTIONS
from headrace._harness.plan import describe
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._harness.target import parse_target
from headrace._report.catalogue import print_benchmark
from headrace._report.terminal import stdout_console
from headrace._suites import SUITES


def list_benchmarks(target: str | None = None, /) -> int:
    """Show benchmarks with their axes and presets, and which contenders are installed.

    Example: headrace list loader

    Args:
        target: A suite or FILE.py[::name]. Default: every suite.
    """
    console, options = stdout_console(), WorkerOptions(DEFAULT_TIMEOUT)
    targets = [parse_target(label, SUITES) for label in ([target] if target else SUITES)]
    for index, benchmark in enumerate(found for each in targets for found in describe(each, options)):
        if index:
            print()
        print_benchmark(benchmark, console, OPTIONS)
    return 0
