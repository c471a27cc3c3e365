"""What the terminal, Markdown and the dashboard all say of series over commits."""

import math
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from headrace._report.columns import Column
from headrace._report.remarks import Remark
from headrace._report.text import counted, flag_of, settings_text
from headrace._report.units import number, quantity
from headrace._results.history.timeline import Point, Reason, Step, Timeline
from headrace._results.project import within_project

WORSE, BETTER = ("slower", "worse"), ("faster", "better")

_BLOCKS = "▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 20
_LEAST_SPAN = math.log(1.3)  # So that a steady series looks flat.
_COMMIT = re.compile(r"[0-9a-f]{4,64}")
_REASONS: dict[Reason, str] = {
    "ab": "from ab",
    "no_figure": "without a comparable figure for some case",
    "no_commit": "without a commit",
    "modified": "of modified trees",
    "other_branch": "of other branches",
}


@dataclass(frozen=True)
class Row:
    """A line of a series, with its newest step. Each earlier step has a row of its own, without `points`."""

    timeline: Timeline
    name: str
    points: Sequence[Point]
    step: Step | None


def by_source(timelines: Sequence[Timeline]) -> dict[str, list[Timeline]]:
    """Under headings that name the project, the file and the branch."""
    groups: dict[str, list[Timeline]] = defaultdict(list)
    for timeline in timelines:
        groups[source_text(timeline)].append(timeline)
    return groups


def source_text(timeline: Timeline) -> str:
    own, origin = timeline.history.series.benchmark, timeline.history.observations[-1].source.run.origin
    place = "/".join(filter(None, [own.project.name if own.project else None, own.file]))
    order = "by date" if timeline.by_date else timeline.branch and f"along {timeline.branch}"
    return ", ".join(filter(None, [place, origin.tool if origin else None, order]))


def case_text(timeline: Timeline) -> str:
    series, origin = timeline.history.series, timeline.history.observations[-1].source.run.origin
    params = {
        name: within_project(value, series.benchmark.project) if isinstance(value, str) else value
        for name, value in series.params.items()
        if value is not None and not (origin and series.benchmark.name.endswith("]"))  # The name has them.
    }
    measurement = "" if series.measurement == "time" else f"({series.measurement})"
    return " ".join(filter(None, [series.benchmark.name, settings_text(params), measurement]))


def rows_of(timelines: Sequence[Timeline]) -> Iterator[Row]:
    for timeline in timelines:
        lines = timeline.lines
        for setup, points in lines.items():
            name = case_text(timeline) + (f" [{setup.label(list(lines))}]" if len(lines) > 1 else "")
            steps = [step for step in reversed(timeline.steps) if step.point.setup == setup]
            yield Row(timeline, name, points, steps[0] if steps else None)
            yield from (Row(timeline, "", (), step) for step in steps[1:])


def columns(rows: Sequence[Row]) -> list[Column]:
    by_date = all(row.timeline.by_date for row in rows)
    found = [
        Column("case", "", [row.name for row in rows], left=True),
        Column(
            "runs" if by_date else "commits", "", [f"{len(r.points):,}" if r.points else "" for r in rows]
        ),
        Column("trend", "", [sparkline([point.steady for point in row.points]) for row in rows], left=True),
        Column(
            "latest",
            "",
            [figure_text(r.timeline, r.points[-1].figure.value) if r.points else "" for r in rows],
        ),
    ]
    if any(row.step for row in rows):
        found += [
            Column("step", "", [size_text(row.step) if row.step else "" for row in rows], left=True),
            Column("at", "", [place_text(row.step) if row.step else "" for row in rows], left=True),
        ]
    return found


