"""The files of one folder, archive or bucket, before any rule says which of them are samples."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from headrace._loading.errors import SampleError
from headrace._loading.samples.files import Container

MAX_LABEL_BYTES = 64


@dataclass(frozen=True)
class Listing:
    container: Container
    place: str
    """What a message calls it."""
    names: list[str]
    """Relative paths, without hidden ones. A tar keeps its own order, and all else has ImageFolder's."""
    extents: NDArray[np.int64]
    """A row for each name. Its container says what they mean."""
    folders: set[str] = field(default_factory=set)
    """Those that may hold no visible file: listed for themselves, or for a hidden file such as `.keep`."""
    heads: list[bytes | None] | None = None
    """For a tar, by name: the content of each member of up to MAX_LABEL_BYTES, since it may be a label."""
    unreadable: dict[int, str] = field(default_factory=dict)
    """By place in `names`, why a file cannot be read: it is sparse, say, or encrypted."""
    damage: list[SampleError] = field(default_factory=list)
    """What kept other files from being listed: a tar that is cut off, a folder that cannot be opened."""
    is_selection: bool = False
    """Whether the user chose these files, by name or by pattern. Their members are then not among them."""
