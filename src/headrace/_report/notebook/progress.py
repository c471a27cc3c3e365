"""A progress bar under a running cell. It changes between trials only, and goes when the run ends."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape

from headrace._harness.schedule import Listener, Progress
from headrace._report.progress import CaseNames
from headrace._report.text import printable
from headrace._report.units import duration
from headrace._results.case import Case

_NOTHING = {"text/plain": "", "text/html": ""}  # nbconvert warns of an output that has no form at all.


@contextmanager
def cell_progress(cases: list[Case]) -> Iterator[Listener]:
    """Gives a listener, which shows nothing outside a Jupyter kernel."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        yield lambda _: None
        return
    handle, name = ipython.display.display(_NOTHING, raw=True, display_id=True), CaseNames(cases)

    def show(progress: Progress) -> None:
        if not progress.trial:  # The next trial's start follows at once.
            handle.update(_bar(progress, name), raw=True)

    try:
        yield show
    finally:
        handle.update(_NOTHING, raw=True)


def _bar(progress: Progress, name: CaseNames) -> dict[str, str]:
    words = [progress.text]
    if progress.spec:
        left = "" if progress.seconds_left is None else f"{duration(progress.seconds_left)} left"
        words = [f"{progress.done}/{progress.total}", left, name(progress.spec)]
    text = printable(" · ".join(filter(None, words)))
    # Always with a value: a bar without one is animated, which takes CPU time from the trial.
    bar = f'<progress value="{progress.done}" max="{max(1, progress.total)}"></progress>'
    return {"text/plain": text, "text/html": f'<div class="mathjax_ignore">{bar} {escape(text)}</div>'}
