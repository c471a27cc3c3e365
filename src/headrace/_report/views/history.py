"""The view of one case over many runs."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

from headrace._report.columns import Column
from headrace._report.text import counted
from headrace._report.units import number, span
from headrace._report.views import figures, lines, parts
from headrace._report.views.lines import Line, Point
from headrace._report.views.parts import TONES, Json
from headrace._report.views.readings import Reading, direction, speed
from headrace._report.views.tables import case_token, table, table_section
from headrace._results.case import Case
from headrace._results.comparison.hardware import differences
from headrace._results.errors import InputError
from headrace._results.run import Run


@dataclass(frozen=True)
class _Sighting:
    """The case in one run."""

    name: str
    when: datetime | None
    machine: str
    case: Case
    reading: Reading | None

    @property
    def date(self) -> str:
        return f"{self.when:%Y-%m-%d %H:%M}" if self.when else ""


def history_view(runs: Iterable[tuple[str, Run]], case: str) -> Json:
    """`runs` come with their names, and `case` is that of a row in another view."""
    seen = sorted(_sightings(runs, case), key=lambda s: (s.when is not None, s.when and s.when.timestamp()))
    if not seen:
        raise InputError("no run has this case; it may have been deleted")
    timed = [(s, s.reading) for s in seen if s.reading and s.case.outcome.status == "ok"]
    timed = [(s, reading) for s, reading in timed if reading.unit == timed[-1][1].unit]
    machines = counted(len({sighting.machine for sighting in seen}), "kind")
    sections = [
        parts.cards("headlines", _cards(timed) if timed else []),
        parts.charts([_chart(timed) if timed else None]),
        table_section("table", "Runs", [_table(seen[::-1])]),
    ]
    latest = seen[-1].case
    return parts.view(
        "history",
        latest.benchmark,
        sections,
        facts=f"{counted(len(seen), 'run')} on {machines} of machine",
        settings={name: value for name, value in latest.params.items() if value is not None},
    )


def _sightings(runs: Iterable[tuple[str, Run]], token: str) -> Iterable[_Sighting]:
    machines: dict[str, Run] = {}
    for name, run in runs:
        if not (case := next((case for case in run.cases if case_token(case) == token), None)):
            continue
        alike = (known for known, other in machines.items() if _alike(run, other))
        if not (machine := next(alike, None)):
            machine = _machine(run)
            machine += f" ({len(machines) + 1})" * (machine in machines)
            machines[machine] = run.model_copy(update={"cases": []})
        when = run.started.astimezone(UTC) if run.started and run.started.tzinfo else run.started
        timings = case.timings()
        yield _Sighting(name, when, machine, case, speed(timings[0]) if timings else None)


def _alike(run: Run, other: Run) -> bool:
    """A file that names no hardware differs from none, but is not known to be like any."""
    return _machine(run) == _machine(other) and not differences(run, other)


def _machine(run: Run) -> str:
    if machine := run.machine:
        return f"{machine.cpu}, {counted(machine.cores, 'core')}"
    hardware = run.origin.hardware if run.origin else {}
    return ", ".join(v for fact, v in hardware.items() if fact.endswith(("cpu", "name"))) or "unknown machine"


def _cards(timed: list[tuple[_Sighting, Reading]]) -> list[Json]:
    """All on the latest run's kind of machine."""
    own = [(s, reading) for s, reading in timed if s.machine == timed[-1][0].machine]
    latest = own[-1][1]
    sign = 1 if latest.unit == "s" else -1
    where, best = min(own, key=lambda pair: sign * pair[1].figure.value)
    change = parts.card("Latest over first", detail="Needs a second run on this kind of machine.")
    if len(own) > 1:
        ratio = latest.figure.over(own[0][1].figure)
        what = "time" if latest.unit == "s" else "throughput"
        since = own[0][0].date or own[0][0].name
        change = parts.card(
            "Latest over first", f"{number(ratio.value)}×", span(ratio), f"In {what}, since {since}"
        )
    return [
        parts.card("Latest", latest.scale(latest.figure.value), latest.scale.unit, latest.interval()),
        parts.card("Best", best.scale(best.figure.value), best.scale.unit, where.date or where.name),
        change,
    ]


def _chart(timed: list[tuple[_Sighting, Reading]]) -> Json:
    dated = all(sighting.when for sighting, _ in timed) and len({s.when for s, _ in timed}) > 1
    points: dict[str, list[Point]] = {}
    for place, (sighting, reading) in enumerate(timed, 1):
        x = f"{sighting.when:%Y-%m-%d %H:%M:%S}" if dated else place
        points.setdefault(sighting.machine, []).append(Point(x, sighting.name, reading))
    found = [Line(name, figures.series_color(n), own) for n, (name, own) in enumerate(points.items())]
    xaxis = figures.axis("UTC", type="date", showgrid=False) if dated else lines.numeric_axis("run", found)
    unit = timed[0][1].unit
    about = direction(unit) + " Each kind of machine has its own line." * (len(found) > 1)
    title = "Time per call" if unit == "s" else "Throughput"
    return figures.chart(title, about, lines.lines(found, xaxis), legend=lines.legend(found), width="whole")


def _table(seen: list[_Sighting]) -> Json:
    readings = [sighting.reading for sighting in seen]
    outcomes = [sighting.case.outcome for sighting in seen]
    columns = [
        Column("run", "", [sighting.name for sighting in seen], left=True),
        Column("date", "UTC", [sighting.date for sighting in seen], left=True),
        Column("machine", "", [sighting.machine for sighting in seen], left=True),
        Column("figure", "", [f"{r.scale(r.figure.value)} {r.scale.unit}" if r else "" for r in readings]),
        Column("", "", [reading.interval() if reading else "" for reading in readings], left=True),
        Column("status", "", [": ".join(filter(None, [o.status, o.reason])) for o in outcomes], left=True),
    ]
    return table(columns, [{"tone": TONES.get(outcome.status, "")} for outcome in outcomes])
