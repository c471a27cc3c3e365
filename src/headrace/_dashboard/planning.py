"""What a form asks for: checking it, estimating its time, and the command that repeats it."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from headrace._dashboard.catalogue import ServedBenchmark
from headrace._dashboard.idle_wait import USUAL_PAUSE_SECONDS
from headrace._harness.backend import LocalBackend
from headrace._harness.process import WorkerOptions
from headrace._harness.sweep import Sweep, make_request
from headrace._report.text import flag_of
from headrace._results.errors import InputError

_MOST_ROUNDS = 1000
_MOST_SKIPPED_SHOWN = 200
_GUESSED_TRIAL_SECONDS = 2.0


class FormValues(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    benchmark: str
    axes: dict[str, list[str]] = {}
    preset: str | None = None
    rounds: int | None = Field(default=None, ge=1, le=_MOST_ROUNDS)
    quick: bool = False
    one_at_a_time: list[str] = []


class FieldError(InputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class PlannedRun:
    """A run that has been planned."""

    benchmark: ServedBenchmark
    sweep: Sweep
    command: str

    def to_json(self, trial_seconds: float | None) -> dict[str, Any]:
        """`trial_seconds` is what a trial took last time, for a benchmark that gives no estimate."""
        run, expected = self.sweep.run, self.sweep.expected_seconds
        skipped = [{"params": c.params, "reason": c.blocked.reason} for c in run.cases if c.blocked]
        seconds = expected or run.trials_left * (trial_seconds or _GUESSED_TRIAL_SECONDS)
        return {
            "cases": len(run.cases),
            "trials": run.trials_left,
            "seconds": seconds + run.trials_left * USUAL_PAUSE_SECONDS,
            "rough": expected is None,
            "command": self.command,
            "values": {
                axis: list(
                    dict.fromkeys(self.benchmark.texts(axis, (case.params[axis] for case in run.cases)))
                )
                for axis in self.benchmark.axes
                if all(axis in case.params for case in run.cases[:1])
            },
            "skipped_count": len(skipped),
            "skipped": skipped[:_MOST_SKIPPED_SHOWN],
        }


def plan_run(values: FormValues, benchmark: ServedBenchmark, options: Collection[str]) -> PlannedRun:
    """Raises FieldError. `options` are those of `headrace run`, which hide an axis of the same name."""
    flags = [(name, text) for name, texts in values.axes.items() for text in texts]
    try:
        request = make_request(
            benchmark.target,
            flags,
            preset=values.preset,
            rounds=values.rounds,
            quick=values.quick,
            timeout=None,
            earlier=None,
            one_at_a_time=values.one_at_a_time,
        )
        benchmark.check_code(request.axes)
        backend = LocalBackend(WorkerOptions(request.timeout))
        command = _command(values, benchmark, options)
        sweep = Sweep(benchmark.target, request, backend, command=command, own_rounds=values.rounds is None)
    except InputError as error:
        raise _at_its_field(str(error), benchmark) from None
    return PlannedRun(benchmark, sweep, command)


def _at_its_field(message: str, benchmark: ServedBenchmark) -> FieldError:
    """A message belongs to the flag that it starts with, else to the first axis that it names."""
    for flag in re.finditer(r"--([\w-]+)(: )?", message):
        leads = bool(flag[2]) and not flag.start()
        if (name := flag[1].replace("-", "_")) in benchmark.axes:
            return FieldError(f"axes.{name}", message[flag.end() :] if leads else message)
        if leads:
            break
    return FieldError("", message)


def _command(values: FormValues, benchmark: ServedBenchmark, options: Collection[str]) -> str:
    words = ["headrace", "run", benchmark.target.label]
    words += ["--preset", values.preset] if values.preset else []
    for name, texts in values.axes.items():
        axis, flag = benchmark.axes.get(name.replace("-", "_")), flag_of(name)
        for text in texts if not axis or axis.keeps_commas or not texts else [",".join(texts)]:
            if flag in options:
                words += ["--axis", f"{name}={text}"]
            else:
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    words += ["--one-at-a-time", ",".join(values.one_at_a_time)] if values.one_at_a_time else []
    words += ["--rounds", str(values.rounds)] if values.rounds else []
    return shlex.join(words + ["--quick"] * values.quick)
