"""Benchmarks as `list` and `run TARGET --help` show them."""

from collections.abc import Collection, Iterator

from rich.console import Console
from rich.text import Text

from headrace._harness.plan import AxisDescription, Description
from headrace._report.terminal import paragraph, print_lines
from headrace._report.text import flag_of, printable, settings_text, value_text
from headrace._results.redaction import Redactor

_MOST_CHOICES = 24
_MOST_SOURCES = 3


def print_benchmark(benchmark: Description, console: Console, options: Collection[str]) -> None:
    """Prints a benchmark's axes, presets and contenders.

    `options` are the command's own flags: an axis with such a name has to be set through `--axis`.
    """
    defaults = [{axis.name: axis.defaults for axis in benchmark.axes}, benchmark.presets]
    benchmark = Description.model_validate(Redactor(given=defaults).value(benchmark.model_dump()))
    name = Text(printable(benchmark.name) + "  ", "bold cyan")
    lines = list(paragraph(Text(printable(benchmark.summary)), console, name))
    sections: dict[str, list[tuple[str, Text]]] = {
        "Workloads": [],
        "Knobs": [],
        "Presets": [],
        "Contenders": [],
    }
    for axis in benchmark.axes:
        flag, facts = flag_of(axis.name), f"[{'; '.join(_facts(axis))}]"
        usage = f"--axis {axis.name}=…" if flag in options else flag
        about = Text.assemble(printable(axis.help + " ").lstrip(), (printable(facts), "dim"))
        sections["Knobs" if axis.role == "knob" else "Workloads"].append((usage, about))
    for preset, axes in benchmark.presets.items():
        sweeps = {axis: ",".join(map(value_text, values)) for axis, values in axes.items()}
        sections["Presets"].append((f"--preset {preset}", Text(printable(settings_text(sweeps)))))
    for contender in benchmark.contenders:
        state = (
            Text(printable(contender.missing), "yellow") if contender.missing else Text("installed", "green")
        )
        sections["Contenders"].append((" ".join(map(value_text, contender.params.values())) or "all", state))
    width = max((len(term) for rows in sections.values() for term, _ in rows), default=0)
    for title, rows in sections.items():
        if rows:
            lines += [Text(), Text(f"  {title}", "bold")]
        for term, about in rows:
            lines += paragraph(about, console, Text(f"    {printable(term):<{width}}  ", "cyan"))
    print_lines(lines, console)


def _facts(axis: AxisDescription) -> Iterator[str]:
    """What the axis accepts, its limits and its default."""
    # Where None only stands for "not given", the help says what happens then.
    optional = axis.defaults == [None] or axis.derived_from is not None
    accepts = [*map(value_text, axis.choices)] if axis.choices else axis.type.split(" | ")
    if axis.groups and len(accepts) > _MOST_CHOICES:
        accepts[_MOST_CHOICES:] = [f"and {len(accepts) - _MOST_CHOICES:,} more"]
    if optional and axis.if_none is not None:
        accepts = [kind for kind in accepts if kind != "none"]
    yield " | ".join([*accepts, *axis.groups])
    low, high = (None if bound is None else f"{bound:,.15g}" for bound in (axis.minimum, axis.maximum))
    if low and high:
        yield f"{low} to {high}"
    elif low:
        yield f"at least {low}"
    elif high:
        yield f"at most {high}"
    if (sources := axis.derived_from) is not None:
        named = ", ".join(map(flag_of, sources)) if len(sources) <= _MOST_SOURCES else "other axes"
        yield f"default from {named}" if sources else "default chosen at run time"
    elif not axis.defaults:
        yield "required"
    elif axis.defaults == axis.choices and len(axis.defaults) > 1:
        yield "default: each"
    elif not (optional and axis.if_none == ""):
        labels = ((axis.if_none or None) if value is None else value for value in axis.defaults)
        yield f"default: {', '.join(map(value_text, labels))}"
