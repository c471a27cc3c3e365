"""The view of a run: one of its sheets, with the cards and charts that its benchmark declared."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from headrace._note import Note
from headrace._report.columns import figure_columns
from headrace._report.labels import telling_apart
from headrace._report.sheets import Group, Sheet, groups, provenance, sheet_of
from headrace._report.text import counted, settings_text
from headrace._report.views import page, parts
from headrace._report.views.page.scene import Scene
from headrace._report.views.parts import Json
from headrace._report.views.tables import Paging, case_text, case_token, table, table_section, whole_number
from headrace._results.case import Case
from headrace._results.file import without_collection
from headrace._results.ranking import Entry
from headrace._results.run import Run
from headrace.page import Bars, Lines, Page

_MOST_WORKLOADS_AT_ONCE = 1000
_MOST_PARTS = 200
_MOST_CHARTED_SHEETS = 100
_QUERY = ("workload", "page", "filter")

# For a benchmark that declares no page.
_PAGE_OF_A_RACE = Page([Bars(), Lines()])
_PAGE_OF_WORKLOADS = Page([Lines(), Bars()])


def run_view(run: Run, query: Mapping[str, str]) -> Json:
    """The view of one workload.

    `query` may choose a `workload` and a `page` of the table, both counted from 1, and `filter` the table.
    With a `benchmark`, the run's other benchmarks are left out.
    """
    with without_collection():
        found, paging = _groups(run), Paging.of(query)
        if name := query.get("benchmark"):
            found = [group for group in found if group.benchmark == name]
        chosen = whole_number(query, "workload", most=len(found) or 1)
        if not found:
            return _empty(run, name)
        group = found[chosen - 1]
        relatives = [case for case in run.cases if case.benchmark == group.benchmark]
        asked = {key: query[key] for key in _QUERY if key in query}
        return _view(run, group, relatives, paging, _choices(found, chosen), asked)


def whole_views(run: Run) -> list[Json]:
    """A view of each workload with every row, for a page that has no server to ask.

    Only the first has the choice of workloads. Of very many, only the first hundred have charts.
    """
    found, everything = _groups(run), Paging(size=sys.maxsize)
    relatives: dict[str, list[Case]] = defaultdict(list)
    for case in run.cases:
        relatives[case.benchmark].append(case)
    views = []
    for place, group in enumerate(found):
        charted = relatives[group.benchmark] if place < _MOST_CHARTED_SHEETS else None
        choices = _choices(found, 1) if place == 0 else []
        views.append(_view(run, group, charted, everything, choices, {}))
    return views or [_empty(run)]


def _groups(run: Run) -> list[Group]:
    """The run's sheets. Under a page that is about one race, workloads stay apart even if nothing races."""
    found = []
    for group in groups(run):
        tables = [group.workloads]
        if len(group.workloads) > 1 and page.is_about_one_race(_page(run, group)[0]):
            tables = [[cases] for cases in group.workloads]
        found += [replace(group, workloads=workloads, with_notes=True) for workloads in tables]
    return found


def _page(run: Run, group: Group) -> tuple[Page, Json | None]:
    """The benchmark's page, and a banner if it is malformed. That must not keep anybody from the results."""
    standard = _PAGE_OF_A_RACE if len(group.workloads) == 1 else _PAGE_OF_WORKLOADS
    record = run.benchmarks.get(group.benchmark)
    if record is None or record.page is None:
        return standard, None
    try:
        return page.read_page(record.page), None
    except ValueError as error:
        text = f"The file's own page cannot be drawn, so these are the standard charts: {error}."
        return standard, parts.banner("malformed-page", text)


def _empty(run: Run, benchmark: str | None = None) -> Json:
    nothing = parts.banner("empty", "There are no cases: no combination of the axes applies.")
    title = benchmark or ", ".join(run.benchmarks) or "Run"
    return parts.view("run", title, [nothing], facts=provenance(run), command=run.command)


