"""Which column of a table is the label, and what its values mean."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from headrace._loading.samples.from_tables.columns import (
    Categories,
    Kind,
    Numbers,
    Table,
    TableColumn,
    find_column,
    named_column,
)
from headrace._loading.samples.labels import Labels
from headrace._loading.samples.request import Request

# What the row numbers that pandas writes are called when they are read again.
_ROW_NUMBERS = re.compile(r"column_1|Unnamed: 0(\.\d+)?|__index_level_\d+__|")
_DECIMAL = re.compile(r"-?\d*[.,]\d+")


def labels_of(table: Table, request: Request) -> Labels:
    name = label_column(table.name, list(table.columns), table.class_names, request)
    if name is None:
        kinds = {name: column.kind for name, column in table.columns.items()}
        return without_label(table.name, kinds, table.class_names, request)
    return labels_in(table.name, name, table.columns[name], table.class_names.get(name))


def label_column(
    table: str, names: Sequence[str], class_labels: Collection[str], request: Request
) -> str | None:
    if "label" in request.columns:
        return named_column(table, names, request.columns["label"])
    only_class_label = next(iter(class_labels)) if len(class_labels) == 1 else None
    return find_column(names, "label") or find_column(names, "labels") or only_class_label


def without_label(
    table: str, kinds: Mapping[str, Kind], class_labels: Collection[str], request: Request
) -> Labels:
    """Where no column is known to be the label. It asks if some could be."""
    integers = [
        name
        for name, kind in kinds.items()
        if kind is Kind.INTEGERS and not _ROW_NUMBERS.fullmatch(name) and name != request.columns.get("key")
    ]
    if not (candidates := list(class_labels) or integers):
        return Labels()
    return Labels(
        question=f"{table} has no column called label, and the label could be {' or '.join(candidates)}; "
        f'choose with columns={{"label": "{candidates[0]}"}}, or leave "label" out of fields'
    )


def labels_in(table: str, name: str, column: TableColumn, class_names: Sequence[str] | None) -> Labels:
    origin, why_none = f"the column {name}", f"it has no label in the column {name}"
    if class_names is None and (categories := column.categories()):
        if (stray := _text_among_decimals(categories.values)) is not None:
            return Labels(
                question=f"{table}: the column {name} holds decimal numbers, but also {stray!r}; "
                "correct or empty that cell"
            )
        labels = _of_categories(categories, origin, why_none)
    elif numbers := column.numbers():
        labels = _of_numbers(numbers, class_names, origin, why_none)
    elif all(value is None for value in column.take(np.arange(len(column)))):
        return Labels(classes=tuple(class_names or ()))
    else:
        return Labels(
            question=f"{table}: the column {name} holds neither numbers, text nor vectors of one length; "
            f'take it with the field "target" in place of "label", and columns={{"target": "{name}"}}'
        )
    # A test set often has the column, and nothing in it.
    return labels if len(labels.missing) < len(column) else Labels(classes=labels.classes)


def _text_among_decimals(values: list[Any]) -> str | None:
    """One mistyped cell makes text of a column of measurements, each of which would become a class."""
    texts = [each for each in values if isinstance(each, str) and each]
    if 2 * sum(bool(_DECIMAL.fullmatch(text)) for text in texts) <= len(texts):
        return None
    return next(
        (text for text in texts if not _DECIMAL.fullmatch(text) and not text.lstrip("-").isdigit()), None
    )


def _of_categories(categories: Categories, origin: str, why_none: str) -> Labels:
    """Unused categories count, so that the parts of one table share their numbering."""
    # An accent may be one character with its letter, or two, and look the same.
    spelled = [normalize("NFC", each) if isinstance(each, str) else each for each in categories.values]
    values = [each for each in spelled if each is not None and each != ""]
    if not categories.is_ordered:
        are_numbers = all(isinstance(each, int | float) for each in values)
        values.sort(key=None if are_numbers else str)
    classes = tuple(dict.fromkeys(map(str, values)))
    number_of = {name: number for number, name in enumerate(classes)}
    numbers = [-1 if each is None else number_of.get(str(each), -1) for each in spelled]
    labels = np.array([*numbers, -1], np.int64)[categories.codes]
    return Labels(labels, origin, classes, _by_row(labels < 0, why_none))


def _of_numbers(numbers: Numbers, class_names: Sequence[str] | None, origin: str, why_none: str) -> Labels:
    values, is_missing = numbers
    if values.ndim == 1 and values.dtype.kind == "f":
        is_missing = is_missing | np.isnan(values)
        values = np.where(is_missing, values.dtype.type(0), values)
        # pandas turns a column of integers into float64 when one is missing.
        may_be_integers = values.dtype == np.float64 and (is_missing.any() or class_names is not None)
        if may_be_integers and (np.abs(values) <= 2**53).all() and (values == values.round()).all():
            values = values.astype(np.int64)
    if values.ndim > 1 or values.dtype.kind not in "iu":
        return Labels(values, origin, missing=_by_row(is_missing, why_none))
    if values.max() <= np.iinfo(np.int64).max:
        values = values.astype(np.int64, copy=False)
    if class_names is None:
        return Labels(values, origin, missing=_by_row(is_missing, why_none))
    missing = _by_row(values >= len(class_names), f"its label is none of the {len(class_names)} classes")
    return Labels(values, origin, tuple(class_names), missing | _by_row(is_missing | (values < 0), why_none))


def _by_row(is_missing: NDArray[np.bool_], cause: str) -> dict[int, str]:
    return dict.fromkeys(np.flatnonzero(is_missing).tolist(), cause)
