"""Which of a listing's names share their folder, their key or their ending. `grouping` explains those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headrace._loading import _native
from headrace._loading.samples.columns import Rows


class NameParts(NamedTuple):
    """For each name, the place of the first one that has the same part. No text is made for any."""

    folder: Rows
    key: Rows
    ending: Rows

    @classmethod
    def of(cls, names: Sequence[str]) -> "NameParts":
        paths = "\0".join([*names, ""]).encode(errors="surrogatepass")
        return cls(*np.frombuffer(_native.first_alike(paths), np.int64).reshape(-1, 3).T)
