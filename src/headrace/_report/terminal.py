"""Tables for the terminal. A narrow one gets less detail, or two tables, but never half a number."""

import os
import sys
import textwrap
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from headrace._report.columns import SPEEDUP, Column, figure_columns
from headrace._report.grid import GAP, draw, width_of
from headrace._report.remarks import Remark
from headrace._report.sheets import Sheet, provenance, sheets
from headrace._report.text import printable, settings_text
from headrace._results.ranking import Entry
from headrace._results.run import Run

_UNLIMITED = 10_000
_MOST_PARTS = 12
_BAR_WIDTHS = range(8, 21)
_EIGHTHS = " ▏▎▍▌▋▊▉"
_TAG_STYLES = {"failed": "red", "timeout": "red", "wrong": "red", "skipped": "yellow"}


def stdout_console() -> Console:
    """A console on stdout. Piped, it keeps each message on one line, unless COLUMNS gives a width."""
    unlimited = not sys.stdout.isatty() and not os.environ.get("COLUMNS", "").isdigit()
    return Console(width=_UNLIMITED if unlimited else None, highlight=False, markup=False, emoji=False)


def print_run(run: Run, console: Console) -> None:
    """Print where the run was measured, and then each of its tables."""
    lines = list(paragraph(Text(printable(provenance(run)), "dim"), console))
    for sheet in sheets(run):
        lines += [Text(), *_sheet(sheet, console)]
    if not run.cases:
        lines += [Text(), Text("Nothing could run: no combination of the axes applies.", "bold")]
    print_lines(lines, console)


def print_lines(lines: list[Text], console: Console) -> None:
    if not console.color_system:  # Twenty times as fast, which a large sweep notices.
        console.file.write("".join(line.plain.rstrip() + "\n" for line in lines))
        return
    for line in lines:
        line.rstrip()
        console.print(line, soft_wrap=True)


def paragraph(text: Text, console: Console, lead: Text | None = None) -> Iterator[Text]:
    """`text`, wrapped at spaces and hanging from `lead`. A long path or command is never broken."""
    lead = lead or Text()
    room = max(20, console.width - lead.cell_len)
    start = 0
    for line in textwrap.wrap(text.plain, room, break_long_words=False, break_on_hyphens=False) or [""]:
        start = text.plain.index(line, start)
        yield Text.assemble(lead, text[start : start + len(line)])
        lead, start = Text(" " * lead.cell_len), start + len(line)


def remark_lines(remarks: Sequence[Remark], console: Console) -> Iterator[Text]:
    """Each remark, wrapped beside its tag, and then a blank line if there are any."""
    indent = max((len(remark.tag) for remark in remarks), default=0)
    for remark in remarks:
        tag = Text(remark.tag.rjust(indent) + "  ", _TAG_STYLES.get(remark.tag, "dim"))
        yield from paragraph(Text(printable(remark.text)), console, tag)
    if remarks:
        yield Text()


def _sheet(sheet: Sheet, console: Console) -> Iterator[Text]:
    settings = Text(printable(settings_text(sheet.settings, "  ")))
    yield from paragraph(settings, console, Text(printable(sheet.benchmark) + "  ", "bold cyan"))
    for columns in _fitted(sheet, console) if sheet.rows else ():
        yield Text()
        yield from draw(columns, [_style(entry, sheet) for entry in sheet.rows], console.width)
    by_part = sheet.breakdown.columns(_MOST_PARTS) if sheet.breakdown else []
    for table in filter(None, [sheet.phases, by_part]):
        labels = [column for column in table if not column.unit]
        for columns in _split(labels, table[len(labels) :], console):
            yield Text()
            yield from draw(columns, [""] * len(columns[0].cells), console.width)
    yield Text()
    yield from remark_lines(sheet.remarks, console)
    yield from paragraph(Text(printable(sheet.verdict), "bold"), console)
    stressed = sheet.stressed
    for text in sheet.conclusion:
        yield Text()
        yield from paragraph(Text(printable(text), "bold" if text in stressed else ""), console)


def _fitted(sheet: Sheet, console: Console) -> list[list[Column]]:
    """The fullest layout that fits; failing that, several tables that each repeat the labels."""
    full = sheet.labels + figure_columns(sheet.rows, ranges=True)
    if (spare := console.width - width_of(full)) >= 0:
        return [_with_bars(full, sheet, spare - GAP) if console.is_terminal else full]
    return _split(sheet.labels, figure_columns(sheet.rows, ranges=False), console)


def _split(labels: list[Column], figures: list[Column], console: Console) -> list[list[Column]]:
    """Spread the figures over as many tables as the console's width needs, each with the labels."""
    if width_of(labels + figures, gap=1) <= console.width:
        return [labels + figures]
    tables = [[*labels, figures[0]]]
    for column in figures[1:]:
        if width_of([*tables[-1], column]) > console.width:
            tables.append([*labels])
        tables[-1].append(column)
    return tables


def _with_bars(columns: list[Column], sheet: Sheet, room: int) -> list[Column]:
    """Add a bar after each speed-up, if there is `room` for one."""
    after = next((i + 1 for i, column in enumerate(columns) if column.title == SPEEDUP), None)
    if after is None or room < _BAR_WIDTHS[0]:
        return columns
    longest = max(entry.speedup or 0 for entry in sheet.rows)
    lengths = (round((entry.speedup or 0) / longest * min(room, _BAR_WIDTHS[-1]) * 8) for entry in sheet.rows)
    bars = [("█" * (eighths // 8) + _EIGHTHS[eighths % 8]).rstrip() for eighths in lengths]
    return [*columns[:after], Column("", "", bars, left=True), *columns[after:]]


def _style(entry: Entry, sheet: Sheet) -> str:
    if entry.case.outcome.status == "wrong":
        return "red"
    return "bold green" if entry.rank == 1 and sheet.labels[0].title == "#" else ""
