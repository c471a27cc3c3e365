"""What changed between two runs besides the code."""

from collections.abc import Iterator
from statistics import median

from headrace._results.run import Run

UNPROTECTED = (
    "Files recorded at different times are not protected against drift in the machine's speed; "
    "`headrace ab` runs both sides interleaved."
)
_NOTABLE = 1.03


def probe_ratio(old: Run, new: Run) -> float | None:
    """New over old for the trials' fixed probe. It is Python code, so the versions must agree."""
    if _python(old) != _python(new):
        return None
    before, after = _probes(old), _probes(new)
    return median(after) / median(before) if before and after else None


def circumstances(old: Run, new: Run, drift: float | None) -> Iterator[str]:
    """A sentence for each thing that could pass for a change in the code. `drift` is the probe's ratio."""
    if drift and not 1 / _NOTABLE < drift < _NOTABLE:
        yield (
            f"The machine drifted: a fixed probe took {drift:.2f}× as long in the new run. "
            "A change in that direction counts only beyond this."
        )
    if old.machine and new.machine and _python(old) != _python(new):
        yield f"The interpreter changed from {_python(old)} to {_python(new)}."
    if old.request and new.request and old.request.quick != new.request.quick:
        yield "Only one of the runs used --quick, which times shorter windows."
    if old.cases and new.cases and _tool(old) != _tool(new):
        yield f"The old run is from {_tool(old)} and the new from {_tool(new)}, which measure differently."
    for name, run in (("old", old), ("new", new)):
        if run.trials_left:
            yield f"The {name} run is unfinished; complete it with --resume."


def _probes(run: Run) -> list[float]:
    return [s for case in run.cases for trial in case.trials if (s := trial.probe_seconds) and s > 0]


def _python(run: Run) -> str | None:
    return run.machine.python if run.machine else None


def _tool(run: Run) -> str:
    return run.origin.tool if run.origin else "Headrace"
