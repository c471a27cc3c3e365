"""Commands that time themselves, and write their cases to a result file.

One execution serves a trial of every case in the file. The first trial to need it runs the command and
leaves each case's figures in the run's scratch folder. No case takes its figures twice: a case that comes
back for more has the command run again.
"""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import headrace as hr
from headrace._suites.command.job import CommandError, Job

OWN_FILE = "{results}"

Reported = dict[str, Any]
"""One of `hr.read_cases`."""

_CLOCK_TICK_SECONDS = 0.02  # A file's times advance in ticks.
_WHOLE = "execution.json"


def execute_once(
    job: Job, progress: Callable[[], None] = lambda: None, scratch: Path | None = None
) -> dict[str, Reported]:
    """Runs the command, and returns the cases that it wrote, by name. Raises CommandError."""
    with tempfile.TemporaryDirectory(prefix="headrace-", dir=scratch) as folder:
        is_ours = job.results in (OWN_FILE, "stdout")
        path = Path(folder, "results.json") if is_ours else Path(job.results or "")
        shown = {OWN_FILE: OWN_FILE, "stdout": "its output"}.get(job.results or "", str(path))
        job = replace(
            job,
            values=job.values | {"results": str(path)},
            stdout=str(path) if job.results == "stdout" else job.stdout,
        )
        with job.set_up():
            for _ in range(job.warmup + 1):
                progress()
                job.run_untimed("--prepare", job.prepare)
                if before := _version(path):
                    time.sleep(_CLOCK_TICK_SECONDS)
                progress()
                job.run()
            if _version(path) in (None, before):
                raise CommandError(f"it did not write {shown}; name the file that it writes with --results")
            try:
                cases = hr.read_cases(path)
            except ValueError as error:
                raise CommandError(str(error).replace(str(path), shown)) from None
    if not cases:
        raise CommandError(f"there is no case in {shown}")
    return {_label(case): case for case in cases}


def listing_of(names: Iterable[str]) -> str:
    """A digest of which cases a file has."""
    return _digest(sorted(names))


def report_case(state: hr.State, job: Job, name: str, listing: str) -> None:
    """`listing` is that of the execution which found the cases."""
    folder = Path(state.prepared, _digest(asdict(job)))
    figures, taken = folder / _digest(name), folder / f"{_digest(name)}.taken"
    if taken.exists() or not (folder / _WHOLE).exists():
        _execute_into(folder, job, state)
    taken.touch()
    whole = json.loads((folder / _WHOLE).read_bytes())
    if "reason" in whole:
        state.fail(whole["reason"], whole["detail"])
    if not figures.exists():
        state.fail("the command's first execution reported this case, but a later one did not")
    if whole["listing"] != listing:
        state.note("the command's executions reported different cases; only those of the first are shown")
    _report(state, json.loads(figures.read_bytes()))


def _execute_into(folder: Path, job: Job, state: hr.State) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    # If this trial is ended, the other cases fail with it, and do not each wait for the same time-out.
    whole = {"reason": "the command's execution for another case did not end", "detail": ""}
    (folder / _WHOLE).write_text(json.dumps(whole))
    try:
        cases = execute_once(job, state.progress, folder)
    except CommandError as error:
        whole = {"reason": error.reason, "detail": error.detail}
    else:
        for name, case in cases.items():
            (folder / _digest(name)).write_text(json.dumps(case))
        whole = {"listing": listing_of(cases)}
    (folder / _WHOLE).write_text(json.dumps(whole))


def _report(state: hr.State, case: Reported) -> None:
    if case["status"] == "skipped":
        state.skip(case["reason"])
    if case["status"] != "ok":
        state.fail(case["reason"])
    if not case["samples"]:
        state.skip("the file gives no time for it")
    state.record(case["samples"], name=case["measurement"])
    state.usage()  # Memory and CPU time are known only for all cases together.
    for name, metric in case["metrics"].items():
        is_ours = name in ("peak_memory", "cpu_seconds", "cpu_cores")
        state.metric(f"reported_{name}" if is_ours else name, metric["value"], metric["unit"])


def _version(path: Path) -> tuple[int, ...] | None:
    """Changes whenever the file is written. None if there is no such file."""
    if not path.is_file():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _label(case: Reported) -> str:
    axes = " ".join(f"{name}={value}" for name, value in case["params"].items())
    return f"{case['benchmark']} [{axes}]" if axes else str(case["benchmark"])


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
