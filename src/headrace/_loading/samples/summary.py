"""The text of `print(samples)`."""

from collections.abc import Sequence

import numpy as np

from headrace._loading.samples.catalog import Catalog
from headrace._loading.samples.columns import Rows
from headrace._loading.samples.file_images import FileImages
from headrace._loading.samples.rules.grouping import which_image

_MOST_NAMED = 8


def summary(catalog: Catalog, rows: Rows) -> str:
    noun = catalog.medium.noun + ("" if len(catalog.images) == 1 else "s")
    of_all = "" if len(rows) == len(catalog.images) else f" of the {len(catalog.images):,}"
    facts = [("Labels", _labels(catalog)), ("Classes", _classes(catalog, rows))]
    if isinstance(catalog.images, FileImages) and catalog.images.rivals:
        facts.append(("Unclear", str(which_image(catalog.images.rivals, catalog.medium))))
    facts.append(("Fields", _some([*catalog.columns, *catalog.images.members])))
    facts += [
        ("Passed over", f"{each.what}: {each.number:,}, such as {each.example}")
        for each in catalog.passed_over
    ]
    if catalog.problems:
        first = catalog.problems[0]
        example = ": ".join(filter(None, (first.path, first.member, first.cause)))
        facts.append(("Bad", f"{len(catalog.problems):,}, such as {example}"))
    lines = [f"{len(rows):,}{of_all} {noun} in {catalog.place}"]
    lines += [f"  {title:<13}{text}" for title, text in facts if text]
    return "\n".join(map(printable, lines))


def printable(text: str) -> str:
    """A file's name may hold a terminal's commands, or bytes that are no text."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _labels(catalog: Catalog) -> str:
    labels = catalog.labels
    if labels.values is None:
        return f"unclear: {labels.question}" if labels.question else "none"
    shape = f" of shape {labels.values.shape[1:]}" if labels.values.ndim > 1 else ""
    return f"{labels.values.dtype}{shape}, from {labels.origin}"


def _classes(catalog: Catalog, rows: Rows) -> str:
    """Each with its number of samples."""
    labels = catalog.labels
    if labels.values is None or labels.class_numbers(rows[:1]) is None:
        return _some(labels.classes)
    numbers, sizes = np.unique(labels.values[rows], return_counts=True)
    size_of = dict(zip(numbers.tolist(), sizes.tolist(), strict=True))
    named = enumerate(labels.classes) if labels.classes else zip(size_of, size_of, strict=True)
    entries = [f"{name} ({size_of.get(number, 0):,})" for number, name in named]
    return f"{len(entries):,}: {_some(entries)}" if entries else ""


def _some(entries: Sequence[str]) -> str:
    more = f" and {len(entries) - _MOST_NAMED:,} more" if len(entries) > _MOST_NAMED else ""
    return ", ".join(entries[:_MOST_NAMED]) + more
