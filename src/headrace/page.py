"""The cards and charts of a benchmark's results, declared as `@hr.benchmark(page=Page(...))`.

A page is data. It is stored in the result file, which can then be drawn without the benchmark's code.

A *figure* is named as in `Run.rows`: a measurement, a metric, "peak_memory" or "cpu_cores". Where none is
named it is the headline measurement, as a time per call or as a rate.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from headrace._declaration import AXES, KNOBS, WORKLOADS, Declaration

__all__ = [
    "Bars",
    "Fastest",
    "Figure",
    "HeatMaps",
    "Lines",
    "Notice",
    "Page",
    "Phases",
    "Ranking",
    "Recommended",
    "RunFact",
    "SideBySide",
    "Speedup",
]

_MOST_PARTS = 30


class Part(Declaration):
    """Something on a page. Cards that follow each other share a row, and charts a grid."""


@dataclass(frozen=True)
class Notice(Part):
    """A banner, shown where the workload axis `when` is set. `{}` in the text stands for its value."""

    text: str
    _: KW_ONLY
    when: str = field(metadata=WORKLOADS)


@dataclass(frozen=True)
class Fastest(Part):
    """A card with the fastest case and its speed. By default the label names the measurement."""

    label: str = ""


@dataclass(frozen=True)
class Recommended(Part):
    """A card with the cheapest of the cases that are tied for fastest.

    That case then takes the fastest one's place on the other cards, and is marked in rankings and heat maps.
    """

    label: str = "Recommended setting"


@dataclass(frozen=True)
class Figure(Part):
    """A card with a figure of the fastest case. It is left out if that case has no such figure."""

    label: str
    figure: str | None = None
    _: KW_ONLY
    about: str = ""


@dataclass(frozen=True)
class Speedup(Part):
    """A card with one contender's speed-up over another; by default the best case's over the slowest."""

    label: str = "Speed-up"
    _: KW_ONLY
    of: str | None = None
    over: str | None = None


@dataclass(frozen=True)
class RunFact(Part):
    """A card with what the `prepare` hook stated in a `Note`, as a metric's name or as a note.

    Of a note it shows the first value; of a list, how many items it has.

    Attributes:
        note: The note's kind.
        beside: The kind of another note, whose sentence stands beside the value.
    """

    label: str
    note: str
    _: KW_ONLY
    beside: str = ""


@dataclass(frozen=True, kw_only=True)
class Ranking(Part):
    """A ranked card for each contender at its fastest setting, or for each of the `top` cases.

    Attributes:
        baseline: The contender that speed-ups are over; else the slowest.
        figures: More figures for each card, each with its label.
    """

    top: int | None = None
    baseline: str | None = None
    figures: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.top is not None and self.top < 1:
            raise ValueError(f"Ranking(top={self.top}): give at least 1, or leave it out")


@dataclass(frozen=True)
class SideBySide(Part):
    """A card with the speed and phases of each of a knob's values, in a row for each setting of the others.

    Attributes:
        values: The knob's values, as flags spell them, each with its label. By default all that were raced.
        contender: Whose cases are shown, if it is in the run; else the first contender's.
        figures: More figures for each card, each with its label.
    """

    title: str
    knob: str = field(metadata=KNOBS)
    _: KW_ONLY
    values: Mapping[str, str] = field(default_factory=dict)
    contender: str | None = None
    figures: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Bars(Part):
    """A chart with a bar for each case, or for the fastest case at each value of the axes `by`.

    With a workload axis among them, the bars come from all the workloads that differ in nothing else.

    Attributes:
        about: A line of explanation.
        wide: Take the whole width of the page.
    """

    title: str = ""
    figure: str | None = None
    _: KW_ONLY
    by: str | Sequence[str] = field(default=(), metadata=AXES)
    about: str = ""
    wide: bool = False


@dataclass(frozen=True)
class Lines(Part):
    """A chart of speed against a numeric axis, or one for each that varies, with a line for each contender.

    Attributes:
        mark_cores: Shade the values past the machine's number of cores.
    """

    axis: str | None = field(default=None, metadata=AXES)
    _: KW_ONLY
    mark_cores: bool = False


@dataclass(frozen=True)
class Phases(Part):
    """A chart of each case's time, as a bar that is split into its phases.

    Attributes:
        mark: Knobs' values that a bar's name must state, such as one that keeps work out of the time.
    """

    title: str = "Where the time goes"
    _: KW_ONLY
    mark: Mapping[str, str] = field(default_factory=dict, metadata=KNOBS)


@dataclass(frozen=True, kw_only=True)
class HeatMaps(Part):
    """A map of speed over two knobs for each contender, all on one colour scale."""

    rows: str = field(metadata=KNOBS)
    columns: str = field(metadata=KNOBS)


@dataclass(frozen=True)
class Page(Declaration):
    """What stands above the table of a benchmark's results.

    Attributes:
        parts: Up to 30 cards and charts, from the top down. Neighbouring cards share a row, and charts
            a grid.
        title: The heading; by default the benchmark's name.
        contender: The knob that says who races, such as a library; the other knobs are its settings. Of
            several knobs, the first that is not None names a case. Each contender keeps one colour.
    """

    parts: Sequence[Part]
    _: KW_ONLY
    title: str = ""
    contender: str | Sequence[str] = field(default=(), metadata=KNOBS)

    def __post_init__(self) -> None:
        super().__post_init__()
        for part in self.parts:
            if not self.contender and (named := _contender_named(part)):
                raise ValueError(
                    f"Page: {type(part).__name__} names the contender {named!r}; "
                    "say with contender= which knob has that value"
                )
        if len(self.parts) > _MOST_PARTS:
            raise ValueError(f"Page: {len(self.parts):,} parts are too many; keep to {_MOST_PARTS}")


def _contender_named(part: Part) -> str | None:
    names = (getattr(part, name, None) for name in ("of", "over", "baseline", "contender"))
    return next(filter(None, names), None)
