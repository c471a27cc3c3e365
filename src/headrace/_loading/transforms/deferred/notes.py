"""What stands for an image until it is decoded."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from headrace._loading import _native
from headrace._loading.transforms.deferred.routes import Route


class Header(NamedTuple):
    size: tuple[int, int]
    """Width and height."""
    info: dict[Any, Any]


class ImageFile(Protocol):
    """Notes that have the same object share a decode."""

    def header(self) -> Header: ...

    def decode_now(self, notes: Sequence["Note"]) -> NDArray[Any]:
        """The images of notes of one size, of this file or others, stacked."""


class Note(NamedTuple):
    """A file and what is to be done to it. It always gives the same pixels."""

    file: ImageFile
    route: Route
    keys: tuple[int, ...]
    """One for each of the route's calls."""

    def size(self) -> tuple[int, int]:
        """The result's width and height. It reads the file's header only if they depend on it."""
        route = self.route
        if route.fixed_size:
            return route.fixed_size
        return _native.Plan(route.recipe, route.call_steps, self.keys, self.file.header().size).size
