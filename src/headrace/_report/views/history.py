"""The view of one series over many runs."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC

from headrace._report.columns import Column
from headrace._report.history.tables import bisect_command, remarks
from headrace._report.text import counted
from headrace._report.units import number, quantity, span
from headrace._report.views import figures, lines, parts
from headrace._report.views.lines import Line, Point
from headrace._report.views.parts import TONES, Json
from headrace._report.views.readings import Reading
from headrace._report.views.tables import Paging, table, table_section
from headrace._report.views.timelines import chart_over_commits, step_cards
from headrace._results.history.observations import History, Measure, Observation
from headrace._results.history.timeline import Timeline

_MOST_POINTS = 1000  # Plotly takes seconds to draw more.

_Figure = tuple[Observation, Reading]


def history_view(timeline: Timeline, query: Mapping[str, str]) -> Json:
    """`query` may choose a `page` and `filter` the table. Its `measurement` is the caller's to follow."""
    history = timeline.history
    series, observations = history.series, history.observations
    comparable = [(each, reading) for each in history.comparable if (reading := _reading(each))]
    rows, place = Paging.of(query).cut(observations[::-1], _searched_text)
    if not timeline.by_date and history.measure:
        unit = history.measure.unit
        comparable = [(point.observations[-1], Reading(point.figure, unit)) for point in timeline.points]
        chart = chart_over_commits(timeline, _title(series.measurement, unit))
    else:
        chart = _chart(series.measurement, comparable) if comparable else {}
    commands = (bisect_command(timeline, step) for step in reversed(timeline.steps))
    sections = [
        _left_out(history),
        _other_data(history),
        parts.cards(
            "headlines", _cards(comparable, _when if timeline.by_date else _commit) if comparable else []
        ),
        parts.charts([chart]),
        step_cards(timeline),
        parts.notes(list(remarks([timeline]))),
        table_section("table", "Runs", [_table(rows, history)] if rows else [], place),
    ]
    names = {name: name for name in [*history.measurements, series.measurement]}
    choice = parts.choice("measurement", "Measurement", series.measurement, names)
    return parts.view(
        "history",
        f"{series.benchmark.name}: {series.measurement}",
        sections,
        facts=_facts(history),
        command=next(filter(None, commands), None),
        settings={name: value for name, value in series.params.items() if value is not None},
        choices=[choice] if len(names) > 1 else [],
        query={name: query[name] for name in ("measurement", "page", "filter") if name in query},
    )


def _facts(history: History) -> str:
    benchmark = history.series.benchmark
    machines = {each.setup.machine for each in history.observations}
    runs = f"{counted(len(history.observations), 'run')} on {counted(len(machines), 'kind')} of machine"
    project = benchmark.project.name if benchmark.project else None
    return " · ".join(filter(None, [project, benchmark.file, runs]))


def _left_out(history: History) -> Json | None:
    """Runs that went amiss are red in the table. These worked, so their absence needs saying."""
    worked = [each for each in history.observations if each.outcome.status == "ok"]
    lacking = sum(each.figure is None for each in worked)
    unlike = len(worked) - lacking - len(history.comparable)
    causes = []
    if lacking:
        causes.append(f"{counted(lacking, 'run')} without “{history.series.measurement}”")
    if unlike and history.measure:
        causes.append(f"{counted(unlike, 'run')} not in {_measure_text(history.measure)}, as the latest is")
    if not causes:
        return None
    return parts.banner("left-out", f"Listed below, but not charted: {' and '.join(causes)}.")


def _other_data(history: History) -> Json | None:
    if len({each.setup.data for each in history.comparable}) < 2:
        return None
    text = "The data changed between runs. Each version has its own line, and the cards are of the latest."
    return parts.banner("other-data", text)


def _cards(comparable: list[_Figure], when: Callable[[Observation], str]) -> list[Json]:
    """Only of the runs on the latest run's kind of machine, interpreter and data."""
    newest, latest = comparable[-1]
    alike = [(o, reading) for o, reading in comparable if o.setup == newest.setup]
    cards = [parts.card("Latest", latest.scale(latest.figure.value), latest.scale.unit, latest.interval())]
    if choose := {"Lower": min, "Higher": max}.get(_better(latest.unit) or ""):
        where, best = choose(alike, key=lambda pair: pair[1].figure.value)
        cards.append(parts.card("Best", best.scale(best.figure.value), best.scale.unit, when(where)))
    oldest, first = alike[0]
    if len(alike) == 1:
        cards.append(parts.card("Latest over first", detail="Needs a second run on this machine and data."))
    elif first.figure.value > 0 and latest.figure.value > 0:
        ratio = latest.figure.over(first.figure)
        detail = f"In {_kind(latest.unit)}, since {when(oldest)}"
        cards.append(parts.card("Latest over first", f"{number(ratio.value)}×", span(ratio), detail))
    return cards


