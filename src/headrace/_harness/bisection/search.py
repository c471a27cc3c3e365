"""Finding the commit on a noisy machine: halve cheaply, confirm strictly, and go back if that fails.

The search follows one line of parents, on which a merge is one step. If that step is the culprit, the merged
branch gets a search of its own, from its fork to its tip. A branch is thus never measured against a main line
that has moved on.

To halve, the middle commit is paired with each end in turn. Each pair votes for the nearer end, until Wald's
test decides. To confirm, the suspect is paired afresh with its parent, and the step must be over a quarter of
the slowdown.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Literal, Protocol

from headrace._harness.bisection.evidence import Step, lead, lead_needed, measure
from headrace._harness.bisection.history import History

_ATTEMPTS = 3
_MOST = 0.75  # A step with this share of the slowdown explains it.
_LEVEL = 0.2  # A commit within this share of an end is level with it.


class BrokenCommitError(Exception):
    """A commit cannot be built, imported or run."""

    def __init__(self, commit: str, reason: str) -> None:
        super().__init__(reason)
        self.commit = commit


class Bench(Protocol):
    """Runs the case that the search follows, at any commit."""

    def pair(self, old: str, new: str) -> float:
        """The change that one more pair shows. Raises BrokenCommitError."""
        ...

    def keep(self, commits: Sequence[str]) -> None:
        """Hears which builds may be needed again, the likeliest first."""
        ...


@dataclass(frozen=True)
class Finding:
    """The culprit alone, or the commits that are left and why the search could not choose."""

    outcome: Literal["found", "skipped", "spread", "noise"]
    candidates: list[str]
    step: Step | None = None
    """A slowdown that pairs have confirmed, from the commit `before` to the commit `after`."""
    before: str | None = None
    after: str | None = None
    merge: str | None = None
    """The merge that brought in the candidates' branch."""


