"""Plans the run that a form asks for: its cases, its time, and the command that repeats it."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from headrace._dashboard.idle_wait import USUAL_PAUSE_SECONDS
from headrace._dashboard.served import ServedBenchmark
from headrace._harness.backend import LocalBackend
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import Sweep, make_request
from headrace._report.text import flag_of, value_text
from headrace._results.case import Case
from headrace._results.errors import InputError
from headrace._suites import axis_name

_MOST_ROUNDS = 1000
_MOST_REASONS = 8
_GUESSED_TRIAL_SECONDS = 2.0


class FormValues(BaseModel):
    """The body of a request to plan or start a run."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    benchmark: str
    axes: dict[str, list[str]] = {}
    preset: str | None = None
    rounds: int | None = Field(default=None, ge=1, le=_MOST_ROUNDS)
    quick: bool = False
    one_at_a_time: list[str] = []


class FieldError(InputError):
    """Bad input that belongs to one field of a request, such as "axes.n", or with "" to all of it."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class PlannedRun:
    benchmark: ServedBenchmark
    sweep: Sweep
    command: str

    @property
    def is_outdated(self) -> bool:
        """Whether the plan has other benchmarks or axes than the form, as when they come from a data file."""
        run, name = self.sweep.run, self.benchmark.description.name
        same_axes = all(case.params.keys() == set(self._recorded_axes) for case in run.cases[:1])
        return list(run.benchmarks) != [name] or not (same_axes or self.benchmark.description.lists_cases)

    @property
    def _recorded_axes(self) -> list[str]:
        if self.benchmark.description.lists_cases:  # Their values need not be those of the flags.
            return []
        return list(self.benchmark.axes)

    def check_runnable(self) -> None:
        """Raises InputError if the run would have no trial."""
        if not self.sweep.run.trials_left:
            reasons = "; ".join(list(self._skipped_by_reason())[:_MOST_REASONS])
            raise InputError(f"nothing can run: {reasons or 'no combination of these values applies'}")

    def to_json(self, trial_seconds: float | None) -> dict[str, Any]:
        """`trial_seconds` is what a trial took last time, for a benchmark that gives no estimate."""
        run, expected = self.sweep.run, self.sweep.expected_seconds
        seconds = expected or run.trials_left * (trial_seconds or _GUESSED_TRIAL_SECONDS)
        params = [case.params for case in run.cases]
        values = {}
        for axis in self._recorded_axes if params else ():
            values[axis] = list(dict.fromkeys(self.benchmark.texts(axis, (each[axis] for each in params))))
        skipped = self._skipped_by_reason()
        return {
            "cases": len(run.cases),
            "trials": run.trials_left,
            "seconds": seconds + run.trials_left * USUAL_PAUSE_SECONDS,
            "rough": expected is None,
            "command": self.command,
            "values": values,
            "merged": [axis for axis, texts in values.items() if self._is_merged(axis, texts, params)],
            "skipped_count": sum(map(len, skipped.values())),
            "skipped": [
                {"reason": reason, "cases": len(cases), "contenders": self._contenders(cases)}
                for reason, cases in list(skipped.items())[:_MOST_REASONS]
            ],
        }

    def _skipped_by_reason(self) -> dict[str, list[Case]]:
        skipped = defaultdict(list)
        for case in self.sweep.run.cases:
            if case.blocked:
                skipped[str(case.blocked.reason)].append(case)
        return skipped

    def _contenders(self, cases: list[Case]) -> list[str]:
        """Names the cases by the axes that the benchmark's `requires` hooks take."""
        axes = dict.fromkeys(axis for each in self.benchmark.description.contenders for axis in each.params)
        names = (" ".join(value_text(case.params[axis]) for axis in axes) for case in cases)
        return list(dict.fromkeys(filter(None, names)))

    def _is_merged(self, axis: str, texts: list[str], params: list[dict[str, Any]]) -> bool:
        """Whether its values follow from other axes, so that giving them as a list would make more cases."""
        preset = self.benchmark.description.presets.get(self.sweep.request.preset or "", {})
        listed = self.benchmark.texts(axis, preset.get(axis, self.benchmark.axes[axis].defaults))
        if len(texts) < 2 or texts == listed or axis in self.sweep.request.axes:
            return False
        combinations_of_the_rest = {repr(each | {axis: None}) for each in params}
        return len(combinations_of_the_rest) * len(texts) > len(params)


def plan_run(values: FormValues, benchmark: ServedBenchmark, options: Collection[str]) -> PlannedRun:
    """Raises FieldError. `options` are those of `headrace run`, which hide an axis of the same name."""
    target = benchmark.target
    flags = [(axis_name(target.label, name), text) for name, texts in values.axes.items() for text in texts]
    try:
        request = make_request(
            target,
            flags,
            preset=values.preset,
            rounds=values.rounds,
            quick=values.quick,
            timeout=None,
            earlier=None,
            one_at_a_time=values.one_at_a_time,
        )
        benchmark.check_code(request.axes)
        backend = LocalBackend(WorkerOptions(request.timeout, purpose="preview"))
        command = _command(values, benchmark, options)
        sweep = Sweep(target, request, backend, command=command, own_rounds=values.rounds is None)
    except InputError as error:
        raise _field_error(str(error), benchmark) from None
    return PlannedRun(benchmark, sweep, command)


def _field_error(message: str, benchmark: ServedBenchmark) -> FieldError:
    """Gives a message to the flag that it starts with, else to the first axis that it names."""
    if leading := re.match(r"--([\w-]+): ", message):
        axis = leading[1].replace("-", "_")
        if axis in benchmark.axes:
            return FieldError(f"axes.{axis}", message[leading.end() :])
        return FieldError("", message)
    for flag in re.findall(r"--([\w-]+)", message):
        if (axis := flag.replace("-", "_")) in benchmark.axes:
            return FieldError(f"axes.{axis}", message)
    return FieldError("", message)


def _command(values: FormValues, benchmark: ServedBenchmark, options: Collection[str]) -> str:
    words = ["headrace", "run", benchmark.target.label]
    if values.preset:
        words += ["--preset", values.preset]
    for name, texts in values.axes.items():
        axis = benchmark.axes.get(name.replace("-", "_"))
        shares_a_flag = axis and texts and not axis.keeps_commas
        for text in [",".join(texts)] if shares_a_flag else texts:
            words += _flag_words(name, text, options)
    if values.one_at_a_time:
        words += ["--one-at-a-time", ",".join(values.one_at_a_time)]
    if values.rounds:
        words += ["--rounds", str(values.rounds)]
    if values.quick:
        words.append("--quick")
    return shlex.join(words)


def _flag_words(axis: str, text: str, options: Collection[str]) -> list[str]:
    flag = flag_of(axis)
    if flag in options:
        return ["--axis", f"{axis}={text}"]
    if text.startswith("-"):  # As a word of its own, it would be taken for an option.
        return [f"{flag}={text}"]
    return [flag, text]