def _view(
    run: Run,
    group: Group,
    relatives: Sequence[Case] | None,
    paging: Paging,
    choices: list[Json],
    query: Mapping[str, str],
) -> Json:
    """One sheet's view. `relatives` are all its benchmark's cases; without them it has no cards or charts."""
    if len(group.workloads) > _MOST_WORKLOADS_AT_ONCE:  # They don't race, so a page needs only its own.
        workloads, place = paging.cut(group.workloads, lambda cases: case_text(cases[0]))
        sheet = sheet_of(run, group, workloads or group.workloads[:1])
        relatives = relatives if workloads else None
        rows: Sequence[int] = range(len(sheet.rows) if workloads else 0)
        verdict = f"{counted(len(group.workloads), 'case')}. Bars and notes are of the table's page."
    else:
        sheet = sheet_of(run, group)
        rows, place = paging.cut(range(len(sheet.rows)), lambda row: case_text(sheet.rows[row].case))
        verdict = sheet.verdict
    left = run.trials_left
    if left and not sheet.rows:
        verdict = "No result yet."
    declared, complaint = _page(run, group)
    body = [] if relatives is None else list(page.sections(Scene(run, sheet, declared, relatives)))
    about_table = ["Speed-ups are over the slowest row."] if len(sheet.races[0].ranked) > 1 else []
    if not any(section["id"] == "verdict" for section in body):
        after = next((n for n, section in enumerate(body) if section["type"] != "banner"), len(body))
        if body[after:] and body[after]["id"] == "headlines":
            after += 1
        body[after:after] = filter(None, [parts.statement("verdict", [verdict])])
    elif len(sheet.labels) > 2:  # The page's verdict is between contenders, and this one between settings.
        about_table.insert(0, verdict)
    unfinished = f"Unfinished: {counted(left, 'trial')} left, so figures and ranks may still change."
    sections = [
        parts.banner("unfinished", unfinished) if left else None,
        complaint,
        *body,
        parts.statement("conclusion", _conclusion(sheet), "Conclusion"),
        *_tables(sheet, rows, place, " ".join(about_table)),
        parts.notes([remark for remark in sheet.remarks if remark.kind != "not_run"]),
    ]
    return parts.view(
        "run",
        declared.title or sheet.benchmark,
        sections,
        facts=provenance(run),
        command=run.command,
        settings=sheet.settings,
        choices=choices,
        query=query,
    )


def _conclusion(sheet: Sheet) -> list[str]:
    """The paragraphs that are not about some other workload."""
    return [
        text
        for text in sheet.conclusion
        if not isinstance(text, Note) or any(text.holds_for(race.workload) for race in sheet.races)
    ]


def _tables(sheet: Sheet, rows: Sequence[int], place: Json, about: str) -> Iterator[Json]:
    if not (sheet.rows or place["filter"] or place["total"]):
        return
    entries = [sheet.rows[row] for row in rows]
    tables = []
    if entries:
        labels = [replace(column, cells=[column.cells[row] for row in rows]) for column in sheet.labels]
        raced = len(sheet.races) == 1 and len(sheet.rows) > 1
        extras = [{"case": case_token(e.case), "tone": _tone(e, raced)} for e in entries]
        if place["size"] == sys.maxsize:  # The page filters these itself.
            extras = [row | {"text": case_text(e.case)} for row, e in zip(extras, entries, strict=True)]
        tables.append(table(labels + figure_columns(entries, ranges=True), extras))
    yield table_section("table", "All figures", tables, place, about)
    if sheet.phases:
        shown = set(map(id, entries))
        phased = [entry for entry in sheet.rows if entry.case.phases()]
        every = table(sheet.phases, [{} for _ in phased])
        every["rows"] = [row for row, e in zip(every["rows"], phased, strict=True) if id(e) in shown]
        if every["rows"]:
            yield table_section("phases", "Phases", [every])
    if sheet.breakdown:
        columns = sheet.breakdown.columns(_MOST_PARTS)
        by_part = table(columns, [{} for _ in columns[0].cells])
        yield table_section("breakdown", f"Time by {sheet.breakdown.of}", [by_part])


def _tone(entry: Entry, raced: bool) -> str:
    if entry.case.outcome.status == "wrong":
        return "bad"
    return "best" if raced and entry.rank == 1 else ""


def _choices(found: list[Group], chosen: int) -> list[Json]:
    """The menu of the run's sheets, if it has several."""
    if len(found) < 2:
        return []
    workloads: dict[str, list[Json]] = defaultdict(list)
    for group in found:
        workloads[group.benchmark].append(group.workloads[0][0].workload)
    naming = {benchmark: telling_apart(own[0], own) for benchmark, own in workloads.items()}
    options = {}
    for number, group in enumerate(found, 1):
        workload = group.workloads[0][0].workload
        benchmark = group.benchmark if len(workloads) > 1 else ""
        settings = settings_text({name: workload.get(name) for name in naming[group.benchmark]}, ", ")
        options[str(number)] = ": ".join(filter(None, [benchmark, settings]))
    label = "Workload" if len(workloads) < len(found) else "Benchmark"
    return [parts.choice("workload", label, str(chosen), options)]