class Search:
    """One search from `good` to `bad`, between which the slowdown `whole` has been shown."""

    def __init__(
        self,
        bench: Bench,
        history: History,
        good: str,
        bad: str,
        whole: Step,
        most_pairs: int,
        say: Callable[[str], None],
    ) -> None:
        self._bench, self._history, self._whole, self._say = bench, history, whole, say
        self._most_pairs = most_pairs
        self._line = history.line(good, bad)
        self._last = len(self._line) - 1
        self._lead = lead_needed(whole, self._last)
        # All three go by a commit's place in the line.
        self._is_slow = {0: False, self._last: True}
        self._shares: dict[int, list[float]] = defaultdict(list)
        self._skipped: set[int] = set()

    def run(self) -> Finding:
        attempt = 0
        while True:
            try:
                self._narrow()
                if finding := self._confirm(attempt):
                    return finding
                attempt += 1
            except BrokenCommitError as error:
                place = self._line.index(error.commit)
                self._say(f"{error.commit[:7]} is skipped: {error}")
                if place in (0, self._last):
                    return Finding("skipped", self._not_cleared())
                self._skipped.add(place)
                self._is_slow.pop(place, None)

    def _bounds(self) -> tuple[int, int]:
        """The last commit that counts as fast, and the first that counts as slow."""
        fast = sorted((place for place, is_slow in self._is_slow.items() if not is_slow), reverse=True)
        slow = sorted(place for place, is_slow in self._is_slow.items() if is_slow)
        wanted = [0, self._last, fast[0], slow[0], *fast[1:2], *slow[1:2]]
        self._bench.keep([self._line[place] for place in wanted])
        return fast[0], slow[0]

    def _narrow(self) -> None:
        """Halve until only skipped commits lie between the bounds."""
        while True:
            low, high = self._bounds()
            # Broken commits come in runs, so the next try is the middle of the widest untried stretch.
            tried = sorted({low, high, *(place for place in self._skipped if low < place < high)})
            start, end = max(pairwise(tried), key=lambda stretch: stretch[1] - stretch[0])
            if end - start == 1:
                return
            self._place((start + end) // 2, self._lead)

    def _place(self, place: int, needed: int) -> None:
        """Decide by fresh pairs whether a commit is slow.

        It meets the two ends in turns, so that a misjudged size of the whole favours neither answer.
        """
        good, commit, bad = self._line[0], self._line[place], self._line[-1]
        shares: list[float] = []
        while abs(lead(shares)) < needed and len(shares) < self._most_pairs:
            if len(shares) % 2:
                shares.append(1 - self._bench.pair(commit, bad) / self._whole.size)
            else:
                shares.append(self._bench.pair(good, commit) / self._whole.size)
        self._shares[place] += shares
        self._is_slow[place] = lead(shares) > 0
        low, high = self._bounds()
        verdict = "slow" if self._is_slow[place] else "fast"
        self._say(f"{commit[:7]} is {verdict}, by {len(shares)} pairs; {high - low} left")

    def _confirm(self, attempt: int) -> Finding | None:
        """Test the bounds against each other. None asks for another attempt."""
        low, high = self._bounds()
        before, after = self._line[low], self._line[high]
        step = self._whole
        if self._last > 1:
            self._say(f"confirming {after[:7]} against {before[:7]}")
            # Each attempt has half the risk of the one before, so that all of them have 1%.
            step = measure(partial(self._bench.pair, before, after), step, self._most_pairs, 2**attempt)
        if not step.is_part_of(self._whole):
            is_too_small = step.falls_short_of(self._whole)
            looks_right = step.size > self._whole.size / 2
            if attempt + 1 < _ATTEMPTS and (self._undo_wrong_turn(low, high) or looks_right):
                return None
            return Finding("spread" if is_too_small else "noise", self._not_cleared())
        if step.size < _MOST * self._whole.size and self._is_slower_elsewhere(low, high):
            return Finding("spread", self._not_cleared(), step, before, after)
        if high - low > 1:
            return Finding("skipped", self._history.between(before, after), step, before, after)
        return self._within_merge(before, after, step)

    def _undo_wrong_turn(self, low: int, high: int) -> bool:
        """After a wrong turn every later answer leads back to it, so it is one of the bounds."""
        doubtful = sorted({low, high} - {0, self._last}, key=lambda place: abs(lead(self._shares[place])))
        for place in doubtful:
            self._say(f"not confirmed; measuring {self._line[place][:7]} again")
            was_slow = self._is_slow[place]
            self._place(place, self._lead + 1)
            if self._is_slow[place] != was_slow:
                return True
        return False

    def _is_slower_elsewhere(self, low: int, high: int) -> bool:
        """Whether the commits before and after the bounds hold a part of the slowdown too."""
        stretches = [(self._line[a], self._line[b]) for a, b in ((0, low), (high, self._last)) if a != b]
        if not stretches:
            return False
        self._say("that may be only a part; measuring the other commits together")
        rest = measure(
            lambda: sum(self._bench.pair(*stretch) for stretch in stretches), self._whole, self._most_pairs
        )
        is_unclear = not rest.falls_short_of(self._whole)
        return rest.is_part_of(self._whole) or (is_unclear and rest.size > (1 - _MOST) * self._whole.size)

    def _not_cleared(self) -> list[str]:
        """The commits from the last that is level with the good end to the first level with the bad."""
        low, high = self._bounds()
        shares = self._shares.items()
        start = max((p for p, s in shares if p <= low and lead(s, _LEVEL) <= -self._lead), default=0)
        end = min(
            (p for p, s in shares if p >= high and lead(s, 1 - _LEVEL) >= self._lead), default=self._last
        )
        if end - start == 1:  # The pairs contradict each other, so they clear nothing.
            start, end = 0, self._last
        return self._history.between(self._line[start], self._line[end])

    def _within_merge(self, parent: str, commit: str, step: Step) -> Finding:
        """The commit itself, unless it merged a branch that had become slower by itself."""
        itself = Finding("found", [commit], step, parent, commit)
        everything = replace(itself, candidates=self._history.between(parent, commit))
        for fork, tip in self._history.branches(commit, parent):
            self._say(f"{commit[:7]} is a merge; measuring its branch, from {fork[:7]} to {tip[:7]}")
            self._bench.keep([fork, tip])
            try:
                branch = measure(partial(self._bench.pair, fork, tip), step, self._most_pairs)
            except BrokenCommitError as error:
                self._say(f"{error.commit[:7]} is skipped: {error}")
                itself = replace(everything, outcome="skipped")
                continue
            if branch.is_part_of(step):
                if branch.high < _MOST * step.size:
                    return replace(everything, outcome="spread")
                inner = Search(self._bench, self._history, fork, tip, branch, self._most_pairs, self._say)
                return replace(inner.run(), merge=commit)
            if not branch.falls_short_of(step):
                itself = replace(everything, outcome="noise")
        return itself
