"""Parquet's text is shuffled as tickets, and becomes Python's strings only in its batch.

Strings that were made by the workers would hold up the GIL, and be out of the cache when they are freed.
"""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.samples.tables.arrays import TICKET, empty_column

_ROWS_PER_WORD = 8  # A dictionary stays until its last row has left, so only a small one is kept.


def checked_text(array: pa.Array) -> pa.Array:
    """Valid UTF-8, as large strings or a small dictionary of them."""
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        if len(array.dictionary) * _ROWS_PER_WORD <= len(array):
            return pa.DictionaryArray.from_arrays(array.indices, checked_text(array.dictionary))
        array = array.dictionary_decode()
    array = array.cast(pa.large_string())
    array.validate(full=True)
    return array


class Texts:
    """Each ticket is redeemed at most once. All that are left go with this object."""

    def __init__(self) -> None:
        self._kept = _native.Texts(partial(empty_column, dtype=np.dtype(np.uint8)))

    def tickets(self, text: pa.Array | NDArray[Any]) -> NDArray[Any]:
        """For what `checked_text` gave, or for strings."""
        array = pa.array(text, pa.large_string()) if isinstance(text, np.ndarray) else text
        tickets = empty_column(len(array), np.dtype(np.uint64))
        if not len(array):
            return tickets.view(TICKET)
        if pa.types.is_dictionary(array.type):
            tickets[:] = (array.indices.fill_null(0) if array.null_count else array.indices).to_numpy()
            tickets <<= 1
            tickets += self._kept.keep_words(
                tuple(array.dictionary.to_pylist()), len(array) - array.null_count
            )
            if array.null_count:
                tickets *= array.indices.is_valid().to_numpy(zero_copy_only=False)
        else:
            tickets[:] = array.is_valid().to_numpy(zero_copy_only=False) if array.null_count else 1
            _, offsets, data = array.buffers()
            ends = np.frombuffer(offsets, np.int64, len(array) + 1, array.offset * 8)
            self._kept.keep(ends, np.frombuffer(data or b"", np.uint8), tickets)
        return tickets.view(TICKET)

    def redeem(self, tickets: NDArray[Any]) -> NDArray[Any]:
        strings = np.empty(len(tickets), object)
        self._kept.redeem(tickets.view(np.uint64), np.frombuffer(strings, np.uint8))
        return strings
