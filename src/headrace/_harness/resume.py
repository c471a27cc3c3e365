"""Taking up an interrupted run, and refusing to mix in trials that do not belong with it."""

from pathlib import Path

from headrace._harness.machine import difference
from headrace._results.errors import InputError
from headrace._results.file import load, runs_folder
from headrace._results.run import Run

_REMEDY = "leave out --resume to start afresh"
_CHANGED = "The benchmark's file changed before the run was resumed, so its trials may be of different code."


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


def carry_over(earlier: Run, run: Run) -> Run:
    """The newly planned `run`, with the trials and notes of `earlier`."""
    if not (earlier.request and earlier.machine and run.request and run.machine):
        raise InputError(f"--resume: the file does not say how it was run; {_REMEDY}")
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
            if before.source != record.source and run.trials_left and _CHANGED not in record.notes:
                record.notes.append(_CHANGED)
    return run
