"""The view of a comparison: ratios with intervals and verdicts, and the cases that gave none."""

import math
from collections.abc import Mapping, Sequence

from headrace._report.comparison.remarks import remarks, summary
from headrace._report.comparison.tables import advice_marks, percent, ratio_text, tables, verdict_words
from headrace._report.text import settings_text
from headrace._report.views import figures, parts
from headrace._report.views.parts import TONES, Json
from headrace._report.views.tables import Paging, case_token, table, table_section
from headrace._results.case import Case
from headrace._results.comparison.result import Comparison, Row
from headrace._results.errors import InputError

_COLORS = {
    "faster": "var(--good)",
    "slower": "var(--bad)",
    "same": "var(--series-8)",
    "inconclusive": "var(--series-3)",
}
_MOST_DOUBTS = 3  # Beside the summary. The notes have them all.
_WIDEST_BAND = 10_000.0  # As a threshold. Any that is wider fills the chart just the same.
_URGENCY = {"slower": 0, "faster": 0, "inconclusive": 1, "same": 2}
_MEANINGS = {
    "faster": "Clearly better",
    "slower": "Clearly worse",
    "same": "Within the threshold",
    "inconclusive": "Too noisy to tell",
}


def comparison_view(comparison: Comparison, query: Mapping[str, str]) -> Json:
    """`query` may choose a `verdict` and a `page`, counted from 1, and `filter` the rows."""
    verdict = query.get("verdict", "")
    if verdict and verdict not in comparison.counts:
        raise InputError(f"verdict={verdict[:40]}: choose one of {', '.join(comparison.counts)}")
    chosen = [row for row in comparison.rows if verdict in ("", row.verdict)]
    rows, place = Paging.of(query).cut(chosen, _text)
    marks = advice_marks(rows)
    shown = [
        table(
            each.labels + each.figures + each.findings,
            [{"tone": TONES.get(row.verdict, ""), "case": _token(row)} for row in each.rows],
            "  ".join(each.heading),
        )
        for each in tables(rows, marks)
    ]
    # What went amiss and how far to trust the rows must not be lost among hundreds of added cases.
    found = sorted(remarks(comparison, marks), key=lambda r: r.tag in ("added", "removed", "skipped"))
    found = [remark for remark in found if remark.text not in comparison.cautions]
    words = verdict_words(comparison.rows)
    sections = [
        *(parts.banner(f"caution-{n}", text) for n, text in enumerate(comparison.cautions)),
        parts.statement("verdict", [summary(comparison), *comparison.undecided[:_MOST_DOUBTS]]),
        parts.cards("headlines", _cards(comparison, words) if comparison.rows else []),
        parts.charts([_ratios(chosen, words)]),
        table_section("table", "All ratios", shown, place) if comparison.rows else None,
        parts.notes(found),
    ]
    options = {"": "all"} | {name: f"{words[name]} ({count:,})" for name, count in comparison.counts.items()}
    return parts.view(
        "comparison",
        "Comparison",
        sections,
        choices=[parts.choice("verdict", "Verdict", verdict, options)] if len(comparison.rows) > 1 else [],
        query={name: query[name] for name in ("verdict", "page", "filter") if name in query},
    )


def _text(row: Row) -> str:
    """What a filter looks through."""
    verdict = verdict_words([row])[row.verdict]
    return f"{row.file or ''} {row.benchmark} {settings_text(row.params)} {row.measurement} {verdict}"


def _token(row: Row) -> str:
    """Names the row's series within the new run: its case, and after a colon its measurement."""
    return f"{case_token(Case(benchmark=row.benchmark, workload=row.params))}:{row.measurement}"


def _cards(comparison: Comparison, words: Mapping[str, str]) -> list[Json]:
    mean = comparison.geometric_mean
    found = [parts.card("New over old", f"{ratio_text(mean)}×", "", "Geometric mean")] if mean else []
    for verdict, count in comparison.counts.items():
        tone = TONES.get(verdict, "") if count else ""
        found.append(parts.card(words[verdict].capitalize(), f"{count:,}", "", _MEANINGS[verdict], tone=tone))
    return found


