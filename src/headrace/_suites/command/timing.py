"""A trial that times a command's runs."""

import time
from collections.abc import Sequence

import headrace as hr
from headrace._suites.command.job import CommandError, Job
from headrace._suites.command.launcher import Execution
from headrace._suites.command.shell import Shell

_SECONDS, _QUICK_SECONDS = 0.5, 0.1
_FEWEST_EMPTY_SHELLS, _MOST_EMPTY_SHELLS = 9, 50
_SHORTEST = 1e-6  # What is left of a command that takes no longer than its shell.


def time_runs(state: hr.State, job: Job) -> None:
    state.fact("command", text=job.command, parameters=job.values)
    try:
        with job.set_up():
            runs, empty = _run(state, job)
    except CommandError as error:
        state.fail(error.reason, error.detail)
    shell = _median([each.seconds for each in empty])
    seconds = state.record(max(run.seconds - shell, _SHORTEST) for run in runs)
    # The kernel divides CPU time by sampling, so only a mean says much about a short command.
    user = max(0.0, _mean([run.user for run in runs]) - _mean([each.user for each in empty]))
    system = max(0.0, _mean([run.system for run in runs]) - _mean([each.system for each in empty]))
    state.metric("user_time", user, "s")
    state.metric("system_time", system, "s")
    state.usage(
        peak_memory=max(run.peak_memory for run in runs),
        cpu_seconds=sum(run.user + run.system for run in runs),
        seconds=sum(run.seconds for run in runs),
    )
    if empty:
        state.metric("shell_time", shell, "s", column=False)
    if seconds < shell:
        state.note("it takes less time than the shell that starts it; --shell none times it more exactly")
    for status, ending in sorted({run.status: run.ending for run in runs if run.status}.items()):
        state.caveat(hr.Note(f"it {ending}", kind="ignored_failure", status=status))


def _run(state: hr.State, job: Job) -> tuple[list[Execution], list[Execution]]:
    """The timed runs, and those of the empty shell.

    The shell's follow each other, as in hyperfine. One that follows a command that slept starts slowly.
    """
    for _ in range(job.warmup):
        _prepare_and_run(state, job)
    runs = list[Execution]()
    until = time.monotonic() + (_QUICK_SECONDS if state.quick else _SECONDS)
    while len(runs) < job.min_runs or (time.monotonic() < until and len(runs) != job.max_runs):
        runs.append(_prepare_and_run(state, job))
    if not Shell.named(job.shell).words:
        return runs, []
    count = min(max(len(runs), _FEWEST_EMPTY_SHELLS), _MOST_EMPTY_SHELLS)
    return runs, [job.run_empty_shell() for _ in range(count)]


def _prepare_and_run(state: hr.State, job: Job) -> Execution:
    state.progress()
    job.run_untimed("--prepare", job.prepare)
    state.progress()
    done = job.run()
    state.progress()
    return done


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values) if values else 0.0


def _median(values: Sequence[float]) -> float:
    return sorted(values)[len(values) // 2] if values else 0.0
