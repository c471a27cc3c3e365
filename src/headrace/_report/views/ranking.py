"""Ranked cards, and the contenders that have no figures to rank."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence

from headrace._report.labels import unranked_remarks
from headrace._report.units import scale_for, times
from headrace._report.views.figures import ACCENT, NEUTRAL
from headrace._report.views.parts import TONES, Json
from headrace._report.views.readings import speed
from headrace._results.case import NOT_RUN
from headrace._results.ranking import Entry

Facts = list[tuple[str, str]]


def ranking(
    entries: Sequence[Entry],
    name: Callable[[Entry], str],
    facts: Callable[[Entry], Facts],
    *,
    about: str,
    colors: Mapping[str, str] | None = None,
    badge: Callable[[Entry], str] | None = None,
) -> Json:
    """Of one race's entries, in its order. `colors` go by name; `badge` replaces the winner's."""
    timed = [entry for entry in entries if entry.timings]
    shared = Counter(entry.rank for entry in timed)
    cards = []
    for entry in timed:
        reading, outcome, won = speed(entry.timings[0], as_rate=True), entry.case.outcome, entry.rank == 1
        scale = scale_for([reading.figure.value], reading.unit)
        mark = ("Tied first" if shared[1] > 1 else "Winner") if won and len(timed) > 1 else ""
        mark = outcome.status if outcome.status != "ok" else badge(entry) if badge else mark
        cards.append(
            {
                "rank": f"{entry.rank}{'=' * (shared[entry.rank] > 1)}" if entry.rank else "–",
                "name": name(entry),
                "badge": mark,
                "tone": TONES.get(outcome.status, "best" if mark else ""),
                "value": scale(reading.figure.value),
                "unit": scale.unit,
                "detail": reading.interval(),
                "share": timed[0].cost.value / entry.cost.value if entry.rank else 0,
                "color": (colors or {}).get(name(entry), ACCENT if won else NEUTRAL),
                "facts": facts(entry),
                "caveats": [*filter(None, [outcome.reason]), *unranked_remarks(entry), *entry.case.caveats],
            }
        )
    absent = _absent([entry for entry in entries if not entry.timings], name)
    section = {"id": "ranking", "type": "ranking", "title": "Ranking", "about": about}
    return section | {"cards": cards, "absent": absent}


def speedup(entry: Entry, over: Entry) -> str:
    return "1.00×" if entry is over else times(over.cost.over(entry.cost))


def why_absent(entry: Entry) -> tuple[str, str]:
    """The status and the reason of an entry without figures."""
    outcome = entry.case.outcome
    return ("waiting", "not run yet") if outcome == NOT_RUN else (outcome.status, outcome.reason or "")


def _absent(entries: Sequence[Entry], name: Callable[[Entry], str]) -> list[Json]:
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entry in entries:
        alike[why_absent(entry)].append(name(entry))
    return [
        {"name": ", ".join(names), "status": status, "tone": TONES.get(status, ""), "reason": reason}
        for (status, reason), names in alike.items()
    ]
