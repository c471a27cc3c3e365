"""`headrace history`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from headrace._cli.options import Printing
from headrace._harness.ancestry import Ancestry
from headrace._report.history import tables
from headrace._report.history.formats import print_history
from headrace._report.remarks import Remark
from headrace._results.comparison.criteria import parse_criteria
from headrace._results.errors import InputError
from headrace._results.file import runs_folder, without_collection
from headrace._results.history.folder import read_folder
from headrace._results.history.overview import all_timelines
from headrace._results.history.timeline import Timeline

_VERDICTS = ("faster", "slower", "same")


def history(
    *,
    runs: Annotated[Path | None, Parameter(metavar="FOLDER")] = None,
    branch: Annotated[str | None, Parameter(metavar="NAME")] = None,
    threshold: Annotated[list[str] | None, Parameter(metavar="[NAME=]P%")] = None,
    metric: Annotated[str | None, Parameter(metavar="NAME")] = None,
    benchmark: Annotated[list[str] | None, Parameter(metavar="NAME")] = None,
    axis: Annotated[list[str] | None, Parameter(metavar="NAME=VALUES")] = None,
    verdict: Annotated[list[str] | None, Parameter(metavar="V,V…")] = None,
    format: Printing = "table",
) -> int:
    """Show each case over commits, and the commits at which it got slower or faster.

    The files may be from Headrace or from any tool that compare reads.
    A history is no gate: it exits with 0 whatever it finds.

    A step lies in a range of commits where those between were not measured, or were too noisy.
    To fill a gap, run the benchmark at an old commit.
    Git gives the order of commits if a full clone is at hand, and otherwise the runs' records do.

    Runs of one commit make one point. Series without commits are shown by date, without steps. On a noisy
    machine, a bump of up to nine commits is put down to the machine. A new version of a dependency looks like
    a change in your code.

    Example: headrace history --runs .benchmarks --verdict slower

    Args:
        runs: The folder of .json and .json.gz files, with its subfolders. Default: the runs folder.
        branch: The branch to follow.
            Default: main or master if three of its commits were measured, or else the one with the most.
        threshold: The smallest step that matters, for all benchmarks or one. May be repeated. Default: 5%.
        metric: Follow this measurement or metric, such as memory, instead of the times.
            NAME:higher or NAME:lower also says which is better.
        benchmark: Only benchmarks with this name or pattern. May be repeated.
        axis: Only cases with one of these values. May be repeated.
        verdict: Show only series with a step that is faster or slower, or those that stayed the same.
    """
    criteria = parse_criteria(
        thresholds=threshold or (), benchmarks=benchmark or (), axes=axis or (), metric=metric
    )
    wanted = {word for text in verdict or () for word in text.split(",")}
    if unknown := wanted.difference(_VERDICTS):
        raise InputError(f"--verdict: got {min(unknown)!r}, expected {', '.join(_VERDICTS)}")
    folder = runs or runs_folder()
    with without_collection():
        read = read_folder(folder, criteria)
        timelines = all_timelines(read.runs, Ancestry(folder, branch).lineage, criteria)
        remarks = [*(Remark("skipped", error) for error in read.unreadable), *tables.remarks(timelines)]
        timelines = [timeline for timeline in timelines if timeline.points]
        if not timelines:
            raise InputError(
                f"{folder} holds no figure to follow; a history needs the files of `headrace run`"
            )
        if branch and all(timeline.by_date for timeline in timelines):
            raise InputError(
                f"--branch: no run is of a clean commit on {branch!r}; check the name, or fetch it"
            )
        shown = [timeline for timeline in timelines if not wanted or wanted & _verdicts(timeline)]
        print_history(format, shown, tables.summary(timelines), remarks)
    return 0


def _verdicts(timeline: Timeline) -> set[str]:
    return {"slower" if step.cost_ratio > 1 else "faster" for step in timeline.steps} or {"same"}
