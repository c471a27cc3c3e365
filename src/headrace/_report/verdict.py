"""The sentence that says what won, and claims no more than the trials show."""

from collections.abc import Callable

from headrace._report.units import quantity, times
from headrace._results.case import needs_rates
from headrace._results.ranking import Entry, Race
from headrace._results.tie_break import cheapest

_MOST_NAMED = 4


def verdict(race: Race, name: Callable[[Entry], str]) -> str:
    ranked = race.ranked
    if not ranked:
        some_ok = any(entry.case.outcome.status == "ok" and entry.case.unranked for entry in race.entries)
        return "Nothing won: no case can be ranked." if some_ok else "Nothing won: no case ended ok."
    best, leaders = ranked[0], [entry for entry in ranked if entry.rank == 1]
    once = any(entry.cost.trials == 1 for entry in ranked[: len(leaders) + 1])
    if len(ranked) == 1:
        subject = f"Only {name(best)} could be ranked: it" if len(race.entries) > 1 else race.benchmark
        doubt = " One round gives no interval." if once else ""
        return f"{subject} {'takes' if best.timings[0].per == 'call' else 'runs at'} {_figure(best)}.{doubt}"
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
    sentence += f".{_thrift(leaders, name)}"
    if once:
        return f"From one round, which gives no intervals, {sentence} Confirm it with --rounds 5."
    return sentence


def _thrift(leaders: list[Entry], name: Callable[[Entry], str]) -> str:
    """Where ties differ in a number, such as of workers, more of it buys nothing."""
    cases = [entry.case for entry in leaders]
    knobs = (
        {value for case in cases if type(value := case.knobs.get(knob)) in (int, float)}
        for knob in cases[0].knobs
    )
    if not any(len(numbers) > 1 for numbers in knobs):
        return ""
    case = cheapest(cases)
    return f" The cheapest of them is {next(name(entry) for entry in leaders if entry.case is case)}."


def _figure(entry: Entry, *, as_rate: bool = False) -> str:
    timing = entry.timings[0]
    if timing.per == "call" and not as_rate:
        return f"{quantity(timing.seconds.value, 's')} per call"
    return quantity(timing.rate.value, timing.unit)


def _lead(winner: Entry, other: Entry, name: Callable[[Entry], str]) -> str:
    return f"{times(other.cost.over(winner.cost))} as fast as {name(other)}"
