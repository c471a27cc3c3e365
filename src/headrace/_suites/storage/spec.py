"""`--tensorstore_spec` and `--context_spec`: what they describe, found out without writing anything."""

import functools
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headrace._suites.storage import ownership
from headrace._suites.storage.config import Json
from headrace._suites.storage.layout import ITEM_SIZES, METADATA, Layout
from headrace._suites.storage.libraries import need

if TYPE_CHECKING:
    import tensorstore as ts

_FLAG = "--tensorstore_spec"
_OPEN_MODES = ("open", "create", "delete_existing", "assume_metadata", "assume_cached_metadata")
_NESTED = ("base", "kvstore", "context")


@dataclass(frozen=True)
class Described:
    layout: Layout
    folder: Path | None
    """None for a store in memory."""
    foreign: bool
    """Whether it is an existing array that we did not make."""


def defused(spec: Json, *others: str) -> Json:
    """The spec without its say in how it is opened and synced, and without the keys `others`."""
    return _without(spec, {*_OPEN_MODES, "file_io_sync", *others})


def own_sync(*specs: Any) -> bool | None:
    """What the first of the specs to mention `file_io_sync` says."""
    for spec in specs:
        if isinstance(spec, dict):
            said = spec.get("file_io_sync", own_sync(*(spec.get(key) for key in _NESTED)))
            if isinstance(said, bool):
                return said
    return None


def describe(spec: Json, context: Json | None) -> Described:
    """Raises ValueError for a spec that cannot be raced."""
    return _describe(json.dumps([spec, context]))


def check_context(context: Json) -> None:
    need("tensorstore", "--context_spec")
    import tensorstore as ts

    with in_plain_words("--context_spec"):
        ts.Context.Spec(context)


def layout_of(array: "ts.TensorStore", subject: str) -> Layout:
    if array.dtype.name not in ITEM_SIZES or not 0 < array.size < 1 << 61 or not array.rank:
        raise ValueError(
            f"{subject}: the race needs a bounded array of numbers, not {array.dtype.name} {array.domain}"
        )
    grids = (array.chunk_layout.read_chunk.shape, array.chunk_layout.write_chunk.shape)
    chunks, shards = (
        tuple(side or size for side, size in zip(grid or array.shape, array.shape, strict=True))
        for grid in grids
    )
    return Layout(tuple(array.shape), array.dtype.name, chunks, shards if shards != chunks else None)


@contextmanager
def in_plain_words(subject: str) -> Iterator[None]:
    """TensorStore's errors end in its source locations and the whole spec."""
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        cause = re.sub(
            r" \[(source locations|tensorstore_spec\S*|os_error_code)=.*", "", str(error), flags=re.S
        )
        raise ValueError(f"{subject}: {cause}") from None


@functools.cache
def _describe(both: str) -> Described:
    need("tensorstore", _FLAG)
    import tensorstore as ts

    given, context = json.loads(both)
    check_context(context or {})
    with in_plain_words(_FLAG):
        spec = ts.Spec(defused(given))
    folder = _folder(spec)
    try:
        foreign = folder is not None and not ownership.is_ours(folder)
    except OSError as error:
        raise ValueError(f"{_FLAG}: {folder}: {error.strerror}") from None
    if folder and not foreign and (outer := next(filter(_is_array, folder.resolve().parents), None)):
        raise ValueError(f"{_FLAG}: {folder} lies inside the array {outer}; name a folder outside it")
    array = None
    if folder and folder.exists():
        try:
            with in_plain_words(f"{_FLAG}: {folder} is not empty, and does not open as that array"):
                array = ts.open(spec, open=True, read=True, context=ts.Context(context or {})).result()
        except ValueError:
            if foreign:
                raise
    if array is None:
        with in_plain_words(
            f"{_FLAG}: there is no array {f'in {folder}' if folder else 'yet'}, and none can be made"
        ):
            dry_run = _in_memory(spec.to_json())
            array = ts.open(dry_run, create=True, context=ts.Context(context or {})).result()
    return Described(layout_of(array, _FLAG), folder, foreign)


def _folder(spec: "ts.Spec") -> Path | None:
    """Decided before anything is opened, so that a remote host is never contacted."""
    with in_plain_words(_FLAG):
        kvstore = spec.kvstore.to_json() if spec.kvstore else {}
    while isinstance(kvstore.get("base"), dict) and not {"metadata", "manifest"} & kvstore.keys():
        kvstore = kvstore["base"]
    if kvstore.get("driver") == "memory":
        return None
    if kvstore.get("driver") != "file":
        raise ValueError(
            f"{_FLAG}: its kvstore is {kvstore.get('driver', 'missing')}, but the race takes memory:// and file://"
        )
    folder = Path(kvstore.get("path", "")).absolute()
    if ".." in folder.parts:  # `new/../old` is missing only until `new` is made.
        raise ValueError(f"{_FLAG}: its path, {folder}, has '..' in it; write it without")
    return folder


def _is_array(folder: Path) -> bool:
    for name, (_, key) in METADATA.items():
        with suppress(OSError, ValueError, TypeError):
            if key in json.loads((folder / name).read_text()):
                return True
    return False


def _in_memory(spec: Json) -> Json:
    if spec.get("driver") == "file":
        return {"driver": "memory"}
    return {
        k: _in_memory(v) if k in ("base", "kvstore") and isinstance(v, dict) else v for k, v in spec.items()
    }


def _without(spec: Json, keys: Collection[str]) -> Json:
    return {
        key: _without(value, keys) if key in _NESTED and isinstance(value, dict) else value
        for key, value in spec.items()
        if key not in keys
    }
