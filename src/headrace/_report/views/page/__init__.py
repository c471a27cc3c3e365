"""Draws the cards and charts that a benchmark declared with `headrace.page`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from headrace import page
from headrace._report.views import parts
from headrace._report.views.page import bars, cards, heat_maps, phases, ranking, trends
from headrace._report.views.page.scene import Scene
from headrace._report.views.parts import Json

_Draw = Callable[[Any, Scene], Iterable[Json]]

# What each kind of part draws, and how. Cards and charts are gathered into sections.
_KINDS: dict[type[page.Part], tuple[str, _Draw]] = {
    page.Notice: ("sections", cards.notice),
    page.Fastest: ("cards", cards.fastest),
    page.Recommended: ("cards", cards.recommended),
    page.Figure: ("cards", cards.figure),
    page.Speedup: ("cards", cards.speedup),
    page.RunFact: ("cards", cards.run_fact),
    page.Ranking: ("sections", ranking.sections),
    page.SideBySide: ("sections", phases.side_by_side),
    page.Bars: ("charts", bars.charts),
    page.Lines: ("charts", trends.charts),
    page.Phases: ("charts", phases.charts),
    page.HeatMaps: ("sections", heat_maps.sections),
}


def read_page(stored: Any) -> page.Page:
    """The page that a result file holds as JSON. Raises ValueError, with the cause, if it is malformed."""
    kinds = {kind.__name__: kind for kind in _KINDS}
    try:
        found = []
        for part in stored["parts"]:
            if part["kind"] not in kinds:
                raise ValueError(f"this Headrace has no part called {part['kind']!r:.40}")
            found.append(kinds[part["kind"]](**_fields(part)))
        arguments: Json = _fields(stored) | {"parts": found}
        return page.Page(**arguments)
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from None
    except TypeError as error:
        raise ValueError(f"{error!s:.200}") from None


def is_about_one_race(declared: page.Page) -> bool:
    """Whether it has a part that cannot show several workloads at once."""
    return not all(
        isinstance(part, page.Lines) or (isinstance(part, page.Bars) and not part.by)
        for part in declared.parts
    )


def sections(scene: Scene) -> Iterator[Json]:
    """The page's sections, each with an id of its own."""
    seen: Counter[str] = Counter()
    for section in filter(None, _gathered(scene)):
        name = section["id"]
        seen[name] += 1
        yield section if seen[name] == 1 else section | {"id": f"{name}-{seen[name]}"}


def _gathered(scene: Scene) -> Iterator[Json | None]:
    for shape, neighbours in groupby(scene.page.parts, key=lambda part: _KINDS[type(part)][0]):
        drawn = [each for part in neighbours for each in _KINDS[type(part)][1](part, scene)]
        if shape == "cards":
            yield parts.cards("headlines", drawn)
        elif shape == "charts":
            yield parts.charts(drawn)
        else:
            yield from drawn


def _fields(stored: Json) -> Json:
    return {name: value for name, value in stored.items() if name != "kind"}
