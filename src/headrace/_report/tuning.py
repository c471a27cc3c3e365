"""What `tune` prints: each workload's winner, ready to paste."""

import json
import shlex
import sys
from collections.abc import Collection, Iterator
from typing import Any

from rich.console import Console
from rich.text import Text

from headrace._report.formats import Format
from headrace._report.markdown import escape
from headrace._report.spreadsheet import csv_text
from headrace._report.terminal import paragraph, print_lines, stdout_console
from headrace._report.text import counted, flag_of, printable, settings_text, value_text
from headrace._report.units import quantity, times
from headrace._results.case import Case
from headrace._results.run import Run
from headrace._results.tie_break import peak_memory
from headrace._results.tuning import Choice, cost, row

_PASTED = ("flags", "Python")
_NESTED = ("workload", "best", "default")


def print_choices(format: Format, run: Run, choices: list[Choice], options: Collection[str]) -> None:
    """Print each workload's winner. `options` are the flags of `run`, which an axis's flag must avoid."""
    if format == "json":
        print(json.dumps([row(choice) for choice in choices], indent=2))
    elif format == "csv":
        sys.stdout.write(_csv(choices))
    elif format == "markdown":
        print("\n\n".join(_markdown(run, choice, options) for choice in choices))
    else:
        print_winners(run, choices, options, stdout_console())


def print_winners(run: Run, choices: list[Choice], options: Collection[str] | None, console: Console) -> None:
    lines: list[Text] = []
    for choice in choices:
        heading = Text(printable(settings_text(workload_of(run, choice), "  ")))
        if lines:
            lines.append(Text())
        lines += paragraph(heading, console, Text(printable(choice.benchmark) + "  ", "bold cyan"))
        for label, text in facts(choice, options):
            lead = Text(f"  {label:<9}", "dim")
            if label in _PASTED:  # Never wrapped, so that it can be copied.
                lines.append(lead + Text(printable(text), "bold green"))
            else:
                lines += paragraph(Text(printable(text)), console, lead)
    print_lines(lines, console)


def workload_of(run: Run, choice: Choice) -> dict[str, Any]:
    """The workload's axes. One that is None gets the benchmark's label for that, or is left out."""
    labels = run.benchmarks[choice.benchmark].if_none
    return {
        name: labels.get(name) if value is None else value
        for name, value in choice.workload.items()
        if value is not None or labels.get(name) != ""
    }


def facts(choice: Choice, options: Collection[str] | None) -> Iterator[tuple[str, str]]:
    """The lines about one workload, each a label and a text. Without `options` there are no flags."""
    if best := choice.best:
        if (knobs := choice.knobs) and not choice.can_be_pasted:
            yield "best", settings_text(knobs)
        elif knobs:
            chosen = [name for name in knobs if name not in choice.untouched] or knobs
            if options is not None:
                yield "flags", " ".join(_flag(name, choice, options) for name in chosen)
            yield "Python", ", ".join(f"{name}={value!r}" for name, value in knobs.items())
        yield "speed", _speed(choice, best)
        yield "gain", _gain(choice, best) if knobs else "none: it has no knobs"
        if best.ran_with:
            yield "ran with", settings_text(best.ran_with)
        yield from (("caveat", caveat) for caveat in best.caveats)
    if choice.trials:
        trials, settings = counted(choice.trials, "trial"), counted(choice.settings, "setting")
        yield "search", f"{trials}, over {choice.tried:,} of {settings}"
    if choice.remark:
        yield "note", choice.remark


def _flag(name: str, choice: Choice, options: Collection[str]) -> str:
    flag, value = flag_of(name), choice.knobs[name]
    text = value if name in choice.verbatim and isinstance(value, str) else _flag_text(value)
    return f"--axis {shlex.quote(f'{name}={text}')}" if flag in options else f"{flag}={shlex.quote(text)}"


def _flag_text(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_flag_text, value))
    if isinstance(value, list | float):
        return json.dumps(value, separators=(",", ":"))
    return value.replace(",", "\\,") if isinstance(value, str) else value_text(value)


def _speed(choice: Choice, best: Case) -> str:
    """The winner's rate. A call that does not count its work has only a time."""
    timing = best.timings()[0]
    if timing.unit == "calls/s":
        figure, unit = timing.seconds, "s"
        text = f"{quantity(figure.value, unit)} per call"
    else:
        figure, unit = timing.rate, timing.unit
        text = quantity(figure.value, unit)
    if figure.low and figure.high:
        text += f" ({quantity(figure.low, unit)} to {quantity(figure.high, unit)})"
    text += f" in {counted(figure.trials, 'fresh trial' if choice.fresh else 'trial')}"
    if memory := peak_memory(best):
        text += f", with {quantity(memory, 'B')} of memory"
    return text


def _gain(choice: Choice, best: Case) -> str:
    default, gain = choice.default, choice.gain
    if not default or not gain:
        return "unknown: the defaults could not be measured"
    if default.knobs == best.knobs:
        return "none: these are the defaults"
    differing = {name: value for name, value in default.knobs.items() if value != best.knobs[name]}
    clear = cost(best).clearly_below(cost(default)) or cost(default).clearly_below(cost(best))
    doubt = "" if clear else ", which is within the noise"
    return f"{times(gain)} as fast as the default {settings_text(differing)}{doubt}"


def _markdown(run: Run, choice: Choice, options: Collection[str]) -> str:
    workload = settings_text(workload_of(run, choice), ", ")
    lines = (f"- {label}: {escape(text)}" for label, text in facts(choice, options))
    return "\n".join(["### " + escape(choice.benchmark + (f": {workload}" if workload else "")), "", *lines])


def _csv(choices: list[Choice]) -> str:
    flat: list[dict[str, Any]] = []
    for choice in choices:
        flat.append({})
        for key, value in row(choice).items():
            if key in _NESTED:
                flat[-1] |= {f"{key}:{name}": each for name, each in (value or {}).items()}
            else:
                flat[-1][key] = "; ".join(value) if key == "caveats" else value
    names = list(dict.fromkeys(name for cells in flat for name in cells))
    return csv_text([names, *([cells.get(name) for name in names] for cells in flat)])
