"""Series over commits in each choice of `--format`."""

import json
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from headrace._report.formats import Format
from headrace._report.grid import draw, width_of
from headrace._report.history import tables
from headrace._report.markdown import escape, remark_list, table_lines
from headrace._report.remarks import Remark
from headrace._report.spreadsheet import csv_text
from headrace._report.terminal import paragraph, print_lines, remark_lines, stdout_console
from headrace._report.text import printable, settings_text
from headrace._results.history.timeline import Point, Step, Timeline

_STYLES = dict.fromkeys(tables.WORSE, "bold red") | dict.fromkeys(tables.BETTER, "green")
_MOST_COMMANDS = 10
_TO_BISECT = "To find the commit within a range, run this in the project's top folder:"
_CSV_FIELDS = [
    "commit",
    "date",
    "value",
    "low",
    "high",
    "steady",
    "trials",
    "machine",
    "python",
    "quick",
    "data",
]


def print_history(format: Format, shown: Sequence[Timeline], summary: str, remarks: list[Remark]) -> None:
    if format == "table":
        _print_tables(shown, summary, remarks, stdout_console())
    elif format == "markdown":
        sys.stdout.write(_markdown(shown, summary, remarks))
    else:
        sys.stdout.writelines(_json(shown) if format == "json" else [csv_text(_csv_lines(shown))])
        for remark in remarks:  # Data has no place for them.
            print(f"{remark.tag}: {printable(remark.text)}", file=sys.stderr)


def _print_tables(shown: Sequence[Timeline], summary: str, remarks: list[Remark], console: Console) -> None:
    lines: list[Text] = []
    for heading, own in tables.by_source(shown).items():
        rows = list(tables.rows_of(own))
        columns = tables.columns(rows)
        for spare in ("commits", "runs", "latest"):
            if width_of(columns, gap=1) > console.width:
                columns = [column for column in columns if column.title != spare]
        styles = [_STYLES.get(row.step.verdict, "") if row.step else "" for row in rows]
        lines += [*paragraph(Text(printable(heading), "bold cyan"), console), Text()]
        lines += [*draw(columns, styles, console.width), Text()]
    if commands := _commands(shown):
        lines += [*paragraph(Text(_TO_BISECT), console), *(Text(f"  {each}") for each in commands), Text()]
    lines += remark_lines(remarks, console)
    print_lines([*lines, *paragraph(Text(summary, "bold"), console)], console)


def _markdown(shown: Sequence[Timeline], summary: str, remarks: list[Remark]) -> str:
    """The summary comes first, since a reviewer may read no further."""
    blocks = [f"**{summary}**"]
    for heading, own in tables.by_source(shown).items():
        blocks += [
            f"### {escape(heading)}",
            "\n".join(table_lines(tables.columns(list(tables.rows_of(own))))),
        ]
    if commands := _commands(shown):
        blocks += [_TO_BISECT, "\n".join(f"    {each}" for each in commands)]  # No text can end such a block.
    return "\n\n".join(filter(None, [*blocks, remark_list(remarks)])) + "\n"


def _commands(shown: Sequence[Timeline]) -> list[str]:
    found = (tables.bisect_command(timeline, step) for timeline in shown for step in reversed(timeline.steps))
    commands = list(dict.fromkeys(map(printable, filter(None, found))))
    more = len(commands) - _MOST_COMMANDS
    return commands[:_MOST_COMMANDS] + ([f"# --format json has {more:,} more."] if more > 0 else [])


def _json(shown: Sequence[Timeline]) -> Iterator[str]:
    """A line for each series, so that the whole is never in memory."""
    yield "["
    for place, timeline in enumerate(shown):
        yield ("," if place else "") + "\n  " + json.dumps(_series(timeline))
    yield "\n]\n"


def _series(timeline: Timeline) -> dict[str, Any]:
    series, measure = timeline.history.series, timeline.history.measure
    return {
        "benchmark": series.benchmark.name,
        "params": series.params,
        "measurement": series.measurement,
        "unit": measure and measure.unit,
        "project": series.benchmark.project and series.benchmark.project.name,
        "file": series.benchmark.file,
        "branch": timeline.branch,
        "steps": [_step(timeline, step) for step in timeline.steps],
        "left_out": {reason: len(runs) for reason, runs in timeline.left_out.items()},
        "points": list(map(_point, timeline.points)),
    }


def _point(point: Point) -> dict[str, Any]:
    commit, figure = point.commit, point.figure
    date = (commit and commit.date) or point.observations[0].started
    return {
        "commit": commit and commit.id,
        "dirty": commit and commit.dirty,
        "date": date and date.isoformat(),
        "value": figure.value,
        "low": figure.low,
        "high": figure.high,
        "steady": point.steady,
        "trials": figure.trials,
        "runs": [each.source.name for each in point.observations],
        **point.setup._asdict(),
    }


def _step(timeline: Timeline, step: Step) -> dict[str, Any]:
    return {
        "commit": step.point.commit_id,
        "ratio": step.ratio,
        "verdict": step.verdict,
        "old": step.old,
        "new": step.new,
        "after": step.good.commit_id,
        "until": step.bad.commit_id,
        "exact": step.is_exact,
        "bisect": tables.bisect_command(timeline, step),
        **step.point.setup._asdict(),
    }


def _csv_lines(shown: Sequence[Timeline]) -> Iterator[list[Any]]:
    """A line for each point. One that starts a new level has the step's `ratio`."""
    yield ["benchmark", "params", "measurement", "unit", *_CSV_FIELDS, "ratio"]
    for timeline in shown:
        series, measure = timeline.history.series, timeline.history.measure
        names = [series.benchmark.name, settings_text(series.params), series.measurement]
        ratios = {id(step.point): step.ratio for step in timeline.steps}
        for point in timeline.points:
            yield [
                *names,
                measure and measure.unit,
                *map(_point(point).get, _CSV_FIELDS),
                ratios.get(id(point)),
            ]
