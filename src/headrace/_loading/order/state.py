"""What `state_dict` holds. A change to it, or to the order of an epoch, needs a new version."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from headrace._arguments import whole_number

VERSION = 2
MAX_EPOCH = 2**63 - 1

# Every version has these. Version 1 is not asked for the other settings.
_FIRST_SETTINGS = "seed shuffle shuffle_buffer batch_size drop_last world_size repeat_samples samples data"


@dataclass(frozen=True)
class Position:
    epoch: int
    batch: int = 0
    """How many of the epoch's batches are behind it, counting any that were skipped whole."""
    skipped: int = 0
    """How many bad samples are behind it, where later samples moved up to fill their places."""


def save_state(position: Position, settings: Mapping[str, Any]) -> dict[str, Any]:
    place = {"epoch": position.epoch, "batch": position.batch, "skipped": position.skipped}
    return {"version": VERSION, **place, **settings}


def read_state(state: Mapping[str, Any], settings: Mapping[str, Any], batches: int | None) -> Position:
    """`settings` are all that a position's meaning depends on. A stream may not know its `batches`."""
    if not isinstance(state, Mapping) or "version" not in state:
        raise ValueError("this is not a loader's state; pass what state_dict() returned")
    if state["version"] not in (1, VERSION):
        raise ValueError(
            f"the state has version {state['version']!r}, and this Headrace reads up to version {VERSION}; "
            "upgrade headrace"
        )
    if state["version"] == 1:
        state = _from_version_1(state, settings)
    if missing := [name for name in ("epoch", "batch", "skipped", *settings) if name not in state]:
        raise ValueError(f"the state lacks {', '.join(missing)}; pass what state_dict() returned")
    if differences := [_difference(n, state[n], here) for n, here in settings.items() if state[n] != here]:
        raise ValueError(
            f"the state is from another loader: {'; '.join(differences)}. "
            "Make the loader as it was, or start the epoch again with set_epoch()"
        )
    return Position(
        whole_number("the state's epoch", state["epoch"], 0, MAX_EPOCH + 1),
        whole_number("the state's batch", state["batch"], 0, MAX_EPOCH if batches is None else batches + 1),
        whole_number("the state's skipped", state["skipped"], 0, MAX_EPOCH),
    )


def _from_version_1(state: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    later = {name: value for name, value in settings.items() if name not in _FIRST_SETTINGS.split()}
    upgraded = {**later, **state, "skipped": 0}
    # Version 1 padded unshuffled passes by default. The padding came last, so the position holds without it.
    if state.get("repeat_samples") and not settings["shuffle"]:
        upgraded["repeat_samples"] = settings["repeat_samples"]
    return upgraded


def _difference(name: str, saved: object, here: object) -> str:
    if name == "data" or name not in _FIRST_SETTINGS.split():
        return "the samples' names, labels, sizes or order have changed"
    return f"{name} was {saved!r} and is now {here!r}"
