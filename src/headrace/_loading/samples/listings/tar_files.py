"""The files of a tar that is seen once, from start to end."""

from collections.abc import Iterator

from headrace._loading._native import TarKind
from headrace._loading.errors import Content, Failure
from headrace._loading.samples.listings.entries import MAX_BYTES, TOO_LARGE
from headrace._loading.samples.listings.tar_members import SPARSE, TarMembers, hidden_places, shown_folder

_LINK = Failure(
    "it is a link, which a stream cannot follow; pack the tar with --dereference --hard-dereference"
)
_FAILURES = {TarKind.HARD_LINK: _LINK, TarKind.SYMBOLIC_LINK: _LINK, TarKind.SPARSE: Failure(SPARSE)}


class TarFiles:
    """Iterating gives the name and content of each visible file. `name` is what a message calls the tar."""

    def __init__(self, chunks: Iterator[bytes], name: str) -> None:
        self.folders: set[str] = set()
        """Those that come before the last file given, as in a `Listing`."""
        self.damage: str | None = None
        """Set once the tar has ended."""
        self._chunks, self._name = chunks, name

    def __iter__(self) -> Iterator[tuple[str, Content]]:
        tar = TarMembers(self._chunks, self._name, MAX_BYTES)
        for names, _, contents, others in tar.batches():
            hidden = set(hidden_places(names))
            for place, name in enumerate(names):
                if place in hidden:
                    self.folders.update(filter(None, [shown_folder(name)]))
                elif place not in others:
                    content = contents[place]
                    yield name, TOO_LARGE if content is None else content
                elif (kind := others[place][0]) is TarKind.FOLDER:
                    self.folders.add(name)
                elif kind in _FAILURES:
                    yield name, _FAILURES[kind]
        self.damage = tar.damage
