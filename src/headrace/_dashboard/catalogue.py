"""The benchmarks of the suites and of the files that the server was started with. No other can be run."""

import threading
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from headrace._dashboard.served import ServedBenchmark
from headrace._harness.plan import describe, plan
from headrace._harness.process import WorkerOptions
from headrace._harness.sources import are_in, gather
from headrace._harness.sweep import DEFAULT_TIMEOUT
from headrace._harness.target import Target
from headrace._harness.target_lookup import parse_target
from headrace._results.errors import InputError
from headrace._results.run import Request
from headrace._suites import SUITES

_WORKER = WorkerOptions(DEFAULT_TIMEOUT)


class Catalogue:
    """The user's files come first, and are read again when they have been edited."""

    def __init__(
        self, files: Iterable[str], functions: Sequence[str] = (), allow_commands: bool = False
    ) -> None:
        """A file that cannot be read raises InputError. A suite that cannot is listed in `problems`.

        `functions` are the values of `headrace serve --mine`.
        """
        labels = dict.fromkeys([*files, *SUITES])
        self._modules = [_Module(parse_target(label, SUITES), functions, allow_commands) for label in labels]
        self._refreshing = threading.Lock()
        with ThreadPoolExecutor() as threads:
            list(threads.map(_Module.read, self._modules))
        self.problems: list[str] = []
        for module in self._modules:
            if module.error and module.target.folder:
                raise InputError(module.error)
            if module.error:
                self.problems.append(module.error)
        for function in functions:
            self._check_function(function)

    @property
    def benchmarks(self) -> dict[str, ServedBenchmark]:
        """By label, as of the last `refresh`."""
        return {each.target.label: each for module in self._modules for each in module.benchmarks}

    def refresh(self, outdated: ServedBenchmark | None = None) -> None:
        """Reads again each file that was edited or could not be read, and that of an `outdated` benchmark."""
        with self._refreshing:
            for module in self._modules:
                if module.may_have_changed() or outdated in module.benchmarks:
                    module.read()

    def named(self, label: str) -> ServedBenchmark:
        """Returns the benchmark as its file is now. Raises InputError if it is gone or cannot be read."""
        self.refresh()
        if not (benchmark := self.benchmarks.get(label)):
            raise InputError(f"{label}: no such benchmark here; name its file after `headrace serve`")
        if benchmark.error:
            raise InputError(benchmark.error)
        return benchmark

    def sample_files(self) -> dict[str, Path]:
        """Returns every benchmark's sample results, by the name that their copies get."""
        return {sample.name: sample.path for each in self.benchmarks.values() for sample in each.samples}

    def _check_function(self, function: str) -> None:
        """Raises InputError if no benchmark can call it, so that a mistake is reported at the start."""
        errors = []
        for benchmark in self.benchmarks.values():
            for axis in benchmark.description.axes:
                if not (axis.runs_code and function in benchmark.offered_to(axis)):
                    continue
                axes: dict[str, list[str | None]] = {axis.name: [*benchmark.texts(axis.name, [function])]}
                request = Request(target=benchmark.target.label, axes=axes, rounds=1, timeout=DEFAULT_TIMEOUT)
                try:
                    plan(benchmark.target, request, _WORKER)
                    return
                except InputError as error:
                    errors.append(error)
        if errors:
            raise errors[0]


class _Module:
    """A suite or a user's file, with the benchmarks that it held when it was last read."""

    def __init__(self, target: Target, functions: Sequence[str], allow_commands: bool) -> None:
        self.target = target
        self.benchmarks: list[ServedBenchmark] = []
        self.error: str | None = None
        self._functions, self._allow_commands = functions, allow_commands
        self._sources: dict[str, bytes] = {}

    def may_have_changed(self) -> bool:
        """An error counts, since its remedy may lie elsewhere, such as installing a package."""
        if self.target.folder is None:
            return False
        return bool(self.error) or not self._sources or not are_in(Path(self.target.folder), self._sources)

    def read(self) -> None:
        self._sources = {}
        with suppress(InputError):  # Too large to keep, or gone, which `describe` reports.
            self._sources = gather(self.target)
        try:
            descriptions = describe(self.target, _WORKER)
        except InputError as error:
            self.error = str(error)
            self.benchmarks = [replace(benchmark, error=self.error) for benchmark in self.benchmarks]
            return
        revision = hash(tuple(self._sources.values()))
        benchmarks = []
        for description in descriptions:
            target, name = self.target, description.name
            if len(descriptions) > 1:
                target = replace(target, label=f"{target.label}::{name}", name=name)
            benchmarks.append(
                ServedBenchmark(
                    target, description, self._functions, revision, may_run_commands=self._allow_commands
                )
            )
        self.benchmarks, self.error = benchmarks, None
