"""Taking up an interrupted run, and refusing to mix in trials that do not belong with it.

These must be as they were:

- the cases, the machine, Python and each installed package's version
- the benchmark's file and the modules beside it that it imports, apart from comments and layout; for a suite,
  Headrace's source
- the variables of `--env`, and inherited ones that choose code, devices or endpoints, such as `PYTHONPATH`
- the files and folders that the axes name, or what `Preparation.depends_on` names
"""

import os
import re
import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from headrace._harness.machine import difference, package_difference
from headrace._harness.plan import PlannedBenchmark
from headrace._harness.worker.inputs import PARTIAL, last_change
from headrace._results.errors import InputError
from headrace._results.file import load, runs_folder
from headrace._results.project import Commit
from headrace._results.run import NOT_RESUMABLE, BenchmarkRecord, Request, Run

_REMEDY = "start a new run"
_OTHER_CODE = f"--resume: the benchmark's code has changed since the run began; undo that, or {_REMEDY}"
_EDITED = "The benchmark's file changed before the run was resumed, but only in its comments or layout."
_UPDATED = "Headrace's source of this suite changed before the run was resumed."


def latest_unfinished(target: str) -> Path:
    """The newest run of a target in the runs folder that has trials left."""
    for path in sorted(runs_folder().glob("*.json"), key=lambda path: path.lstat().st_mtime, reverse=True):
        try:
            run = load(path)
        except InputError:
            continue
        if run.request and run.request.target == target and run.trials_left:
            return path
    raise InputError(f"--resume: {runs_folder()} has no unfinished run of {target}; name its file with -o")


def check_repeatable(saved: Request) -> None:
    """Refuse a saved request that is not enough to plan the run again."""
    if saved.is_of_cells:
        raise InputError(f"--resume: {NOT_RESUMABLE}")
    if saved.hidden:
        flags = " and ".join(f"--{name.replace('_', '-')}" for name in saved.hidden)
        raise InputError(
            f"--resume: the secret in {flags} was not saved; give the run's axes again on the command line"
        )


def working_folder(saved: Request | None) -> str | None:
    """Where trials start: in the folder of the run that is resumed if that still exists, or else here."""
    if saved and saved.folder and os.access(saved.folder, os.X_OK):
        return saved.folder
    try:
        return str(Path.cwd())
    except FileNotFoundError:
        return None


def commit_after_resuming(first: Commit | None, now: Commit | None) -> Commit | None:
    """The commit at which the run began. It is dirty unless the rest of the trials ran on that commit too."""
    if first is None or (now and now.id == first.id and not now.dirty):
        return first
    return first.model_copy(update={"dirty": True})


def carry_over(earlier: Run, run: Run, *, is_suite: bool) -> Run:
    """The newly planned `run`, with the trials and notes of `earlier`."""
    if not (earlier.request and earlier.machine and run.request and run.machine):
        raise InputError(f"--resume: the file does not say how it was run; {_REMEDY}")
    if earlier.request.is_of_cells:
        raise InputError(f"--resume: {NOT_RESUMABLE}")
    if earlier.request.tuning:
        raise InputError(f"--resume: the file is from tune, which cannot be resumed; {_REMEDY}")
    if earlier.request.quick != run.request.quick:
        raise InputError(f"--resume: only one of the saved run and this one is --quick; {_REMEDY}")
    if found := difference(run.machine, earlier.machine):
        raise InputError(f"--resume: this machine is unlike the run's, with {found}; {_REMEDY}")
    trials = {case.key: case.trials for case in earlier.cases}
    if differing := trials.keys() ^ {case.key for case in run.cases}:
        raise InputError(
            f"--resume: the saved run has other cases than this command ({len(differing)} differ); "
            f"give the same target and axes, or {_REMEDY}"
        )
    cases = []
    for case in run.cases:
        unblocked = case.model_copy(update={"trials": trials[case.key], "blocked": None})
        # A case with nothing left to run stays as it ended, even if its library has since been removed.
        blocked = case.blocked if unblocked.missing_rounds(run.request.rounds) else None
        cases.append(unblocked.model_copy(update={"blocked": blocked}))
    kept = {"started": earlier.started, "command": earlier.command, "machine": earlier.machine}
    run = run.model_copy(update=kept | {"cases": cases})
    for name, record in run.benchmarks.items():
        if before := earlier.benchmarks.get(name):
            record.notes.extend(before.notes)
            record.metrics.update(before.metrics)
            record.inputs.update(before.inputs)
            if before.source != record.source:
                if not is_suite and not (earlier.conditions and earlier.conditions.code):
                    raise InputError(_OTHER_CODE)  # Nothing tells whether it was only a comment.
                if (note := _UPDATED if is_suite else _EDITED) not in record.notes:
                    record.notes.append(note)
    return run


