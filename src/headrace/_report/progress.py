"""The progress bar. It is drawn between trials only, so it takes nothing from a timed window."""

import os
from contextlib import suppress
from typing import TextIO

from rich.cells import set_cell_size

from headrace._harness.executor import TrialSpec
from headrace._harness.schedule import Progress
from headrace._report.text import printable, settings_text
from headrace._report.units import duration
from headrace._results.case import Case

_BAR = 20
_CLEAR_LINE = "\r\x1b[K"


class CaseNames:
    """Names a trial by what tells its case from the others."""

    def __init__(self, cases: list[Case]) -> None:
        self._several = len({case.benchmark for case in cases}) > 1
        first: dict[tuple[str, str], object] = {}
        self._varying = {
            (case.benchmark, name)
            for case in cases
            for name, value in case.params.items()
            if first.setdefault((case.benchmark, name), value) != value
        }

    def __call__(self, spec: TrialSpec) -> str:
        benchmark = spec.target.name or ""
        varying = {n: v for n, v in spec.shown.items() if (benchmark, n) in self._varying}
        if varying and not self._several:
            return settings_text(varying)
        return f"{benchmark} {settings_text(varying)}".strip()


class ProgressBar:
    """One line that redraws itself on a terminal; elsewhere, a plain line for each finished trial."""

    def __init__(self, cases: list[Case], stream: TextIO, *, verbose: bool = False) -> None:
        self._stream = stream
        self._verbose = verbose
        self._live = stream.isatty() and os.environ.get("TERM") != "dumb" and not verbose
        self._name = CaseNames(cases)
        self._last_text = ""

    def __call__(self, progress: Progress) -> None:
        spec, trial = progress.spec, progress.trial
        if spec is None:
            if progress.text != self._last_text:
                self._show(progress.text)
            self._last_text = progress.text
            return
        digits = len(str(progress.total))
        count = f"{progress.done:>{digits}}/{progress.total}"
        left = "" if progress.seconds_left is None else f"{duration(progress.seconds_left)} left"
        if self._live:
            if trial and trial.status not in ("ok", "skipped"):  # Worth knowing now, in a run of hours.
                self._write(
                    _CLEAR_LINE + printable(f"{trial.status}: {self._name(spec)}: {trial.reason}") + "\n"
                )
            filled = _BAR * progress.done // max(1, progress.total)
            bar = "━" * filled + "╌" * (_BAR - filled)
            self._show(
                "  ".join(filter(None, (bar, count, left, f"round {spec.round + 1}", self._name(spec))))
            )
        elif trial:
            self._show(f"[{count}] {self._name(spec)}: {trial.status}" + (f", {left}" if left else ""))
            if self._verbose and trial.detail:
                self._write("".join(f"    {printable(line)}\n" for line in trial.detail.splitlines()))

    def clear(self) -> None:
        """Erase the bar, so that other output starts on a clean line."""
        if self._live:
            self._write(_CLEAR_LINE)

    def _show(self, line: str) -> None:
        if self._live:
            width = os.get_terminal_size(self._stream.fileno()).columns or 80
            self._write(_CLEAR_LINE + set_cell_size(printable(line), width - 1).rstrip())
        else:
            self._write(printable(line) + "\n")

    def _write(self, text: str) -> None:
        with suppress(OSError):  # A closed stderr is no reason to lose a run.
            self._stream.write(text)
            self._stream.flush()
