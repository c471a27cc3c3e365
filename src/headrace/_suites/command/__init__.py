"""The command suite: shell commands raced against each other, or judged by the files that they write."""

from collections.abc import Iterator
from typing import Any

import headrace as hr
from headrace._suites.command.form import FORM
from headrace._suites.command.job import Job
from headrace._suites.command.page import PAGE


def _text(help: str, default: str | None = None) -> Any:
    return hr.knob(default, help=help, verbatim=True, if_none="")


def _count(help: str, default: int | None = None, minimum: int = 1) -> Any:
    return hr.workload(default, help=help, minimum=minimum, if_none="")


@hr.benchmark(
    page=PAGE, form=FORM, example="--cmd 'seq {n} | sort' --cmd 'seq {n} | sort -n' --param n=1000,9000"
)
def command(
    state: hr.State,
    cmd: str = hr.knob(help="A command to time. Repeat it to race several.", verbatim=True, own_code=True),
    name: str | None = _text("What results call a command. Give it once for each."),
    param: str | None = _text("NAME=VALUE,VALUE…: run with each value in place of {NAME}."),
    scan: str | None = _text("NAME=FIRST..LAST or NAME=FIRST..LAST:STEP: likewise, for a range of numbers."),
    race: str | None = hr.knob(
        None, help="Parameters whose values are ranked against each other.", if_none=""
    ),
    prepare: str | None = _text("A command to run before each run, untimed. One for all, or one for each."),
    setup: str | None = _text("A command to run before each trial's runs. One for all, or one for each."),
    cleanup: str | None = _text("A command to run after each trial's runs. One for all, or one for each."),
    warmup: int = _count("Untimed runs at the start of each trial.", 0, minimum=0),
    runs: int | None = _count("Timed runs in each trial. By default as many as fill half a second."),
    min_runs: int | None = _count("The fewest timed runs in a trial."),
    max_runs: int | None = _count("The most timed runs in a trial."),
    shell: str = _text("Such as bash or 'bash --norc', or none to start commands directly.", "default"),
    stdin: str | None = _text("A file for commands to read. By default their input is empty."),
    stdout: str = _text("Where output goes: null, pipe, inherit (--verbose shows it) or a file.", "null"),
    ignore_failure: bool = hr.workload(False, help="Time a command whatever its exit status."),
    ok_status: int | None = _count("Exit statuses besides 0 that are no failure."),
    results: str | None = _text(
        "The Google Benchmark or nvbench file that commands write, or stdout. Its cases are timed instead."
    ),
    **found: Any,
) -> None:
    """Race shell commands."""
    job = Job(**found["job"])
    if job.results:
        from headrace._suites.command.reported import report_case

        hr.user_environment()  # So that its secrets are masked in what another trial's execution said.
        if "failure" in found:
            state.fail(*found["failure"])
        report_case(state, job, found["case"], found["listing"])
    else:
        from headrace._suites.command.timing import time_runs

        time_runs(state, job)


@command.cases
def _cases(flags: dict[str, list[Any]], preview: bool) -> Iterator[hr.Case]:
    from headrace._suites.command.planning import cases  # Trials do not pay for its imports.

    return cases(flags, preview)


@command.process
def _process(results: str | None) -> hr.Process:
    """A trial that only picks up its share of another's execution should cost next to nothing."""
    return hr.Process(preload=["headrace._suites.command.reported"] if results else [])


@command.prepare
def _scratch(run: hr.Preparation) -> str:
    # Naming the data keeps a program or an output that a flag names from being taken for it.
    run.depends_on("commands", version="")
    for job in (Job(**case["job"]) for case in run.cases):
        if job.stdin and not (job.setup or job.prepare):  # They may write it.
            run.depends_on(job.stdin)
    return str(run.scratch)
