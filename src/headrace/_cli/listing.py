"""`headrace list`, which also gives the part of `--help` that depends on a target."""

from collections.abc import Iterable

from headrace._cli.run import OPTIONS
from headrace._harness.plan import describe
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._harness.target_lookup import parse_target
from headrace._report.catalogue import print_benchmark
from headrace._report.terminal import stdout_console
from headrace._report.text import printable
from headrace._suites import SUITES


def list_benchmarks(target: str | None = None, /) -> int:
    """Show benchmarks with their axes and presets, and which contenders are installed.

    Example: headrace list loader

    Args:
        target: A suite or FILE.py[::name]. Default: every suite.
    """
    print_targets([target] if target else SUITES, "run")
    return 0


def print_targets(labels: Iterable[str], command: str) -> None:
    """`command` is the one that the benchmarks' examples use."""
    console, options = stdout_console(), WorkerOptions(DEFAULT_TIMEOUT)
    targets = [parse_target(label, SUITES) for label in labels]
    found = ((target.label, benchmark) for target in targets for benchmark in describe(target, options))
    for index, (label, benchmark) in enumerate(found):
        if index:
            print()
        print_benchmark(benchmark, console, OPTIONS)
        if benchmark.example:
            print(f"\n  Example: headrace {command} {label} {printable(benchmark.example)}")
