"""Running the followed case at any commit, which is built when it is first needed."""

import random
from collections.abc import Sequence
from contextlib import closing

from headrace._harness.ab.execution import case_key
from headrace._harness.ab.pairs import SideCase
from headrace._harness.backend import LocalBackend
from headrace._harness.bisection.benchmark_code import BenchmarkCode
from headrace._harness.bisection.builds import Builds
from headrace._harness.bisection.ends import Slowdown
from headrace._harness.bisection.search import BrokenCommitError
from headrace._harness.schedule import Listener, Progress
from headrace._results.comparison.quantities import Quantity, quantities
from headrace._results.errors import InputError
from headrace._results.trial import Outcome

_LEFT_OUT = Outcome(status="skipped", reason="the search follows another case")


class CommitBench:
    """The search's `Bench`, on real worktrees and processes."""

    def __init__(
        self, builds: Builds, code: BenchmarkCode, good: str, bad: str, slowdown: Slowdown, listener: Listener
    ) -> None:
        self.skipped: dict[str, str] = {}
        """Why each broken commit is."""
        self.pairs = 0
        self._builds, self._code, self._good, self._listener = builds, code, good, listener
        self._followed = slowdown.followed
        self._ready = dict(zip((good, bad), slowdown.pairing, strict=True))
        self._has_worked = {good, bad}

    def keep(self, commits: Sequence[str]) -> None:
        self._builds.wanted = commits

    def pair(self, old: str, new: str) -> float:
        self._builds.wanted = list(dict.fromkeys([old, new, *self._builds.wanted]))
        for commit in (old, new):  # Both first, since a build must not come between two trials.
            if commit in self.skipped:
                raise BrokenCommitError(commit, self.skipped[commit])
            if commit not in self._builds.held:
                self._build(commit)
        self.pairs += 1
        self._listener(Progress(f"pair {self.pairs}: {new[:7]} against {old[:7]}"))
        figures = {commit: self._figure(commit) for commit in random.SystemRandom().sample([old, new], 2)}
        return self._followed.change(figures[old], figures[new])

    def _build(self, commit: str) -> None:
        """Plan the commit beside the good one, as `ab` would, so that its cases have the same names."""
        builds, key = self._builds, case_key(self._followed.row)
        sides = [builds.settings.side("good", self._good[:7]), builds.settings.side("bad", commit[:7])]
        try:
            build = builds.check_out(commit)
            self._code.put_into(builds.trees({"bad": commit}))
            trees = builds.trees({"good": self._good, "bad": commit})
            builds.set_up(sides[1], sides, trees)
            (_, sweep), _ = builds.plan(sides, trees)
            cases = sweep.run.cases
            cases[:] = [c if c.key == key else c.model_copy(update={"blocked": _LEFT_OUT}) for c in cases]
            specs = sweep.prepare(build.cleanup, self._listener)
        except InputError as error:
            raise self._skip(commit, str(error).removeprefix(f"--bad {commit[:7]}: ")) from None
        if not specs:
            reason = next((case.outcome.reason for case in cases if case.key == key), None)
            raise self._skip(commit, reason or "it does not have the case")
        assert isinstance(sweep.backend, LocalBackend)
        self._ready[commit] = SideCase(cases[specs[0].case], specs[0], sweep.backend.executor)

    def _figure(self, commit: str) -> float:
        """Run a trial. A commit that has worked before gets a second try."""
        side, row = self._ready[commit], self._followed.row
        for _ in range(2 if commit in self._has_worked else 1):
            with closing(side.executor.run([side.spec], lambda _: None)) as results:
                [(_spec, trial)] = results
            if trial.status != "ok":
                reason = trial.reason or trial.status
                continue
            case = side.case.model_copy(update={"trials": [trial]})
            found = quantities(case, row.measurement, headline_only=False)
            if figures := found.get(Quantity(row.measurement, row.unit, row.per)):
                self._has_worked.add(commit)
                return figures.value
            reason = f"it does not measure {row.measurement} as the ends do"
        raise self._skip(commit, reason)

    def _skip(self, commit: str, reason: str) -> BrokenCommitError:
        self.skipped[commit] = reason
        self._builds.remove(commit)
        return BrokenCommitError(commit, reason)