def sparkline(values: Sequence[float]) -> str:
    """A block for each value, or for the median of several. Heights are logarithmic where they can be."""
    width = min(len(values), _SPARK_WIDTH)
    if not width:
        return ""
    heights = [
        median(values[n * len(values) // width : (n + 1) * len(values) // width]) for n in range(width)
    ]
    least_span = 1e-300
    if min(heights) > 0:
        heights, least_span = [math.log(height) for height in heights], _LEAST_SPAN
    low, span = min(heights), max(max(heights) - min(heights), least_span)
    return "".join(_BLOCKS[round((height - low) / span * (len(_BLOCKS) - 1))] for height in heights)


def figure_text(timeline: Timeline, value: float) -> str:
    measure = timeline.history.measure
    return quantity(value, measure.unit if measure else "")


def size_text(step: Step) -> str:
    return f"{number(step.ratio)}× ({step.verdict})"


def place_text(step: Step) -> str:
    """The commit, or as git writes it the range in which the change lies."""
    return (
        step.point.commit_id[:7] if step.is_exact else f"{step.good.commit_id[:7]}..{step.bad.commit_id[:7]}"
    )


def bisect_command(timeline: Timeline, step: Step) -> str | None:
    """For a change for the worse that may lie in several commits. It is run in the project's top folder."""
    good, bad = step.good.commit_id, step.bad.commit_id
    if step.is_exact or step.verdict not in WORSE or not all(map(_COMMIT.fullmatch, (good, bad))):
        return None
    run, series = step.point.observations[-1].source.run, timeline.history.series
    words = ["headrace", "bisect", run.file if run.file and not run.origin else "TARGET"]
    words += ["--good", good[:12], "--bad", bad[:12]]
    if run.origin:
        return shlex.join(words)
    if request := run.request:
        words += ["--preset", request.preset] if request.preset else []
        for name, texts in request.axes.items():
            # An axis that is named like an option was set with --axis, and must be again.
            is_reserved = re.search(f"--axis[ =]'?{re.escape(name)}=", run.command or "")
            for text in texts:
                flag = ["--axis", name] if is_reserved else [flag_of(name)]
                flag[-1] += "" if text is None else f"={within_project(text, run.project)}"
                words += flag
    words += ["--benchmark", series.benchmark.name]
    if series.measurement != "time":
        is_gain = step.verdict == "worse" and step.ratio < 1
        words += ["--metric", series.measurement + (":higher" if is_gain else "")]
    return shlex.join(words)


def remarks(timelines: Sequence[Timeline]) -> Iterator[Remark]:
    """What was not searched for steps, and why."""
    left_out: dict[Reason, set[object]] = defaultdict(set)
    for timeline in timelines:
        for reason, runs in timeline.left_out.items():
            left_out[reason].update(runs)
    if parts := [f"{counted(len(left_out[r]), 'run')} {text}" for r, text in _REASONS.items() if left_out[r]]:
        yield Remark("note", f"Left out: {', '.join(parts)}.")
    if any(timeline.by_date and timeline.points for timeline in timelines):
        yield Remark("note", "Series by date have no run of a clean commit on the branch, and so no steps.")
    if any(len(timeline.lines) > 1 for timeline in timelines):
        yield Remark(
            "note", "Runs on another machine, Python or data, and quick runs, have lines of their own."
        )
    if count := sum(timeline.machine_steps for timeline in timelines):
        yield Remark(
            "note", f"Put down to the machine, whose fixed probe moved too: {counted(count, 'step')}."
        )


def summary(timelines: Sequence[Timeline]) -> str:
    """Such as "3 steps in 2 of 40 series: 2 slower, 1 faster."."""
    verdicts = Counter(step.verdict for timeline in timelines for step in timeline.steps)
    if not verdicts:
        return f"No step in {len(timelines):,} series."
    stepped = f"{sum(bool(timeline.steps) for timeline in timelines):,} of {len(timelines):,} series"
    kinds = ", ".join(f"{count:,} {verdict}" for verdict, count in sorted(verdicts.items(), reverse=True))
    return f"{counted(verdicts.total(), 'step')} in {stepped}: {kinds}."
