"""How far a loader has come, and the state that says so. A change to the state needs a new version."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from headrace._arguments import whole_number

_VERSION = 1
_MAX_EPOCH = 2**63 - 1


@dataclass
class Position:
    epoch: int
    batch: int = 0
    """How many of the epoch's batches are behind it, counting any that were skipped whole."""
    ended: bool = False
    """Whether the loop over the epoch has ended, which is later than its last batch."""
    named: bool = False
    """Whether `set_epoch` asked for this epoch."""


class Progress:
    def __init__(self) -> None:
        self._next = Position(0)
        self._latest = self._next
        self._restored: Position | None = None

    def set_epoch(self, epoch: int) -> None:
        """A loop that names each epoch must not undo a restored position within that epoch."""
        if whole_number("epoch", epoch, 0, _MAX_EPOCH) != self._latest.epoch or self._restored is None:
            self._latest, self._restored = Position(int(epoch)), None
        self._latest.named = True
        self._next = self._latest

    def begin_pass(self) -> Position:
        """Where the pass starts. The caller moves it along."""
        self._latest, self._next, self._restored = self._next, Position(self._next.epoch + 1), None
        return self._latest

    def save(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        at = Position(self._latest.epoch + 1) if self._latest.ended else self._latest
        return {"version": _VERSION, "epoch": at.epoch, "batch": at.batch, **settings}

    def restore(self, state: Mapping[str, Any], settings: Mapping[str, Any], batches: int | None) -> None:
        """`settings` are all that a position's meaning depends on. A stream may not know its `batches`."""
        if not isinstance(state, Mapping) or "version" not in state:
            raise ValueError("this is not a loader's state; pass what state_dict() returned")
        if state["version"] != _VERSION:
            raise ValueError(
                f"the state has version {state['version']!r}, and this Headrace reads version {_VERSION}; "
                "upgrade headrace"
            )
        if missing := [name for name in ("epoch", "batch", *settings) if name not in state]:
            raise ValueError(f"the state lacks {', '.join(missing)}; pass what state_dict() returned")
        if differences := [
            _difference(n, state[n], here) for n, here in settings.items() if state[n] != here
        ]:
            raise ValueError(
                f"the state is from another loader: {'; '.join(differences)}. "
                "Make the loader as it was, or start the epoch again with set_epoch()"
            )
        epoch = whole_number("the state's epoch", state["epoch"], 0, _MAX_EPOCH + 1)
        batches = _MAX_EPOCH if batches is None else batches
        # Without repeats, the rank that saved it may have had one batch more.
        batch = whole_number("the state's batch", state["batch"], 0, batches + 1)
        self._latest = self._restored = Position(epoch, min(batch, batches))
        self._next = Position(epoch + 1) if batch and batch >= batches else self._latest


def _difference(name: str, saved: object, here: object) -> str:
    if name == "data":
        return "the samples' names, labels, sizes or order have changed"
    return f"{name} was {saved!r} and is now {here!r}"
