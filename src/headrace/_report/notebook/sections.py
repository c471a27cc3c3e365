"""A view as HTML, with the elements and classes that `static/view.js` gives it, but without its controls."""

import re
from collections.abc import Callable, Iterator

from headrace._report.notebook.markup import Content, Markup, element
from headrace._report.notebook.svg import plot
from headrace._report.views.parts import Json

_MOST_CARDS_IN_A_ROW = 6


def view_html(view: Json) -> Markup:
    settings = [element("li", element("span.muted", name), f" {value}") for name, value in view["settings"]]
    head = element(
        "header.v-head",
        element("h2", view["title"]),
        view["facts"] and element("p.muted", view["facts"]),
        settings and element("ul.v-settings", settings),
    )
    return element("div.view", head, map(_section, view["sections"]), data_kind=view["kind"])


def _section(section: Json) -> Markup:
    about = section.get("about") and element("p.muted", section["about"])
    return element(
        "section",
        section.get("title") and element("header", element("h3", section["title"]), about),
        _SECTIONS[section["type"]](section),
        data_section=section["id"],
        data_tone=section.get("tone"),
        # Where styles are stripped, these would be a heap of words. The style sheet shows them.
        hidden="hidden" if section["type"] in ("charts", "cards", "ranking") else None,
    )


def _prose(text: str) -> Content:
    """Text in which `backticks` mark code."""
    pieces = re.split("`([^`]+)`", text)
    return [element("code", piece) if place % 2 else piece for place, piece in enumerate(pieces)]


def _badge(text: str) -> Content:
    return text and element("span.v-badge", text)


def _figure(card: Json) -> Markup:
    return element("p.v-figure", element("strong", card["value"]), f" {card['unit']}")


def _fill(part: Json) -> Markup:
    return element("span", style=f"width:{part['share'] or 0:.1%};--color:{part['color']}")


def _facts(card: Json) -> Content:
    lines = [element("div", element("dt", name), element("dd", value)) for name, value in card["facts"]]
    return lines and element("dl.v-facts", lines)


def _headlines(section: Json) -> Markup:
    count = min(len(section["cards"]), _MOST_CARDS_IN_A_ROW)
    return element("div.v-cards", map(_headline, section["cards"]), style=f"--count:{count}")


def _headline(card: Json) -> Markup:
    fills = [_fill(part) for part in card["parts"] if part["share"]]
    lines = [
        element(
            "div",
            element("dt", part["name"]),
            element("dd", part["value"], element("span.muted", f"{part['share'] or 0:.0%}")),
            style=f"--color:{part['color']}",
        )
        for part in card["parts"]
    ]
    return element(
        "div.card.v-headline",
        element("p.v-label", card["label"], _badge(card["badge"])),
        _figure(card),
        card["detail"] and element("p.v-detail", _prose(card["detail"])),
        fills and element("div.v-meter.v-split", fills),
        lines and element("dl.v-parts", lines),
        _facts(card),
        data_tone=card["tone"],
    )


def _ranking(section: Json) -> Iterator[Markup]:
    if section["cards"]:
        yield element("ol.v-ranking", map(_ranked, section["cards"]))
    if section["absent"]:
        yield element("ul.v-absent", map(_absent, section["absent"]))


def _ranked(card: Json) -> Markup:
    rank = element("span.v-rank", str(card["rank"] or ""))
    return element(
        "li.card.v-ranked",
        element("div.v-contender", rank, element("h4", card["name"]), _badge(card["badge"])),
        _figure(card),
        element("p.v-detail", card["detail"]),
        element("div.v-meter", _fill(card)),
        _facts(card),
        (element("p.v-caveat", caveat) for caveat in card["caveats"]),
        data_tone=card["tone"],
    )


def _absent(line: Json) -> Markup:
    reason = element("span.muted", _prose(line["reason"]))
    return element(
        "li", element("strong", line["name"]), _badge(line["status"]), reason, data_tone=line["tone"]
    )


def _chart(chart: Json) -> Markup:
    legend = [element("li", key["name"], style=f"--color:{key['color']}") for key in chart["legend"]]
    figure = chart["figure"]
    return element(
        f"figure.card.v-chart.v-{chart['width']}",
        element("figcaption", element("h4", chart["title"]), element("p.muted", chart["about"])),
        legend and element("ul.v-legend", legend),
        plot(figure, chart["title"])
        if figure
        else element("div.v-lack", element("p", _prose(chart["lack"]))),
    )


def _tables(section: Json) -> Markup:
    tables = [
        [table["heading"] and element("h4", table["heading"]), element("div.v-scroll", _table(table))]
        for table in section["tables"]
    ]
    paging, rest = section["paging"], None
    if paging and paging["total"] > paging["size"]:
        rest = f"The first {paging['size']} of {paging['total']:,}. The result's `rows` has them all."
    return element("div.card.v-tables", tables, rest and element("p.v-bar.muted", _prose(rest)))


def _table(table: Json) -> Markup:
    columns, rows = table["columns"], table["rows"]
    sides = [".v-left" if column["left"] else "" for column in columns]
    has_margins = [any(row["margins"][n] for row in rows if "margins" in row) for n in range(len(columns))]

    def cell(row: Json, place: int) -> Markup:
        text = row["cells"][place]
        margin = has_margins[place] and element("small", f" {row['margins'][place]}")
        return element(
            f"td{sides[place]}", _badge(text) if columns[place]["title"] == "verdict" else text, margin
        )

    heads = (
        element(f"th{side}", column["title"], column["unit"] and element("small", f" {column['unit']}"))
        for column, side in zip(columns, sides, strict=True)
    )
    head = any(column["title"] for column in columns) and element("thead", element("tr", heads))
    lines = (element("tr", [cell(r, n) for n in range(len(columns))], data_tone=r.get("tone")) for r in rows)
    return element("table", head, element("tbody", lines))


def _note(note: Json) -> Markup:
    tag = element("span.v-badge", note["tag"])
    return element("li", tag, element("p", _prose(note["text"])), data_tone=note["tone"])


_SECTIONS: dict[str, Callable[[Json], Content]] = {
    "banner": lambda section: element("p.v-banner", _prose(section["text"])),
    "verdict": lambda section: element(
        "div.v-verdict", (element("p", _prose(p)) for p in section["paragraphs"])
    ),
    "cards": _headlines,
    "ranking": _ranking,
    "charts": lambda section: element("div.v-charts", map(_chart, section["charts"])),
    "table": _tables,
    "notes": lambda section: element("ul.card.v-notes", map(_note, section["notes"])),
}
