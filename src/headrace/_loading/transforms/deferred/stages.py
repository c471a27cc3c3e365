"""A run of native steps, applied to one image of whatever kind."""

from typing import Any

from headrace._loading import _native
from headrace._loading.transforms.deferred.notes import Note
from headrace._loading.transforms.deferred.pictures import DeferredImage
from headrace._loading.transforms.deferred.routes import Route
from headrace._loading.transforms.deferred.scope import THREAD, Deferred
from headrace._loading.transforms.images import Form, Wrapper, as_theirs, form_of, wrapper_for
from headrace._loading.transforms.mixed import Native, for_engine

_KEPT_ROUTES = 16


class Stage:
    """For images of one form. None is a form that the engine takes only after a conversion."""

    def __init__(self, piece: Native, form: Form | None) -> None:
        self.count, self._run, self._form, self._wrapper = piece.count, piece.run, form, piece.after.wrapper
        self._recipe = piece.run.recipe((form.floats, form.channels) if form else (False, 3))
        self.is_random = self._recipe.is_random
        self._routes: dict[Route, Route | None] = {}

    def plan(self, size: tuple[int, int], key: int) -> _native.Plan:
        return _native.Plan(self._recipe, [self._recipe.step_count], [key], size)

    def apply(self, image: Any, key: int) -> Any:
        if self._form and (note := note_of(image)) and (route := self._route_after(note.route)):
            result = self._stand_in(Note(note.file, route, (*note.keys, key)))
            if THREAD.scope is None or not route.can_be_sent:
                result._decode()
            return result
        array = for_engine(decoded(image), self._form, None)
        if self._form and self._form.wrapper is not Wrapper.PIL and not self._form.floats:
            array = array.transpose(1, 2, 0)
        array = self._run.apply(array, key)
        is_tensor = self._form and self._wrapper is not Wrapper.PIL
        return as_theirs(array, self._wrapper if is_tensor else wrapper_for(array))

    def _route_after(self, before: Route) -> Route | None:
        if before not in self._routes:
            if len(self._routes) >= _KEPT_ROUTES:
                self._routes.clear()
            self._routes[before] = before.then(self._run)
        return self._routes[before]

    def _stand_in(self, note: Note) -> Deferred:
        if note.route.is_picture:
            return DeferredImage(note)
        from headrace._loading.transforms.deferred.tensors import tensor_for  # It imports PyTorch.

        return tensor_for(note, self._wrapper if self._wrapper is Wrapper.TV_IMAGE else Wrapper.TENSOR)


def note_of(image: object) -> Note | None:
    """If it is one image that has yet to be decoded."""
    return image._notes[0] if isinstance(image, Deferred) and image._notes and not image._is_stack else None


def form_without_decoding(image: Any) -> Form | None:
    note = note_of(image)
    if note is None or note.route.is_picture:
        return form_of(decoded(image) if isinstance(image, Deferred) and note is None else image)
    route = note.route
    if not route.has_channels_first or route.dtype not in ("uint8", "float32"):
        return None
    return Form(image._wrapper, route.dtype == "float32", route.channels)


def decoded(image: Any) -> Any:
    """With its pixels, and of the very class that it stood for. Any other value is returned as it is."""
    if isinstance(image, DeferredImage):
        return image.plain()
    if isinstance(image, Deferred):
        from headrace._loading.transforms.deferred.tensors import real_tensor

        return real_tensor(image)
    return image
