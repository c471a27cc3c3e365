"""Ranked cards, and the contenders that have no figures to rank."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from headrace import page
from headrace._report.labels import unranked_remarks
from headrace._report.text import value_text
from headrace._report.units import times
from headrace._report.verdict import verdict
from headrace._report.views import parts
from headrace._report.views.page.scene import Scene, spoken
from headrace._report.views.parts import TONES, Json
from headrace._results.case import NOT_RUN
from headrace._results.ranking import Entry

_MOST_CARDS = 24


def sections(part: page.Ranking, scene: Scene) -> Iterator[Json]:
    contenders = scene.race_of_contenders
    if part.top:
        entries, about = scene.ranked, ""
    else:
        entries, about = contenders.entries, "Each at its fastest setting."
        # This verdict is between contenders. The table's is between settings.
        if scene.ranked and (said := parts.statement("verdict", [verdict(contenders, scene.name)])):
            yield said
    timed = [entry for entry in entries if entry.timings]
    shown = timed[: min(part.top or _MOST_CARDS, _MOST_CARDS)]
    if part.top and scene.recommended and not any(entry is scene.recommended for entry in shown):
        shown[-1] = scene.recommended
        about += f" The top {len(shown) - 1} of {len(timed):,}, and the recommended one."
    elif len(shown) < len(timed):
        about += f" The top {len(shown)} of {len(timed):,}."
    ranked = [entry for entry in entries if entry.rank]
    baseline = next((e for e in ranked if scene.name(e) == part.baseline), None)
    if len(ranked) > 1:
        about += f" Speed-ups are over {part.baseline if baseline else 'the slowest'}."
    sharing = Counter(entry.rank for entry in ranked)  # Of all, since a tie may reach past the last card.
    cards = []
    for entry in shown:
        card = _card(entry, scene, is_tied=sharing[entry.rank] > 1, has_rivals=len(timed) > 1)
        facts = [*scene.facts(entry, part.figures), *_setting(entry, scene)]
        if entry.rank:
            facts.insert(0, ("Speed-up", _speedup(entry, baseline or ranked[-1])))
        share = ranked[0].cost.value / entry.cost.value if entry.rank else 0
        cards.append(card | {"facts": facts, "share": share})
    absent = _absent([entry for entry in entries if not entry.timings], scene)[:_MOST_CARDS]
    if cards or absent:
        section = {"id": "ranking", "type": "ranking", "title": "Ranking", "about": about.strip()}
        yield section | {"cards": cards, "absent": absent}


def why_absent(entry: Entry) -> tuple[str, str]:
    """The status and the reason of an entry without figures."""
    outcome = entry.case.outcome
    if outcome == NOT_RUN:
        return "waiting", "not run yet"
    if "does_not_apply" in entry.case.facts:
        return "does not apply", outcome.reason or ""
    return outcome.status, outcome.reason or ""


def _card(entry: Entry, scene: Scene, *, is_tied: bool, has_rivals: bool) -> Json:
    outcome, reading = entry.case.outcome, scene.speed(entry)
    if outcome.status != "ok":
        badge = str(outcome.status)
    elif scene.recommended:
        badge = "Recommended" if entry.case is scene.recommended.case else ""
    elif entry.rank == 1 and has_rivals:
        badge = "Tied first" if is_tied else "Winner"
    else:
        badge = ""
    value, unit = reading.texts
    return {
        "rank": f"{entry.rank}=" if is_tied else str(entry.rank or "–"),
        "name": scene.name(entry),
        "badge": badge,
        "tone": TONES.get(outcome.status, "best" if badge else ""),
        "value": value,
        "unit": unit,
        "detail": reading.interval(),
        "color": scene.color(entry),
        "caveats": [*filter(None, [outcome.reason]), *unranked_remarks(entry), *entry.case.caveats],
    }


def _speedup(entry: Entry, over: Entry) -> str:
    return "1.00×" if entry is over else times(over.cost.over(entry.cost))


def _setting(entry: Entry, scene: Scene) -> list[tuple[str, str]]:
    knobs = scene.setting_beside_name(entry).items()
    return [(spoken(name).capitalize(), value_text(value)) for name, value in knobs]


def _absent(entries: Sequence[Entry], scene: Scene) -> list[Json]:
    """One line for those that are absent for the same reason."""
    alike: dict[tuple[str, str], list[str]] = defaultdict(list)
    for entry in entries:
        alike[why_absent(entry)].append(scene.name(entry))
    lines = []
    for (status, reason), names in alike.items():
        if len(names) > _MOST_CARDS:
            names[_MOST_CARDS:] = [f"and {len(names) - _MOST_CARDS:,} more"]
        tone = TONES.get(status, "")
        lines.append({"name": ", ".join(names), "status": status, "tone": tone, "reason": reason})
    return lines
