"""What `tune` found: for each workload the winning knobs, measured afresh beside the defaults."""

from dataclasses import dataclass
from typing import Any

from headrace._display import Displayed
from headrace._results.case import Case
from headrace._results.run import Run, figures
from headrace._results.statistics import Estimate
from headrace._results.tie_break import peak_memory

TUNED_NOTE = "These trials are tune's: promising settings got more of them, and so rank a little too well."


@dataclass(frozen=True)
class Choice:
    benchmark: str
    workload: dict[str, Any]
    settings: int
    """How many could run."""
    tried: int
    trials: int
    best: Case | None = None
    """With only the trials taken after it was chosen, if `fresh`."""
    default: Case | None = None
    """Likewise. None if it could not be measured."""
    fresh: bool = False
    remark: str | None = None
    """Why nothing won, or what is in doubt."""
    tuples: frozenset[str] = frozenset()
    """The knobs whose lists stand for tuples."""
    untouched: frozenset[str] = frozenset()
    """The knobs that no flag set, and that every setting had at the default."""
    verbatim: frozenset[str] = frozenset()
    """The knobs whose flags take no escapes."""
    can_be_pasted: bool = True
    """False if the benchmark lists its own cases, whose knobs need not be its flags."""

    @property
    def knobs(self) -> dict[str, Any]:
        """The winner's knobs, as Python values."""
        knobs = self.best.knobs if self.best else {}
        return {n: _as_tuple(value) if n in self.tuples else value for n, value in knobs.items()}

    @property
    def gain(self) -> Estimate | None:
        if not self.best or not self.default:
            return None
        if self.best.knobs == self.default.knobs:
            return Estimate(1.0, None, None, len(self.best.trials))
        return cost(self.default).over(cost(self.best))


def _as_tuple(value: Any) -> Any:
    return tuple(map(_as_tuple, value)) if isinstance(value, list) else value


def cost(case: Case) -> Estimate:
    """Seconds per unit of work, for the case's headline measurement."""
    return case.timings()[0].cost


class Tuning(Displayed):
    """The result of `tune`.

    Attributes:
        run: Every trial, as an ordinary run.
    """

    def __init__(self, run: Run, choices: list[Choice]) -> None:
        self.run = run
        self._choices = choices

    @property
    def best(self) -> dict[str, Any]:
        """The winning knobs, where there is one workload. Raises ValueError if nothing won."""
        if len(self._choices) != 1:
            raise ValueError(f"{len(self._choices)} workloads were tuned; each of rows() has its own best")
        if not (choice := self._choices[0]).best:
            raise ValueError(f"nothing won: {choice.remark}")
        return choice.knobs

    def rows(self) -> list[dict[str, Any]]:
        """One dictionary for each workload, as `headrace tune --format json` prints them."""
        return [row(choice) for choice in self._choices]

    def __repr__(self) -> str:
        winners = (f"{c.benchmark}{c.workload or ''}: {c.best and c.knobs}" for c in self._choices)
        return f"<Tuning of {'; '.join(winners)}>"


def row(choice: Choice) -> dict[str, Any]:
    best, default, gain = choice.best, choice.default, choice.gain
    timing = best.timings()[0] if best else None
    return {
        "benchmark": choice.benchmark,
        "workload": choice.workload,
        "best": best and best.knobs,
        **figures(timing),
        "peak_memory": best and peak_memory(best),
        "caveats": best.caveats if best else [],
        "default": default and default.knobs,
        "gain": gain and gain.value,
        "gain_low": gain and gain.low,
        "gain_high": gain and gain.high,
        "fresh": choice.fresh,
        "settings": choice.settings,
        "tried": choice.tried,
        "trials": choice.trials,
        "remark": choice.remark,
    }
