"""What a figure depends on besides the code. A step is only sought among runs that agree in all of it."""

from collections import defaultdict
from typing import NamedTuple

from headrace._results.comparison.hardware import differences, machine_name
from headrace._results.data import changed_data
from headrace._results.history.extract import RunExtract
from headrace._results.run import Run


class Setup(NamedTuple):
    machine: str
    """A name for its kind of machine, which no other kind in the history has."""
    python: str | None
    """Such as "3.12"."""
    quick: bool
    data: int
    """Counts the versions of the data from 1, in the order of their first runs."""

    def label(self, others: "list[Setup]") -> str:
        """Only what tells it from the others."""
        words = [self.machine, f"Python {self.python or 'unknown'}", "quick" if self.quick else "full"]
        words.append(f"data {self.data}")
        return ", ".join(word for n, word in enumerate(words) if any(o[n] != self[n] for o in others))


class Setups:
    """Names machines and numbers data in the order in which it is asked."""

    def __init__(self) -> None:
        self._machines: dict[str, Run] = {}
        self._of_runs: dict[RunExtract, Setup] = {}
        self._first_with_data: dict[str, list[Run]] = defaultdict(list)
        self._versions: dict[tuple[object, ...], int] = {}

    def of(self, source: RunExtract, benchmark: str) -> Setup:
        run = source.run
        if not (setup := self._of_runs.get(source)):
            quick = bool(run.request and run.request.quick)
            setup = self._of_runs[source] = Setup(self._machine(run), _python(run), quick, 1)
        record = run.benchmarks.get(benchmark)
        if not (record and any(record.inputs.values())):
            return setup  # A run that recorded no digests counts as having read the first version.
        key = (benchmark, run.project, *record.inputs.items())
        if key not in self._versions:
            self._versions[key] = self._version(run, benchmark)
        return setup._replace(data=self._versions[key])

    def _machine(self, run: Run) -> str:
        """Two kinds that would have one name are numbered."""
        own = machine_name(run)
        for name, other in self._machines.items():
            # The names are compared too, since a file that states no hardware differs from none.
            if machine_name(other) == own and not differences(run, other):
                return name
        name = f"{own} ({len(self._machines) + 1})" if own in self._machines else own
        self._machines[name] = run
        return name

    def _version(self, run: Run, benchmark: str) -> int:
        first_runs = self._first_with_data[benchmark]
        for number, other in enumerate(first_runs, 1):
            if not changed_data(other, run, benchmark):
                return number
        first_runs.append(run)
        return len(first_runs)


def _python(run: Run) -> str | None:
    version = run.machine.python if run.machine else run.origin and run.origin.python
    return ".".join(version.split(".")[:2]) if version else None
