"""The sentence that says what won, and claims no more than the trials show."""

from collections.abc import Callable

from headrace._report.units import quantity, times
from headrace._results.case import Case, needs_rates
from headrace._results.ranking import Entry, Race
from headrace._results.tie_break import cheapest

_MOST_NAMED = 4


def verdict(race: Race, name: Callable[[Entry], str]) -> str:
    """Names the winner and its lead, or those that are tied, with `name` to tell the entries apart."""
    ranked = race.ranked
    if not ranked:
        some_ok = any(entry.case.outcome.status == "ok" and entry.case.unranked for entry in race.entries)
        return "Nothing won: no case can be ranked." if some_ok else "Nothing won: no case ended ok."
    best, leaders = ranked[0], [entry for entry in ranked if entry.rank == 1]
    once = any(entry.cost.trials == 1 for entry in ranked[: len(leaders) + 1])
    if len(ranked) == 1:
        subject = f"Only {name(best)} could be ranked: it" if len(race.entries) > 1 else race.benchmark
        doubt = " One round gives no interval." if once else ""
        verb = "takes" if best.timings[0].per == "call" else "runs at"
        return f"{subject} {verb} {_figure(best)}.{doubt}"
    # Where a knob changes the work of a call, the fastest case may well have the longest calls.
    speed = _figure(best, as_rate=needs_rates(entry.timings[0] for entry in ranked))
    rest = [entry for entry in ranked if entry.rank != 1]
    if len(leaders) > 1:
        names = [name(entry) for entry in leaders]
        if len(names) > _MOST_NAMED:
            names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1:,} others"]
        tie = "are too close to call" if once else "are tied for fastest"
        sentence = f"{', '.join(names[:-1])} and {names[-1]} {tie}, at about {speed}"
    else:
        sentence = f"{name(best)} is fastest at {speed}: {_lead(best, rest[0], name)}"
        # A rival that takes a shortcut is not the one to be measured against.
        if rest[0].case.caveats and (fair := next((e for e in rest if not e.case.caveats), None)):
            sentence += f" and {_lead(best, fair, name)}, the next with no caveat"
    sentence += f".{_cheapest_tie(leaders, name)}"
    if once:
        return f"From one round, which gives no intervals, {sentence} Confirm it with 5 rounds."
    return sentence


def _cheapest_tie(leaders: list[Entry], name: Callable[[Entry], str]) -> str:
    """Names the cheapest of tied entries that differ in a number, such as of workers; or is empty."""
    cases = [entry.case for entry in leaders]
    if not any(len(_numbers(cases, knob)) > 1 for knob in cases[0].knobs):
        return ""
    case = cheapest(cases)
    chosen = next(entry for entry in leaders if entry.case is case)
    return f" The cheapest of them is {name(chosen)}."


def _numbers(cases: list[Case], knob: str) -> set[float]:
    """The values that a knob ran with, as far as they are numbers."""
    values = (case.settings.get(knob) for case in cases)
    return {value for value in values if isinstance(value, int | float) and not isinstance(value, bool)}


def _figure(entry: Entry, *, as_rate: bool = False) -> str:
    timing = entry.timings[0]
    if timing.per == "call" and not as_rate:
        return f"{quantity(timing.seconds.value, 's')} per call"
    return quantity(timing.rate.value, timing.unit)


def _lead(winner: Entry, other: Entry, name: Callable[[Entry], str]) -> str:
    return f"{times(other.cost.over(winner.cost))} as fast as {name(other)}"
