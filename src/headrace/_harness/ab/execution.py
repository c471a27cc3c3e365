"""A whole `ab` run, once both sides are planned: prepare, add pairs, and conclude."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from headrace._harness.ab.pairs import SideCase, run_pairs
from headrace._harness.ab.planning import blaming
from headrace._harness.ab.result_files import ResultFiles
from headrace._harness.ab.side import SideSpec
from headrace._harness.backend import LocalBackend
from headrace._harness.saving import Saver
from headrace._harness.schedule import Listener, Progress
from headrace._harness.sweep import Sweep
from headrace._results.case import Case
from headrace._results.comparison.comparing import conclude, line_up
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.pair import Judgement, Pair, Ruling
from headrace._results.comparison.result import Comparison
from headrace._results.errors import InputError
from headrace._results.run import Run
from headrace._results.sequential import MOST_PAIRS, RISK, SequentialJudge, fewest_pairs
from headrace._results.trial import Outcome

_LEFT_OUT = Outcome(status="skipped", reason="left out by --benchmark")


def execute_ab(
    sides: Sequence[SideSpec],
    sweeps: Sequence[Sweep],
    files: ResultFiles,
    criteria: Criteria,
    most_pairs: int,
    listener: Listener,
    gaps: Sequence[str] = (),
) -> Comparison:
    """Prepare both sides, run pairs of trials until each case has a verdict, and compare.

    `sides` and `sweeps` hold the old and then the new. `gaps` say what the trials cannot show.
    """
    old, new = (sweep.run for sweep in sweeps)
    with ExitStack() as preparations:
        pairings = prepare_pairings(sides, sweeps, criteria, most_pairs, preparations, listener)
        live = LiveComparison(old, new, criteria, most_pairs)
        with _saving(files.savers, listener) as on_progress:
            run_pairs(pairings, most_pairs, live.unclear, on_progress, random.SystemRandom())
            files.finish()
    return live.comparison(gaps)


def prepare_pairings(
    sides: Sequence[SideSpec],
    sweeps: Sequence[Sweep],
    criteria: Criteria,
    most_pairs: int,
    preparations: ExitStack,
    listener: Listener,
) -> dict[str, list[SideCase]]:
    """The sides of each case that the criteria admit, ready to run until `preparations` is closed."""
    old, new = (sweep.run for sweep in sweeps)
    criteria.check(old.cases + new.cases)
    for run in (old, new):
        run.cases[:] = [
            case if criteria.admits(case) else case.model_copy(update={"blocked": _LEFT_OUT})
            for case in run.cases
        ]
    before, after = ({case.key for case in run.cases if not case.blocked} for run in (old, new))
    check_limit(most_pairs, len(before & after))
    pairings: dict[str, list[SideCase]] = defaultdict(list)
    for side, sweep in zip(sides, sweeps, strict=True):
        with blaming(side):
            specs = sweep.prepare(preparations, listener)
        assert isinstance(sweep.backend, LocalBackend)
        executor = sweep.backend.executor
        preparations.enter_context(executor.keeping_warm())
        for spec in specs:
            case = sweep.run.cases[spec.case]
            pairings[case.key].append(SideCase(case, spec, executor, executor.warming))
    return pairings


@contextmanager
def _saving(savers: Sequence[Saver], listener: Listener) -> Iterator[Listener]:
    """Save before, after and between the pairs, but never within one."""

    def on_progress(progress: Progress) -> None:
        if progress.trial:
            for saver in savers:
                saver.save_if_due()
        listener(progress)

    for saver in savers:
        saver.save()
    try:
        yield on_progress
    finally:
        for saver in savers:
            saver.save()


def check_limit(most_pairs: int, rows: int = 1) -> None:
    """Refuse a limit under which nothing could be called slower: such a gate would always pass."""
    if most_pairs > MOST_PAIRS:
        raise InputError(f"--max-pairs: got {most_pairs}, expected at most {MOST_PAIRS}")
    if most_pairs < (fewest := fewest_pairs(max(1, rows))):
        cases = f" for {rows} rows" if rows > 1 else ""
        raise InputError(f"--max-pairs: got {most_pairs}, but a verdict takes at least {fewest}{cases}")


def case_key(pair: Pair) -> str:
    return Case(benchmark=pair.benchmark, workload=pair.params).key


class LiveComparison:
    """Compares two runs while their trials come in."""

    def __init__(self, old: Run, new: Run, criteria: Criteria, most_pairs: int) -> None:
        self._runs = (old, new)
        self._criteria = criteria
        self._most_pairs = most_pairs
        self._judge = SequentialJudge(most_pairs)

    def judged(self) -> list[tuple[Pair, Judgement]]:
        """Each row, and what its pairs say so far."""
        [matching] = line_up({None: self._runs}, self._criteria)
        check_limit(self._most_pairs, len(matching.pairs))  # A case may have turned out to give several rows.
        return list(zip(matching.pairs, self._judge(matching.pairs).judgements, strict=True))

    def unclear(self) -> set[str]:
        """The keys of the cases that have an inconclusive row."""
        return {case_key(pair) for pair, found in self.judged() if found.verdict == "inconclusive"}

    def comparison(self, gaps: Sequence[str] = ()) -> Comparison:
        [matching] = line_up({None: self._runs}, self._criteria)
        old, new = ([note for b in run.benchmarks.values() for note in b.notes] for run in self._runs)
        notes = [note if note in new else f"Old: {note}" for note in old]
        notes += [f"New: {note}" for note in new if note not in old]
        if counts := sorted({len(pair.new.figures) for pair in matching.pairs}):
            pairs = f"{counts[0]} to {counts[-1]}" if counts[1:] else counts[0]
            notes.append(
                f"Each ratio is the median of {pairs} interleaved pairs. "
                f"The intervals hold together with {1 - RISK:.0%} confidence."
            )
        ruling = Ruling(self._judge(matching.pairs).judgements, notes)
        return conclude([matching], ruling, self._criteria, gaps)
