"""Banners and headline cards."""

from collections.abc import Iterator

from headrace import page
from headrace._report.text import counted, value_text
from headrace._report.units import number, span
from headrace._report.views import parts
from headrace._report.views.page.ranking import why_absent
from headrace._report.views.page.scene import Scene, caveat_kinds, phrase
from headrace._report.views.parts import Json
from headrace._report.views.readings import Reading
from headrace._results.statistics import Estimate

_NO_RESULT = "No result yet."


def notice(part: page.Notice, scene: Scene) -> Iterator[Json]:
    if value := scene.workload.get(part.when):
        yield parts.banner("notice", part.text.replace("{}", value_text(value)))


def fastest(part: page.Fastest, scene: Scene) -> Iterator[Json]:
    if not scene.ranked:
        yield parts.card(part.label or "Fastest", detail=_NO_RESULT)
        return
    best = scene.ranked[0]
    label, details = part.label or "Fastest", [scene.name(best), phrase(scene.setting_beside_name(best))]
    if (measurement := best.timings[0].name) != "time":
        if part.label:
            details.append(measurement)
        else:
            label += f" {measurement}"
    badge = ""
    if any(scene.name(leader) != scene.name(best) for leader in scene.leaders):
        badge = "Tied"
    elif others := len(scene.leaders) - 1:
        details.append(f"tied with {counted(others, 'other setting')}")
    detail = " · ".join(filter(None, [*details, *caveat_kinds(best)]))
    yield parts.card(label, *scene.speed(best).texts, detail, tone="best", badge=badge)


def recommended(part: page.Recommended, scene: Scene) -> Iterator[Json]:
    if not (chosen := scene.recommended):
        yield parts.card(part.label, detail=_NO_RESULT)
        return
    tied = len(scene.leaders)
    why = f"The cheapest of {tied:,} that are tied for fastest" if tied > 1 else "The fastest"
    setting = phrase(scene.setting_beside_name(chosen))
    yield parts.card(part.label, scene.name(chosen), setting, why, tone="best")


def figure(part: page.Figure, scene: Scene) -> Iterator[Json]:
    if not (best := scene.best) or not (reading := scene.reading(best, part.figure)):
        return
    is_repeat = part.figure == best.timings[0].name and any(
        isinstance(other, page.Fastest) for other in scene.page.parts
    )
    if not is_repeat:
        yield parts.card(part.label, *reading.texts, part.about or reading.interval())


def speedup(part: page.Speedup, scene: Scene) -> Iterator[Json]:
    if not scene.best:
        yield parts.card(part.label, detail=_NO_RESULT)
        return
    contenders = {scene.name(entry): entry for entry in scene.race_of_contenders.entries}
    rival = scene.ranked[-1] if part.over is None else contenders.get(part.over)
    if not rival:
        yield parts.card(part.label, detail=f"{part.over} is not in this run.")
        return
    if not rival.rank:
        yield parts.card(part.label, detail=f"{part.over}: {why_absent(rival)[1] or 'not ranked'}")
        return
    preferred = [contenders.get(part.of or ""), scene.best, *contenders.values()]
    subject = next((e for e in preferred if e and e.rank and e.case is not rival.case), None)
    if not subject:
        yield parts.card(part.label, detail="Nothing else has a result.")
        return
    ratio = rival.cost.over(subject.cost)
    detail = " · ".join([f"{scene.name(subject)} over {part.over or 'the slowest'}", *caveat_kinds(subject)])
    yield parts.card(part.label, f"{number(ratio.value)}×", span(ratio), detail)


def run_fact(part: page.RunFact, scene: Scene) -> Iterator[Json]:
    record, workload = scene.record, scene.workload
    if metric := record.metric(part.note, workload):
        value, unit = Reading(Estimate(metric.value, None, None, 1), metric.unit).texts
        name = str(metric.note)
        detail = name[:1].upper() + name[1:]
    elif note := record.note(part.note, workload):
        stated = next((each for name, each in note.values.items() if name not in workload), "–")
        if isinstance(stated, list):
            value, unit, detail = f"{len(stated):,}", "", ", ".join(map(value_text, stated))
        else:
            value, unit, detail = value_text(stated), "", str(note)
    else:
        yield parts.card(part.label, detail="This run did not record it.")
        return
    beside = record.note(part.beside, workload) or ""
    yield parts.card(part.label, value, f"{unit} {beside}".strip(), detail)
