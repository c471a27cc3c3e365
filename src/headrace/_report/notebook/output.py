"""A result as a cell's output: HTML with its own styles, and plain text for a terminal."""

import functools
import io
import re
import shutil
from collections.abc import Callable, Iterator

from rich.console import Console

from headrace._harness.diagnosis.advice import Diagnosis
from headrace._report.comparison.formats import print_tables
from headrace._report.html import STATIC
from headrace._report.notebook.markup import Content, Markup, element
from headrace._report.notebook.sections import view_html
from headrace._report.terminal import print_run
from headrace._report.text import counted, printable, settings_text
from headrace._report.tuning import print_winners
from headrace._report.views import comparison_view, run_view
from headrace._report.views.diagnosis import diagnosis_view
from headrace._report.views.tuning import choice_view
from headrace._results.comparison.result import Comparison
from headrace._results.run import Run
from headrace._results.tuning import Tuning

Result = Run | Comparison | Tuning | Diagnosis

_MOST_WORKLOADS = 12
_MOST_TRACEBACKS = 5
_TEXT_WIDTH = 110
# No element has the id. It gives every rule the weight to win against the notebook's own.
_SCOPE = ":is(.headrace, #headrace)"


def to_html(result: Result) -> str:
    # Without the last two classes, text between dollar signs would be set as mathematics.
    return element("div.headrace.mathjax_ignore.tex2jax_ignore", element("style", _styles()), _body(result))


def to_text(result: Result) -> str:
    text, width = io.StringIO(), shutil.get_terminal_size((_TEXT_WIDTH, 0)).columns
    console = Console(file=text, width=width, color_system=None, force_jupyter=False, force_terminal=False)
    match result:
        case Run():
            print_run(result, console)
        case Comparison():
            print_tables(result, console)
        case Tuning():
            print_winners(result.run, result._choices, None, console)
        case Diagnosis():
            return repr(result)
    return text.getvalue().rstrip()


FORMS: dict[str, Callable[[Result], str]] = {"text/html": to_html, "text/plain": to_text}


def _body(result: Result) -> Content:
    match result:
        case Run():
            return [_workloads(result), _tracebacks(result)]
        case Comparison():
            return view_html(comparison_view(result, {}))
        case Tuning():
            choices = result._choices[:_MOST_WORKLOADS]
            winners = [view_html(choice_view(result.run, choice)) for choice in choices]
            return [winners, _folded("All trials", _workloads(result.run)), _tracebacks(result.run)]
        case Diagnosis():
            return view_html(diagnosis_view(result))


def _workloads(run: Run) -> Iterator[Markup]:
    """The view of each workload, of which only the first is unfolded."""
    first = run_view(run, {})
    if not first["choices"]:
        yield view_html(first)
        return
    options = first["choices"][0]["options"]
    for place, option in enumerate(options[:_MOST_WORKLOADS]):
        view = run_view(run, {"workload": option["value"]}) if place else first
        yield _folded(option["label"], view_html(view), is_open=place == 0)
    if more := len(options[_MOST_WORKLOADS:]):
        yield element(
            "p.muted", f"{counted(more, 'more workload')}: see rows(), or the report of the saved run."
        )


def _tracebacks(run: Run) -> Iterator[Markup]:
    """Each distinct one, under the first case that had it."""
    found: dict[str, str] = {}
    for case in run.cases:
        for trial in case.trials:
            if trial.detail:
                found.setdefault(trial.detail, f"{case.benchmark} {settings_text(case.params)}")
    for place, (detail, name) in enumerate(list(found.items())[:_MOST_TRACEBACKS]):
        text = "\n".join(map(printable, detail.splitlines()))
        yield _folded(f"Traceback of {printable(name)}", element("pre", text), is_open=place == 0)


def _folded(summary: str, content: Content, *, is_open: bool = False) -> Markup:
    return element("details", element("summary", summary), content, open="" if is_open else None)


@functools.cache
def _styles() -> Markup:
    """The report's style sheets, nested in one rule so that they reach nothing outside the output."""
    sheets = "".join((STATIC / name).read_text("utf-8") for name in ("theme.css", "view.css", "notebook.css"))
    sheets = re.sub(r"/\*.*?\*/", "", sheets, flags=re.DOTALL)
    sheets = re.sub(r"^.*\[data-printing\].*$", "", sheets, flags=re.MULTILINE)
    sheets = re.sub(r"^(:root|body)\b", "&", sheets, flags=re.MULTILINE)
    reset = ":where(:not(svg, svg *)) { all: revert; }"
    return Markup(f"{_SCOPE} {{ {reset} {' '.join(sheets.split())} }}")