def check_conditions(earlier: Run, run: Run, given: Collection[str]) -> None:
    """Refuse other variables, code or packages. `given` are the names of this command's `--env`."""
    before, now = earlier.conditions, run.conditions
    assert now
    if before is None:
        if given or any(re.match("--env(=|$)", word) for word in (earlier.command or "").split()):
            raise InputError(f"--resume: the file does not say which --env its trials had; {_REMEDY}")
        if earlier.request and earlier.request.hidden:
            raise InputError(f"--resume: the file has no digest of its axes' secrets; {_REMEDY}")
        return
    if missing := [name for name in before.variables if name not in now.variables]:
        flags = " ".join(f"--env {shlex.quote(name)}=VALUE" for name in missing)
        raise InputError(f"--resume: the saved trials had other variables; add {flags}, or {_REMEDY}")
    if added := [name for name in now.variables if name not in before.variables]:
        raise InputError(f"--resume: the saved trials ran without {', '.join(added)}; do so, or {_REMEDY}")
    if before.digest != now.digest:
        hidden = [f"--{name.replace('_', '-')}" for name in run.request.hidden] if run.request else []
        names = " or ".join([*now.variables, *hidden]) or "an axis"
        raise InputError(f"--resume: the saved trials had another value of {names}; give that, or {_REMEDY}")
    if before.code != now.code:
        raise InputError(_OTHER_CODE)
    if found := package_difference(now.packages, before.packages):
        raise InputError(f"--resume: the packages differ from the run's, with {found}; {_REMEDY}")


def keep_inputs(earlier: Run, benchmark: PlannedBenchmark, record: BenchmarkRecord) -> None:
    """Refuse data that is not that of the earlier trials. `record` has what was found just now."""
    before = earlier.benchmarks.get(benchmark.name)
    cases = [case for case in earlier.cases if case.benchmark == benchmark.name and case.trials]
    if not before or not cases:
        return
    if source := changed_input(before.inputs, record.inputs):
        hint = ". If it is no input, name those that are with `depends_on` in a `prepare` hook"
        raise InputError(
            f"--resume: {source} has changed since the run began; restore it, or {_REMEDY}"
            + (hint if source in benchmark.paths else "")
        )
    # Where a digest is missing or covers only a part, the files' times have to vouch for them.
    unvouched = [source for source, digest in before.inputs.items() if digest.endswith(PARTIAL)]
    if record.inputs and not before.inputs and earlier.conditions is None:  # Its release kept no digests.
        if any("://" in str(case.params) for case in cases):
            raise InputError(f"--resume: the data at its URL may have changed since the run began; {_REMEDY}")
        unvouched = benchmark.paths
    began = earlier.started.timestamp() if earlier.started else 0
    folder = Path(working_folder(earlier.request) or "")
    for path in unvouched:
        if last_change(folder / path) > began:
            raise InputError(f"--resume: {path} may have changed since the run began; {_REMEDY}")
    record.inputs.update(before.inputs)  # A path that began empty is the trials' to write, now as then.


def changed_input(before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    """The first source of data that has another digest."""
    for source, digest in before.items():
        if digest and source in now and now[source] != digest:
            return source
    return None
