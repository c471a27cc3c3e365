"""What changed between two runs besides the code.

Each trial times a fixed probe. If that slowed by 1.4×, the interval is extended by 1.4× for a case that kept
a core busy, and not at all for one that slept. The probe is ignored for memory, and between Python versions.
"""

from collections.abc import Iterator
from statistics import median

from headrace._results.run import Run

UNPROTECTED = (
    "Files recorded at different times are not protected against drift in the machine's speed; "
    "`headrace ab` runs both sides interleaved."
)
_NOTABLE = 1.03
_MOST = 1e6  # Only a damaged file has more, which would overflow an interval.
_FASTER_ONE_IN = 5


def probe_ratio(old: Run, new: Run) -> float | None:
    """New over old for the trials' fixed probe, or None if that shows no drift worth allowing for.

    The probe is Python code, so the versions must agree. Slow spells can tip a median either way, so a drift
    counts only as far as the faster probes show it too.
    """
    before, after = sorted(_probes(old)), sorted(_probes(new))
    if _python(old) != _python(new) or not before or not after:
        return None
    faster = after[len(after) // _FASTER_ONE_IN] / before[len(before) // _FASTER_ONE_IN]
    drift = median([median(after) / median(before), faster, 1.0])
    return None if 1 / _NOTABLE < drift < _NOTABLE else min(max(drift, 1 / _MOST), _MOST)


def circumstances(old: Run, new: Run, drift: float | None) -> Iterator[str]:
    """A sentence for each thing that could pass for a change in the code. `drift` is the probe's ratio."""
    if drift:
        yield (
            f"The machine drifted: a fixed probe took {drift:.2f}× as long in the new run. "
            "The intervals allow for that in the CPU's share of each time."
        )
    if old.machine and new.machine and _python(old) != _python(new):
        yield f"The interpreter changed from {_python(old)} to {_python(new)}."
    if old.request and new.request and old.request.quick != new.request.quick:
        yield "Only one of the two is a quick run, which times shorter windows."
    if old.cases and new.cases and _tool(old) != _tool(new):
        yield f"The old run is from {_tool(old)} and the new from {_tool(new)}, which measure differently."


def _probes(run: Run) -> list[float]:
    return [s for case in run.cases for trial in case.trials if (s := trial.probe_seconds) and s > 0]


def _python(run: Run) -> str | None:
    return run.machine.python if run.machine else None


def _tool(run: Run) -> str:
    return run.origin.tool if run.origin else "Headrace"
