"""A table with a row for each part of the work, such as a layer, and a column for each case."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from headrace._report.columns import Column
from headrace._report.units import scale_for
from headrace._results.ranking import Entry

_MOST_CASES = 12


@dataclass(frozen=True)
class Breakdown:
    """What the cases stated in a fact of the kind `breakdown`."""

    of: str
    """What a part is called."""
    seconds: dict[str, dict[str, float]]
    """By case and then by part, with the fastest case first."""

    @classmethod
    def stated_by(cls, entries: Sequence[Entry], name: Callable[[Entry], str]) -> Self | None:
        """None if no case has a well-formed fact."""
        of, seconds = "", dict[str, dict[str, float]]()
        for entry in entries[:_MOST_CASES]:
            fact = entry.case.facts.get("breakdown", {})
            if (
                isinstance(shares := fact.get("shares"), dict)
                and shares
                and all(map(_is_share, shares.values()))
            ):
                of, whole = of or str(fact.get("of", "part")), entry.timings[0].seconds.value
                seconds[name(entry)] = {part: share * whole for part, share in shares.items()}
        return cls(of, seconds) if seconds else None

    def columns(self, most: float = math.inf) -> list[Column]:
        """Of more than `most` parts, those that cost some case most keep a row, and the others share one."""
        cases = list(self.seconds.values())
        parts = list(dict.fromkeys(part for case in sorted(cases, key=len, reverse=True) for part in case))
        rows = {part: [part] for part in parts}
        if len(parts) > most:
            by_cost = sorted(parts, key=lambda part: -max(case.get(part, 0) for case in cases))
            rest = by_cost[int(most) - 1 :]
            rows = {part: [part] for part in parts if part not in rest} | {f"the other {len(rest):,}": rest}
        scale = scale_for([sum(case.values()) for case in cases], "s")
        columns = [Column(self.of, "", list(rows), left=True)]
        for title, case in self.seconds.items():
            times = ([case[part] for part in own if part in case] for own in rows.values())
            cells = [
                f"{sum(own) / scale.factor:,.{2 if scale.factor < 1 else 4}f}" if own else "" for own in times
            ]
            columns.append(Column(title, scale.unit, cells))
        return columns


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1
