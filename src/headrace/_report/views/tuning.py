"""The view of what `tune` chose for one workload."""

from headrace._report.columns import Column
from headrace._report.remarks import Remark
from headrace._report.text import settings_text
from headrace._report.tuning import facts, workload_of
from headrace._report.views import figures, parts
from headrace._report.views.parts import Json
from headrace._report.views.readings import speed
from headrace._report.views.tables import table, table_section
from headrace._results.run import Run
from headrace._results.tuning import TUNED_NOTE, Choice

_IN_THE_TABLE = ("Python", "speed", "gain", "ran with", "search")


def choice_view(run: Run, choice: Choice) -> Json:
    lines = list(facts(choice, None))
    rows = [("best" if label == "Python" else label, text) for label, text in lines if label in _IN_THE_TABLE]
    columns = [Column("", "", [row[place] for row in rows], left=True) for place in range(2)]
    remarks = [Remark(label, text) for label, text in lines if label not in _IN_THE_TABLE]
    remarks += [Remark("note", n) for n in run.benchmarks[choice.benchmark].notes if n != TUNED_NOTE]
    sections = [
        table_section("choice", "", [table(columns, [{} for _ in rows])]) if rows else None,
        parts.charts([_against_the_default(choice)]),
        parts.notes(remarks),
    ]
    return parts.view("tuning", f"Tuning of {choice.benchmark}", sections, settings=workload_of(run, choice))


def _against_the_default(choice: Choice) -> Json | None:
    best, default = choice.best, choice.default
    if not best:
        return None
    cases = [("best", best, figures.ACCENT)]
    if default and default.knobs != best.knobs:
        cases.append(("default", default, figures.NEUTRAL))
    by_rate = best.timings()[0].unit != "calls/s"
    bars = [
        figures.Bar(f"{role}: {settings_text(case.knobs)}", speed(case.timings()[0], as_rate=by_rate), color)
        for role, case, color in cases
    ]
    about = "Higher is better." if by_rate else "Lower is better."
    return figures.chart("Throughput" if by_rate else "Time", about, figures.bars(bars), width="whole")