def _chart(measurement: str, comparable: list[_Figure]) -> Json:
    shown = comparable[-_MOST_POINTS:]
    dates = [_date(each, "%Y-%m-%d %H:%M:%S") for each, _ in shown]
    is_dated = all(dates) and len(set(dates)) > 1
    data_varies = len({each.setup.data for each, _ in shown}) > 1
    points: dict[str, list[Point]] = {}
    for place, (each, reading) in enumerate(shown):
        line = f"{each.setup.machine}, data {each.setup.data}" if data_varies else each.setup.machine
        name = f"{each.source.name} at {each.commit.label}" if each.commit else each.source.name
        points.setdefault(line, []).append(Point(dates[place] if is_dated else place + 1, name, reading))
    found = [Line(name, figures.series_color(n), own) for n, (name, own) in enumerate(points.items())]
    if is_dated:
        xaxis = figures.axis(_zone([each for each, _ in shown]) or "date", type="date", showgrid=False)
    else:
        xaxis = lines.numeric_axis("run", found)

    unit = shown[0][1].unit
    about = []
    if better := _better(unit):
        about.append(f"{better} is better.")
    if len({each.setup.machine for each, _ in shown}) > 1:
        about.append("Each kind of machine has its own line.")
    if len(shown) < len(comparable):
        about.append(f"The newest {len(shown):,} of {len(comparable):,} runs. The cards and table have all.")
    title, figure = _title(measurement, unit), lines.lines(found, xaxis)
    return figures.chart(title, " ".join(about), figure, legend=lines.legend(found), width="whole")


def _title(measurement: str, unit: str) -> str:
    kind = _kind(unit)
    return kind.capitalize() + ("" if measurement in ("time", kind) else f": {measurement}")


def _table(rows: Sequence[Observation], history: History) -> Json:
    readings = [_reading(each) for each in rows]
    columns = [
        Column("run", "", [each.source.name for each in rows], left=True),
        Column("figure", "", [quantity(r.figure.value, r.unit) if r else "" for r in readings]),
        Column("", "", [reading.interval() if reading else "" for reading in readings], left=True),
        Column("date", _zone(rows), [_date(each) for each in rows], left=True),
    ]
    if any(each.commit for each in rows):
        columns.append(Column("commit", "", [o.commit.label if o.commit else "" for o in rows], left=True))
    if len({each.setup.data for each in history.observations}) > 1:
        columns.append(Column("data", "", [str(each.setup.data) for each in rows]))
    columns += [
        Column("status", "", [_status(each, history) for each in rows], left=True),
        Column("machine", "", [each.setup.machine for each in rows], left=True),
    ]
    return table(columns, [{"tone": TONES.get(each.outcome.status, "")} for each in rows])


def _status(observation: Observation, history: History) -> str:
    outcome = observation.outcome
    if outcome.status != "ok":
        return f"{outcome.status}: {outcome.reason}" if outcome.reason else outcome.status
    if observation.measure is None:
        return f"has no “{history.series.measurement}”"
    if observation.measure != history.measure:
        return f"not charted: in {_measure_text(observation.measure)}"
    return "ok"


def _searched_text(observation: Observation) -> str:
    commit = observation.commit.id if observation.commit else ""
    words = [
        observation.source.name,
        _date(observation),
        commit,
        observation.setup.machine,
        observation.outcome.status,
    ]
    return " ".join(words)


def _reading(observation: Observation) -> Reading | None:
    if observation.figure and observation.measure:
        return Reading(observation.figure, observation.measure.unit)
    return None


def _measure_text(measure: Measure) -> str:
    """Such as "seconds per call", "images/s" or "images/s, timed per batch"."""
    if measure.unit == "s":
        return f"seconds per {measure.per}" if measure.per else "seconds"
    if measure.per and not measure.unit.startswith(measure.per):
        return f"{measure.unit}, timed per {measure.per}"
    return measure.unit or "plain numbers"


def _kind(unit: str) -> str:
    if unit.endswith("/s"):
        return "throughput"
    return {"s": "time", "B": "memory"}.get(unit, "value")


def _better(unit: str) -> str | None:
    """Which way a figure improves. A plain number may count hits or misses."""
    return {"time": "Lower", "memory": "Lower", "throughput": "Higher"}.get(_kind(unit))


def _date(observation: Observation, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """In UTC. A time without a zone is given as it was written."""
    if not (started := observation.started):
        return ""
    return f"{started.astimezone(UTC) if started.tzinfo else started:{pattern}}"


def _zone(observations: Sequence[Observation]) -> str:
    return "UTC" if all(each.started.tzinfo for each in observations if each.started) else ""


def _commit(observation: Observation) -> str:
    return observation.commit.label if observation.commit else _when(observation)


def _when(observation: Observation) -> str:
    if not observation.started:
        return observation.source.name
    return f"{_date(observation)} {_zone([observation])}".strip()
