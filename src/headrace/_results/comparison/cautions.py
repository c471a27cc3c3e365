"""Facts about two runs that could pass for a change in the code. Each is a sentence for the reader."""

from collections.abc import Iterator

from headrace._results.comparison.criteria import first_few
from headrace._results.comparison.hardware import differences
from headrace._results.comparison.matching import Matching
from headrace._results.data import changed_data
from headrace._results.run import Run
from headrace._results.series import BenchmarkId, is_earlier

_MOST_SOURCES_NAMED = 3


def cautions(matching: Matching) -> Iterator[str]:
    """What the reader must know before trusting any ratio, however the runs were recorded."""
    old, new = matching.old, matching.new
    if differing := differences(old, new):
        yield f"The devices differ: {'; '.join(differing)}."
    compared = dict.fromkeys(pair.benchmark for pair in matching.pairs)
    if sources := [source for benchmark in compared for source in changed_data(old, new, benchmark)]:
        yield (
            f"The runs read different data: {first_few(sources, _MOST_SOURCES_NAMED)}. "
            "A ratio may come from that, and not from the code."
        )


def recording_cautions(matching: Matching) -> Iterator[str]:
    """Warns where two runs that were recorded apart may have been picked wrongly."""
    old, new = matching.old, matching.new
    if not matching.pairs:
        return
    before, after = BenchmarkId.of(old, ""), BenchmarkId.of(new, "")
    if before.path and after.path and not before.shares_file_with(after):
        yield (
            f"The old run is of {before.path} and the new of {after.path}, which are not known to be "
            "the same file. Their cases are matched by name."
        )
    if is_earlier(new.started, old.started) and not _commits_are_in_order(old, new):
        yield "The old run was recorded after the new one. If they are swapped, every ratio is inverted."


def _commits_are_in_order(old: Run, new: Run) -> bool:
    """Whether git shows that the old run is the baseline.

    A baseline is often recorded last, from an earlier commit or with the change put aside.
    """
    if not (old.commit and new.commit):
        return False
    if old.commit.id == new.commit.id:
        return bool(new.commit.dirty and not old.commit.dirty)
    return is_earlier(old.commit.date, new.commit.date)