def _ratios(rows: Sequence[Row], words: Mapping[str, str]) -> Json | None:
    rated = [(row.ratio, row) for row in rows if row.ratio]
    if not rated:
        return None
    clearest = sorted(rated, key=lambda pair: (_urgency(pair[1]), -abs(math.log(pair[0]))))
    shown = sorted(clearest[: figures.MOST_BARS], key=lambda pair: -pair[0])
    ratios, rows = [ratio for ratio, _ in shown], [row for _, row in shown]
    names = _names(rows)
    intervals = [f" ({ratio_text(r.low)}–{ratio_text(r.high)})" if r.low and r.high else "" for r in rows]
    values = [f"{ratio_text(ratio)}× · {words[row.verdict]}" for ratio, row in shown]
    traces = []
    for verdict, color in _COLORS.items():
        if own := [place for place, row in enumerate(rows) if row.verdict == verdict]:
            whiskers = {
                "array": [(rows[p].high or ratios[p]) - ratios[p] for p in own],
                "arrayminus": [ratios[p] - (rows[p].low or ratios[p]) for p in own],
            }
            texts = [(names[p], f"{ratio_text(ratios[p])}×{intervals[p]}, {words[verdict]}") for p in own]
            traces.append(
                {
                    "type": "scatter",
                    "mode": "markers",
                    "x": [ratios[place] for place in own],
                    "y": own,
                    "marker": {"color": color, "size": 9},
                    "error_x": whiskers | {"color": color, "thickness": 2, "width": 0},
                    "hovertext": ["<br>".join(map(figures.label, lines)) for lines in texts],
                    "hoverinfo": "text",
                }
            )
    threshold = min(row.threshold for row in rows)
    margin = min(threshold, _WIDEST_BAND)
    upright = {"yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    band = {"type": "rect", "x0": 1 / (1 + margin), "x1": 1 + margin, "line": {"width": 0}}
    shapes = [
        upright | band | {"fillcolor": "var(--neutral)", "opacity": 0.22},
        upright | {"type": "line", "x0": 1, "x1": 1, "line": {"color": "var(--muted)", "width": 1}},
    ]
    ends = [end for row in rows for end in (row.low, row.high) if end]
    layout = figures.rows_layout(names, values, _ratio_axis(ratios, ends, margin), tracks=True, shapes=shapes)
    about = f"The band is the threshold of {percent(threshold)}."
    if ends:
        about = f"Lines are intervals. {about}"
    if len(shown) < len(rated):
        about += f" The {len(shown)} most notable of {len(rated):,}."
    legend = {
        words[name]: color for name, color in _COLORS.items() if any(row.verdict == name for row in rows)
    }
    return figures.chart(
        "New over old", about, {"data": traces, "layout": layout}, legend=legend, width="whole"
    )


def _urgency(row: Row) -> int:
    return 0 if row.suspect else _URGENCY[row.verdict]


def _ratio_axis(ratios: list[float], ends: list[float], threshold: float) -> Json:
    """Logarithmic and centred on 1, so that half and twice look alike. A vast interval runs off its edge."""
    reach = max(abs(math.log10(ratio)) for ratio in [*ratios, (1 + threshold) ** 2, 1.02])
    reach = min(max([reach, *(abs(math.log10(end)) for end in ends)]), 2.5 * reach)
    ticks = [float(f"{10 ** (reach * step / 2):.{2 if reach > 0.15 else 3}g}") for step in range(-2, 3)]
    texts = [f"{tick:g}×" for tick in ticks]
    span = [-reach * 1.15, reach * 1.15]
    return figures.axis("new over old", type="log", range=span, tickvals=ticks, ticktext=texts)


def _names(rows: Sequence[Row]) -> list[str]:
    """Names each row by what tells it from the others."""
    described = [
        [r.file or "", r.benchmark, *(settings_text({n: v}) for n, v in r.params.items()), r.measurement]
        for r in rows
    ]
    shared = set(described[0]).intersection(*described)
    return [
        " ".join(word for word in words if word and word not in shared) or row.benchmark
        for words, row in zip(described, rows, strict=True)
    ]
