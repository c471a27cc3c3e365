"""Benchmarks as `list` and `run TARGET --help` show them."""

from collections.abc import Collection, Iterator

from rich.console import Console
from rich.text import Text

from headrace._harness.plan import AxisDescription, Description
from headrace._report.terminal import paragraph, print_lines
from headrace._report.text import printable, settings_text, value_text


def print_benchmark(benchmark: Description, console: Console, options: Collection[str]) -> None:
    """`options` are the command's own flags: an axis with such a name has to be set through `--axis`."""
    name = Text(printable(benchmark.name) + "  ", "bold cyan")
    lines = list(paragraph(Text(printable(benchmark.summary)), console, name))
    sections: dict[str, list[tuple[str, Text]]] = {
        "Workloads": [],
        "Knobs": [],
        "Presets": [],
        "Contenders": [],
    }
    for axis in benchmark.axes:
        flag = "--" + axis.name.replace("_", "-")
        usage = f"--axis {axis.name}=…" if flag in options else flag
        about = Text.assemble(
            printable(axis.help + " ").lstrip(), (printable("; ".join(_facts(axis))), "dim")
        )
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
        lines += [Text(), Text(f"  {title}", "bold")] if rows else []
        for term, about in rows:
            lines += paragraph(about, console, Text(f"    {printable(term):<{width}}  ", "cyan"))
    print_lines(lines, console)


def _facts(axis: AxisDescription) -> Iterator[str]:
    accepts = " | ".join([*map(value_text, axis.choices)] if axis.choices else [axis.type])
    yield "[" + " | ".join([accepts, *axis.groups])
    if axis.minimum is not None:
        yield f"at least {axis.minimum:,.15g}"
    if axis.maximum is not None:
        yield f"at most {axis.maximum:,.15g}"
    if axis.derived_from is not None:
        yield (
            f"default from {', '.join(axis.derived_from)}]"
            if axis.derived_from
            else "default chosen at run time]"
        )
    elif not axis.defaults:
        yield "required]"
    elif axis.defaults == axis.choices and len(axis.defaults) > 1:
        yield "default: each]"
    else:
        labels = (axis.if_none or None if value is None else value for value in axis.defaults)
        yield f"default: {', '.join(map(value_text, labels))}]"
