"""What ts_benchmark logs: each repeat's MB/s, the boxes, and TensorStore's own metrics."""

import itertools
from collections.abc import Iterator

from headrace._suites.storage.boxes import shape_text
from headrace._suites.storage.config import Json
from headrace._suites.storage.room import size_text


def account(rows: list[Json]) -> Iterator[str]:
    """In full for a single case. For a race it would bury the tables."""
    timed = [row for row in rows if row["rate"]]
    if sum(row["headline"] for row in timed) != 1:
        if timed:
            yield "Each repeat's rate and TensorStore's metrics are in `headrace show FILE --format json`."
        return
    metrics = timed[0]["metrics"]
    for row in reversed(timed):  # Writes ran first.
        phase, params = row["measurement"], row["params"]
        repeats = [metrics[f"{phase}_repeat_{n + 1}"] for n in range(params[f"repeat_{phase}s"])]
        boxes = metrics[f"{phase}_boxes"]
        text = (
            f"{phase.capitalize()}: {megabytes(metrics[f'{phase}_overall'])} MB/s overall, "
            f"in {boxes:,.0f} box{'es' * (round(boxes) != 1)} of {shape_text(params['box'])} "
            f"({size_text(boxes * row['rate'] * row['seconds'])}) a repeat. "
            f"MB/s by repeat: {'; '.join(map(megabytes, repeats))}."
        )
        if traffic := metrics.get(f"{phase}_file_traffic"):
            text += (
                f" The library moved {traffic:,.2f}× those bytes {'from' if phase == 'read' else 'to'} files."
            )
        yield text
    own = sorted((name.rpartition("/"), value) for name, value in metrics.items() if name.startswith("/"))
    families = [
        f"{family}: " + ", ".join(f"{name}={value:,.0f}" for (_, _, name), value in members)
        for family, members in itertools.groupby(own, key=lambda item: item[0][0])
    ]
    if families:
        yield f"TensorStore's metrics over the timed repeats. {'; '.join(families)}."


def megabytes(rate: float) -> str:
    return f"{rate / 1e6:,.{0 if rate >= 1e8 else 1 if rate >= 1e6 else 3}f}"
