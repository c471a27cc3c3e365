"""The samples' labels, whether the source states them or the user gives them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

NO_LABEL = -1
"""What a batch holds when no sample has a label. It never stands among real ones."""

NO_STATED_LABEL = "it has no label, though other samples have a .cls member with one"
NO_CLASS = "it has no label, since it lies in no class folder as other samples do"


@dataclass(frozen=True)
class Labels:
    values: NDArray[Any] | None = None
    """None if the source has no labels."""
    origin: str = ""
    """Where they come from, such as "the class folders"."""
    classes: tuple[str, ...] = ()
    missing: Mapping[int, str] = field(default_factory=dict)
    """By row, why a sample has none though others do. Its value means nothing."""
    question: str | None = None
    """What the user must settle before there can be labels."""

    @classmethod
    def of_classes(cls, names: Sequence[str], codes: NDArray[Any], origin: str, why_none: str) -> "Labels":
        """`codes` are places in `names`, or -1. The classes are numbered in sorted order."""
        classes = sorted(set(names))
        number_of = {name: number for number, name in enumerate(classes)}
        values = np.array([*map(number_of.__getitem__, names), NO_LABEL], np.int64)[codes]
        missing = dict.fromkeys(np.flatnonzero(values == NO_LABEL).tolist(), why_none)
        return cls(values, origin, tuple(classes), missing)

    @classmethod
    def given(cls, labels: Any, rows: NDArray[np.intp], count: int) -> "Labels":
        """From the argument `labels`, which is for those of a catalog's `count` rows."""
        values = _as_array(labels)
        if values.ndim == 0 or len(values) != len(rows):
            found = f"{len(values):,}" if values.ndim else repr(labels)
            raise ValueError(f"labels must have one entry for each of the {len(rows):,} samples, not {found}")
        if not np.array_equal(rows, np.arange(count)):
            if len(np.unique(rows)) < len(rows):
                raise ValueError("some of these samples come twice; give the labels before repeating them")
            places = np.zeros(count, np.intp)  # Rows that nobody has chosen take any label.
            places[rows] = np.arange(len(rows))
            values = values[places]
        if values.dtype.kind not in "OUST":
            return cls(values, "the argument labels")
        if values.ndim > 1:
            raise ValueError("labels must be one text for each sample, or numbers; give several as a vector")
        code_of: dict[str, int] = {}
        texts = (each.decode() if isinstance(each, bytes) else each for each in values.tolist())
        codes = [code_of.setdefault(t, len(code_of)) if isinstance(t, str) and t else -1 for t in texts]
        return cls.of_classes(list(code_of), np.array(codes), "the argument labels", "its label is missing")

    def class_numbers(self, rows: NDArray[np.intp]) -> NDArray[np.intp] | None:
        """Numbers from 0 that are equal where those samples' classes are. None unless labels are classes."""
        if self.values is None or self.values.ndim > 1 or self.values.dtype.kind not in "iub":
            return None
        return np.unique(self.values[rows], return_inverse=True)[1]

    def pinned(self, pinned: tuple[str, ...], rows: NDArray[np.intp]) -> "Labels":
        """With the numbering of the argument `classes`, which must cover those rows.

        Plain numbers take the classes as their names.
        """
        if (values := self.values) is None or values.ndim > 1:
            return replace(self, classes=pinned)
        if values.dtype.kind not in "iub":
            raise ValueError(f"classes is for labels that are classes, and these are {values.dtype}")
        is_present = np.zeros(len(values), bool)
        is_present[rows] = True
        is_present[list(self.missing)] = False
        used = np.unique(values[is_present]).tolist()
        if not self.classes:
            if outside := [label for label in used if not 0 <= label < len(pinned)]:
                raise ValueError(f"a sample has the label {outside[0]}, but classes has only {len(pinned)}")
            return replace(self, classes=pinned)
        # macOS stores an accent apart from its letter, and keyboards give the two as one character.
        alike = {normalize("NFC", name): number for number, name in enumerate(pinned)}
        number_of = {name: alike[same] for name in self.classes if (same := normalize("NFC", name)) in alike}
        number_of |= {name: number for number, name in enumerate(pinned)}
        if unknown := [self.classes[label] for label in used if self.classes[label] not in number_of]:
            raise ValueError(f"samples have the class {unknown[0]!r}, which is not in classes; add it")
        numbers = np.array([*(number_of.get(name, NO_LABEL) for name in self.classes), NO_LABEL], np.int64)
        return replace(self, values=numbers[np.where(is_present, values, NO_LABEL)], classes=pinned)


def checked_classes(classes: Iterable[Any]) -> tuple[str, ...]:
    is_listed = isinstance(classes, Iterable) and not isinstance(classes, str | set | frozenset | Mapping)
    names = tuple(map(str, classes)) if is_listed else ()
    if not names or len(set(names)) < len(names):
        raise ValueError("classes must be a list of distinct names, in the order of their numbers")
    return names


def _as_array(labels: Any) -> NDArray[Any]:
    """A copy. A column of a DataFrame holds its vectors as objects, which are stacked."""
    try:
        values = np.asarray(labels).copy()
        if values.dtype.kind == "U" and isinstance(labels, list | tuple):
            values = np.array(labels, object)  # Or a NaN among texts would be the class "nan".
        if (
            values.dtype.hasobject
            and values.ndim == 1
            and not any(isinstance(v, str | bytes) for v in values)
        ):
            values = np.array(values.tolist())
            if values.dtype.hasobject:
                raise ValueError
    except ValueError:
        raise ValueError("labels must be texts, or numbers of one shape with none missing") from None
    return values
