"""The options that `compare` and `ab` share."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Annotated

from cyclopts import Parameter

from headrace._report.comparison.formats import print_comparison
from headrace._report.formats import Format
from headrace._report.text import flag_of, printable
from headrace._results.comparison.criteria import Criteria, parse_criteria
from headrace._results.comparison.result import Comparison

TRIPPED = 1
UNDECIDED = 3


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class CompareOptions:
    """A command takes these flags by having a keyword parameter of this type.

    Args:
        threshold: The smallest change that matters, for all benchmarks or for some, as in 'io_*=30%'.
            May be repeated, and the last that matches holds. Default: 5%.
        fail_if_slower: Exit with 1 if a case is slower or newly fails, or if nothing could be compared.
            Exit with 3 if a slowdown cannot be ruled out, as when a case looks much slower or is missing.
        allow_undecided: With --fail-if-slower, exit with 0 in place of 3.
        metric: Compare this measurement or metric, such as memory, instead of the times.
            The start of a name is enough. NAME:higher or NAME:lower also says which is better.
        benchmark: Only benchmarks with this name or pattern. May be repeated.
        verdict: Show only rows that are faster, slower, same or inconclusive. The gate still sees all.
        ignore_devices: Compare runs from different CPUs or GPUs.
        format: How to print the results.
    """

    threshold: Annotated[list[str] | None, Parameter(metavar="[NAME=]P%")] = None
    fail_if_slower: bool = False
    allow_undecided: bool = False
    metric: Annotated[str | None, Parameter(metavar="NAME")] = None
    benchmark: Annotated[list[str] | None, Parameter(metavar="NAME")] = None
    verdict: Annotated[list[str] | None, Parameter(metavar="V,V…")] = None
    ignore_devices: bool = False
    format: Format = "table"

    def criteria(self, axes: Iterable[str] = ()) -> Criteria:
        """`axes` are filters, each NAME=VALUES."""
        return parse_criteria(
            thresholds=self.threshold or (),
            benchmarks=self.benchmark or (),
            axes=axes,
            verdicts=self.verdict or (),
            metric=self.metric,
            ignore_devices=self.ignore_devices,
            allow_undecided=self.allow_undecided,
        )

    def report(self, comparison: Comparison, *, needs_a_row: bool = True) -> int:
        """Print the comparison, and return the exit status."""
        print_comparison(self.format, comparison)
        if not self.fail_if_slower or comparison.passed:
            return 0
        if comparison.regressed:
            return TRIPPED
        if needs_a_row and not any(comparison.counts.values()):
            _complain("no case has a figure on both sides to compare")
            return TRIPPED
        if self.allow_undecided or not comparison.undecided:
            return 0
        _complain(f"cannot decide. {' '.join(comparison.undecided)} --allow-undecided lets this pass.")
        return UNDECIDED


def _complain(message: str) -> None:
    print(f"headrace: --fail-if-slower: {printable(message)}", file=sys.stderr)


COMPARE_FLAGS = {flag_of(field.name) for field in fields(CompareOptions)}
