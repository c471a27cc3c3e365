"""From the flags to the cases: each command at each value of each parameter."""

import itertools
import math
import os
import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import headrace as hr
from headrace._suites.command.job import CommandError, Job
from headrace._suites.command.launcher import launcher
from headrace._suites.command.lookup import what_is_missing
from headrace._suites.command.parameters import Parameter, read_parameters
from headrace._suites.command.reported import OWN_FILE, execute_once, listing_of
from headrace._suites.command.shell import Shell, fill

Flags = dict[str, list[Any]]

_MOST_JOBS = 10_000
_RESERVED = ("state", "case", "job", "listing", "failure")
_FOR_EACH_COMMAND = ("name", "prepare", "setup", "cleanup", "results")
_SWEPT = ("shell", "stdin", "stdout")
_GOOGLE_BENCHMARK_FILE = re.compile(
    r"""--benchmark_out=(?:"([^"$`]+)"|'([^']+)'|([^\s"'$`;&|<>()]+)(?!\S*["'$]))"""
)


def cases(flags: Flags, preview: bool) -> Iterator[hr.Case]:
    """Raises ValueError for bad flags. A `preview` runs nothing, and so knows no result file's cases."""
    launcher()
    planned = list(_jobs(flags))  # Every mistake is found before any command runs.
    if preview:
        yield from (case for case, _ in planned)
        return
    checked = [(replace(case, problem=what_is_missing(job)), job) for case, job in planned]
    yield from (case for case, _ in checked if case.problem)  # They may end the run, which spares the rest.
    for case, job in checked:
        if not case.problem:
            yield from _reported_cases(case, job) if job.results else [case]


def _reported_cases(case: hr.Case, job: Job) -> Iterator[hr.Case]:
    """One execution finds them. If it fails, there is one case, whose trial says why."""
    try:
        names = list(execute_once(job))
    except CommandError as error:
        yield replace(case, details={**case.details, "failure": [error.reason, error.detail]})
        return
    details = {**case.details, "listing": listing_of(names)}
    for name in names:
        yield replace(case, workload={"case": name, **case.workload}, details=details)


def _jobs(flags: Flags) -> Iterator[tuple[hr.Case, Job]]:
    lists, scans, racing = ([text for text in flags[name] if text] for name in ("param", "scan", "race"))
    parameters = read_parameters(lists, scans, racing, [*flags, *_RESERVED])
    _check_used(parameters, flags)
    commands, common = _commands(flags), _common_settings(flags)
    sweeps = [flags[name] for name in _SWEPT] + [list(parameter.values) for parameter in parameters]
    if len(commands) * math.prod(map(len, sweeps)) > _MOST_JOBS:
        raise ValueError(f"the commands and parameters come to more than {_MOST_JOBS:,} cases; give fewer")
    for shell, stdin, stdout, *texts in itertools.product(*sweeps):
        values = {parameter.name: text for parameter, text in zip(parameters, texts, strict=True)}
        workload = {p.name: p.values[values[p.name]] for p in parameters if not p.races}
        raced = {p.name: p.values[values[p.name]] for p in parameters if p.races}
        for given in commands:
            results = given["results"] or _results_named_in(given["cmd"])
            job = Job(
                given["cmd"],
                values,
                shell,
                given["prepare"],
                given["setup"],
                given["cleanup"],
                stdin=stdin and _path(stdin, values),
                stdout=_path(stdout, values),
                results=results and _path(results, values),
                **common,
            )
            _check(job)
            knobs = {"cmd": given["name"] or given["cmd"], **raced}
            knobs |= {"prepare": job.prepare} if any(flags["prepare"]) and not given["name"] else {}
            knobs |= {"shell": shell} if flags["shell"] != ["default"] else {}
            knobs |= {"stdout": stdout} if flags["stdout"] != ["null"] else {}
            inputs = {"stdin": stdin} if stdin else {}
            details = {"job": asdict(job), "results": job.results}
            yield hr.Case(workload=workload | inputs, knobs=knobs, details=details), job


def _commands(flags: Flags) -> list[dict[str, Any]]:
    """Each command, with the flags that may be given once for each."""
    count, columns = len(flags["cmd"]), {"cmd": flags["cmd"]}
    if not all(command.strip() for command in flags["cmd"]):
        raise ValueError("--cmd: the command is empty")
    for name in _FOR_EACH_COMMAND:
        texts = flags[name]
        is_for_all = len(texts) == 1 and not (name == "name" and texts[0])
        if len(texts) != count and not is_for_all:
            how = "once for each" if name == "name" else "once for all, or once for each"
            raise ValueError(f"--{name}: got {len(texts)} for {count} --cmd; give it {how}")
        columns[name] = texts * count if is_for_all else texts
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _common_settings(flags: Flags) -> dict[str, Any]:
    for name in ("warmup", "runs", "min_runs", "max_runs", "ignore_failure"):
        if flags[name][1:]:
            raise ValueError(f"--{name.replace('_', '-')}: give it one value")
    [runs], [fewest], [most] = flags["runs"], flags["min_runs"], flags["max_runs"]
    if runs and (fewest or most):
        raise ValueError("--runs: it fixes the number, so leave out --min-runs and --max-runs")
    if fewest and most and fewest > most:
        raise ValueError(f"--min-runs: {fewest} is more than --max-runs {most}")
    return {
        "warmup": flags["warmup"][0],
        "min_runs": runs or fewest or 1,
        "max_runs": runs or most,
        "ignore_failure": flags["ignore_failure"][0],
        "ok_statuses": [status for status in flags["ok_status"] if status],
    }


def _check_used(parameters: list[Parameter], flags: Flags) -> None:
    texts = [text for name in ("cmd", *_FOR_EACH_COMMAND, "stdin", "stdout") for text in flags[name] if text]
    for name in (parameter.name for parameter in parameters):
        if all(fill(text, {name: ""}) == text for text in texts):
            raise ValueError(f"--cmd: no command has {{{name}}} in it; put it there, or drop that parameter")


def _check(job: Job) -> None:
    try:
        Shell.named(job.shell)
    except ValueError as error:
        raise ValueError(f"--shell: {error}") from None
    if job.results and (job.min_runs > 1 or job.max_runs):
        raise ValueError("--runs: a command that writes its results runs once a round; give --rounds instead")
    commands = {
        "--cmd": job.command,
        "--prepare": job.prepare,
        "--setup": job.setup,
        "--cleanup": job.cleanup,
    }
    for flag, command in commands.items():
        try:
            if command and any("\0" in word for word in job.arguments(command)):
                raise ValueError("a command cannot hold a NUL character")
        except ValueError as error:
            raise ValueError(f"{flag}: {error}") from None


def _results_named_in(command: str) -> str | None:
    """Where the command itself says that its results go."""
    if fill(command, {"results": ""}) != command:
        return OWN_FILE
    if found := _GOOGLE_BENCHMARK_FILE.search(command):
        return found[1] or found[2] or found[3]
    return "stdout" if "--benchmark_format=json" in command else None


def _path(text: str, values: dict[str, str]) -> str:
    return fill(os.path.expanduser(text), values)  # noqa: PTH111 (never raises)
