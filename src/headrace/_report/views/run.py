"""The view of a run: one of its sheets, with the cards and charts that suit the benchmark."""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from headrace._report.columns import figure_columns
from headrace._report.labels import telling_apart
from headrace._report.remarks import Remark
from headrace._report.sheets import Group, Sheet, groups, provenance, sheet_of
from headrace._report.text import counted, settings_text
from headrace._report.views import conv, generic, loader, parts, pipeline, storage
from headrace._report.views.parts import Json
from headrace._report.views.scene import Scene
from headrace._report.views.tables import Paging, case_text, case_token, table, table_section, whole_number
from headrace._results.case import NOT_RUN, Case
from headrace._results.file import without_collection
from headrace._results.ranking import Entry
from headrace._results.run import Run

_Sections = Callable[[Scene], Iterable[Json | None]]

# A suite's title, its sections, and the knobs that tell it from a user's benchmark of the same name.
_SUITES: dict[str, tuple[str, _Sections, set[str]]] = {
    "loader": ("Loader race", loader.sections, loader.KNOBS),
    "conv": ("Convolution race", conv.sections, conv.KNOBS),
    "storage": ("Storage race", storage.sections, storage.KNOBS),
    "pipeline": ("Pipeline race", pipeline.sections, pipeline.KNOBS),
}
_MOST_WORKLOADS_AT_ONCE = 1000
_MOST_CHARTED_SHEETS = 100


def run_view(run: Run, query: Mapping[str, str]) -> Json:
    """`query` may choose a `workload` and a `page`, both counted from 1, and `filter` the table."""
    with without_collection():
        found, paging = _groups(run), Paging.of(query)
        chosen = whole_number(query, "workload", most=len(found) or 1)
        asked = {name: query[name] for name in ("workload", "page", "filter") if name in query}
        if not found:
            return _empty(run)
        group = found[chosen - 1]
        relatives = [case for case in run.cases if case.benchmark == group.benchmark]
        return _view(run, group, relatives, paging, _choices(found, chosen), asked)


def whole_views(run: Run) -> list[Json]:
    """A view of each workload with every row, for a page that has no server to ask.

    Only the first has the choice of workloads. Of very many, only the first hundred have charts.
    """
    found, everything = _groups(run), Paging(size=sys.maxsize)
    relatives: dict[str, list[Case]] = defaultdict(list)
    for case in run.cases:
        relatives[case.benchmark].append(case)
    return [
        _view(
            run,
            group,
            relatives[group.benchmark] if place < _MOST_CHARTED_SHEETS else None,
            everything,
            [] if place else _choices(found, 1),
            {},
        )
        for place, group in enumerate(found)
    ] or [_empty(run)]


def _groups(run: Run) -> list[Group]:
    """A suite's cards are about one workload, so its workloads stay apart even where nothing races."""
    found = []
    for group in groups(run):
        apart = [[cases] for cases in group.workloads] if _suite(run, group) else [group.workloads]
        found += [replace(group, workloads=workloads, with_notes=True) for workloads in apart]
    return found


def _suite(run: Run, group: Group) -> tuple[str, _Sections] | None:
    if run.origin or group.benchmark not in _SUITES:
        return None
    title, sections, knobs = _SUITES[group.benchmark]
    return (title, sections) if knobs <= group.workloads[0][0].knobs.keys() else None


def _empty(run: Run) -> Json:
    nothing = parts.banner("empty", "There are no cases: no combination of the axes applies.")
    title = ", ".join(run.benchmarks) or "Run"
    return parts.view("run", title, [nothing], facts=provenance(run), command=run.command)


def _view(
    run: Run,
    group: Group,
    relatives: Sequence[Case] | None,
    paging: Paging,
    choices: list[Json],
    query: Mapping[str, str],
) -> Json:
    """Without `relatives` it has no cards or charts."""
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
    unfinished = f"Unfinished: {counted(left, 'trial')} left, so figures and ranks may still change."
    title, own = _suite(run, group) or (sheet.benchmark, generic.sections)
    body = list(filter(None, own(Scene(run, sheet, relatives)))) if relatives is not None else []
    about = "Speed-ups are over the slowest row." * (len(sheet.races[0].ranked) > 1)
    if any(section["id"] == "verdict" for section in body):
        about = f"{verdict} {about}" if len(sheet.labels) > 2 else about
    elif said := parts.statement("verdict", ["No result yet." if left and not sheet.rows else verdict]):
        body.insert(1 if body and body[0]["id"] == "headlines" else 0, said)
    sections = [
        parts.banner("unfinished", unfinished) if left else None,
        *body,
        parts.statement("conclusion", sheet.conclusion, "Conclusion"),
        *_tables(sheet, rows, place, about),
        parts.notes([remark for remark in sheet.remarks if not _is_pending(remark)]),
    ]
    return parts.view(
        "run",
        title,
        sections,
        facts=provenance(run),
        command=run.command,
        settings=sheet.settings,
        choices=choices,
        query=query,
    )


def _is_pending(remark: Remark) -> bool:
    return remark.tag == NOT_RUN.status and remark.text.endswith(str(NOT_RUN.reason))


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


def _tone(entry: Entry, raced: bool) -> str:
    return "bad" if entry.case.outcome.status == "wrong" else "best" if raced and entry.rank == 1 else ""


def _choices(found: list[Group], chosen: int) -> list[Json]:
    if len(found) < 2:
        return []
    workloads: dict[str, list[Json]] = defaultdict(list)
    for group in found:
        workloads[group.benchmark].append(group.workloads[0][0].workload)
    naming = {benchmark: telling_apart(own[0], own) for benchmark, own in workloads.items()}
    options = {}
    for number, group in enumerate(found, 1):
        workload = group.workloads[0][0].workload
        settings = settings_text({name: workload.get(name) for name in naming[group.benchmark]}, ", ")
        options[str(number)] = ": ".join(filter(None, [group.benchmark * (len(workloads) > 1), settings]))
    label = "Workload" if len(workloads) < len(found) else "Benchmark"
    return [parts.choice("workload", label, str(chosen), options)]
