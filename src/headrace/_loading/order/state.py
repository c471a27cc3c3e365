"""What `state_dict` holds. A change to it, or to the order that it stands for, needs a new version."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from headrace._arguments import whole_number
from headrace._loading.order.handover import Handover
from headrace._loading.order.mixing import MOST_PARTS, PLACES, Mixing
from headrace._loading.order.ranks import MAX_WORLD_SIZE, Ranks

VERSION = 2
MAX_EPOCH = 2**63 - 1

# Every version has these. Version 1 is not asked for the other settings.
_FIRST_SETTINGS = "seed shuffle shuffle_buffer batch_size drop_last world_size repeat_samples samples data"
_ONLY_IF_GIVEN = ("weights", "sampler", "AspectBuckets")


@dataclass(frozen=True, slots=True)
class Position:
    epoch: int
    batch: int = 0
    """How many of these ranks' batches are behind it, counting any that were skipped whole."""
    skipped: int = 0
    """How many bad samples are behind it, where later samples moved up to fill their places."""
    mixing: Mixing | None = None
    """How a stream is shuffled, once its epoch has begun."""
    earlier: tuple[Handover, ...] = ()
    """What other numbers of ranks did of the epoch before these took over."""

    @property
    def is_within_epoch(self) -> bool:
        return bool(self.batch or self.earlier)

    def at(self, batch: int, skipped: int = 0) -> "Position":
        return Position(self.epoch, batch, skipped, self.mixing, self.earlier)


@dataclass(frozen=True)
class Saved:
    """A position, and the ranks and batches that it counts in."""

    position: Position
    ranks: Ranks
    batch_size: int


def save_state(position: Position, settings: Mapping[str, Any]) -> dict[str, Any]:
    place: dict[str, Any] = {"epoch": position.epoch, "batch": position.batch, "skipped": position.skipped}
    if position.mixing:
        place["mixing"] = list(map(int, position.mixing))
    if position.earlier:
        place["earlier"] = [[each.world_size, *each.done] for each in position.earlier]
    return {"version": VERSION, **place, **settings}


def read_state(state: Mapping[str, Any], settings: Mapping[str, Any]) -> Saved:
    """`settings` are all that a position's meaning depends on."""
    if not isinstance(state, Mapping) or "version" not in state:
        raise ValueError("this is not a loader's state; pass what state_dict() returned")
    if state["version"] not in (1, VERSION):
        raise ValueError(
            f"the state has version {state['version']!r}, and this Headrace reads up to version {VERSION}; "
            "upgrade headrace"
        )
    repeats = bool(state.get("repeat_samples"))
    if state["version"] == 1:
        state = _from_version_1(state, settings)
    needed = [name for name in ("epoch", "batch", "skipped", *settings) if name not in _ONLY_IF_GIVEN]
    if missing := [name for name in needed if name not in state]:
        raise ValueError(f"the state lacks {', '.join(missing)}; pass what state_dict() returned")
    _check_settings(state, settings)
    position = Position(
        _number(state["epoch"], "epoch", 0, MAX_EPOCH + 1),
        _number(state["batch"], "batch"),
        _number(state["skipped"], "skipped"),
        _mixing(state["mixing"]) if state.get("mixing") else None,
        tuple(_handover(each, "AspectBuckets" in settings) for each in state.get("earlier", ())),
    )
    ranks = Ranks(0, _number(state["world_size"], "world_size", 1, MAX_WORLD_SIZE), repeats)
    return Saved(position, ranks, _number(state["batch_size"], "batch_size", 1))


def _from_version_1(state: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    known = (*_FIRST_SETTINGS.split(), *_ONLY_IF_GIVEN)
    upgraded = {**{name: settings[name] for name in settings if name not in known}, **state, "skipped": 0}
    # Version 1 padded unshuffled passes by default. The padding came last, so the position holds without it.
    if state.get("repeat_samples") and not settings["shuffle"]:
        upgraded["repeat_samples"] = settings["repeat_samples"]
    # It read one shard at a time, and named a buffer even where the user had not.
    if buffer := state.get("shuffle_buffer"):
        upgraded["mixing"] = list(map(int, Mixing(_number(buffer, "shuffle_buffer", 1))))
        if settings["shuffle_buffer"] is None:
            upgraded["shuffle_buffer"] = None
    return upgraded


def _check_settings(state: Mapping[str, Any], settings: Mapping[str, Any]) -> None:
    free = set()
    if state["world_size"] != settings["world_size"] and "sampler" not in settings:
        free = {"world_size"} if "AspectBuckets" in settings else {"world_size", "batch_size"}
        if 1 in (state["world_size"], settings["world_size"]):  # One rank never repeats.
            free.add("repeat_samples")
    names = [name for name in dict.fromkeys([*settings, *_ONLY_IF_GIVEN]) if name not in free]
    changes = [(n, state.get(n), settings.get(n)) for n in names if state.get(n) != settings.get(n)]
    if changes:
        differences = dict.fromkeys(_difference(*change) for change in changes)
        raise ValueError(
            f"the state is from another loader: {'; '.join(differences)}. "
            "Make the loader as it was, or start the epoch again with set_epoch()"
        )


def _difference(name: str, saved: object, here: object) -> str:
    if name in _ONLY_IF_GIVEN:
        return f"it had {'no' if saved is None else 'other' if here else 'the argument'} {name}"
    if name == "data" or name not in _FIRST_SETTINGS.split():
        return "the samples' names, labels, sizes or order have changed"
    return f"{name} was {saved!r} and is now {here!r}"


def _mixing(saved: object) -> Mixing:
    match saved:
        case [buffer, lanes, parts, reads_all]:
            lanes, parts = _number(lanes, "lanes", 1, PLACES), _number(parts, "parts", 1, MOST_PARTS)
            return Mixing(_number(buffer, "buffer", 1), lanes, parts, bool(reads_all))
    raise ValueError(f"the state's mixing is damaged: {saved!r}")


def _handover(saved: object, has_buckets: bool) -> Handover:
    match saved:
        case [world_size, *done] if len(done) in ((2,) if has_buckets else (1, world_size)):
            world_size = _number(world_size, "earlier world_size", 1, MAX_WORLD_SIZE)
            return Handover(world_size, tuple(_number(each, "earlier samples") for each in done))
    raise ValueError(f"the state's earlier ranks are damaged: {saved!r}")


def _number(value: Any, name: str, least: int = 0, most: int = MAX_EPOCH) -> int:
    return whole_number(f"the state's {name}", value, least, most)
