"""Every series of many runs over its commits, the most important first."""

from collections.abc import Callable, Iterable, Sequence

from headrace._results.comparison.criteria import Criteria
from headrace._results.history.extract import RunExtract
from headrace._results.history.lineage import Lineage
from headrace._results.history.observations import by_file, histories_of_file
from headrace._results.history.timeline import Timeline, timeline_of
from headrace._results.run import Run


def all_timelines(
    runs: Iterable[RunExtract], lineage_of: Callable[[Sequence[Run]], Lineage], criteria: Criteria
) -> list[Timeline]:
    """`lineage_of` is asked once for each file's runs."""
    found = []
    for group in by_file(runs):
        lineage = lineage_of([each.run for each in group])
        found += [timeline_of(history, lineage, criteria) for history in histories_of_file(group)]
    return sorted(found, key=lambda timeline: timeline.importance, reverse=True)
