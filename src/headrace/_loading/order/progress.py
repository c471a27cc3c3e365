"""Which epoch the next pass gets, and which pass a checkpoint describes.

Every `iter(loader)` is a pass. One that goes beyond its first batch is a loop: it uses up its epoch, and
checkpoints follow it. One that is left at its first batch is a look, as in `next(iter(loader))`. A look may
happen on one rank alone, or in the middle of a loop, so it must not change what any loop gets.
"""

from dataclasses import dataclass, field

from headrace._loading.order.state import Position

_FREE_LOOKS = 3
"""On several ranks, this many looks in a row leave the epoch where it is. Later ones each show another."""
_LONGEST_LOOK = 10
"""A pass that is left within this many batches gives the checkpoints back to a loop that is still open."""


@dataclass(eq=False)
class Cursor:
    """How far one pass has come."""

    together: list["Cursor"] = field(default_factory=list)
    """The passes that were made before any of them began, as by `zip(loader, loader)`. Each gets an epoch."""
    position: Position | None = None
    """After its last batch. None until it begins."""
    handed_out: int = 0
    is_open: bool = True
    has_ended: bool = False
    may_disagree: bool = False
    """Whether looks, which other ranks may not have taken, have moved its epoch."""
    interrupted: "Cursor | None" = None
    """The loop that checkpoints followed when it began."""

    @property
    def following(self) -> Position:
        return Position(max(each.position.epoch for each in self.together if each.position) + 1)


class Progress:
    def __init__(self, order_varies: bool) -> None:
        """`order_varies` says whether ranks in different epochs would overlap."""
        self._order_varies = order_varies
        self._next = Position(0)
        self._restored: Position | None = None
        self._named = False
        """Whether `set_epoch` asked for `_next`."""
        self._is_reserved = False
        """Whether `_next` was chosen and no pass has begun since, so that an older loop leaves it alone."""
        self._followed: Cursor | None = None
        self._newest: Cursor | None = None
        self._looks = 0

    @property
    def position(self) -> Position:
        """What a checkpoint holds."""
        if (cursor := self._followed) is None or cursor.position is None:
            return self._restored or self._next
        return cursor.following if cursor.has_ended else cursor.position

    @property
    def restored(self) -> Position | None:
        """The position of a loaded state, until a loop has gone on from it."""
        return self._restored

    @property
    def is_named(self) -> bool:
        return self._named

    def set_epoch(self, epoch: int) -> None:
        """A loop that names each epoch must not undo a restored position within that epoch."""
        if self._restored and self._restored.epoch != epoch:
            self._restored = None
        self._choose(self._restored or Position(epoch), named=True)

    def restore(self, position: Position, is_epochs_end: bool) -> None:
        self._restored = position
        self._choose(Position(position.epoch + 1) if is_epochs_end else position, named=False)

    def open(self) -> Cursor:
        """A new pass. Its epoch is settled only when it begins, since Lightning names it after `iter`."""
        newest = self._newest
        waiting = newest.together if newest and newest.is_open and newest.position is None else []
        self._newest = Cursor(waiting)
        waiting.append(self._newest)
        return self._newest

    def begin(self, cursor: Cursor, alone: bool) -> Position:
        """Where the pass starts. `alone` says that there are no other ranks to agree with."""
        if cursor.position is None:
            position = self._start(alone)
            cursor.may_disagree = not alone and self._order_varies and position != self._next
            cursor.interrupted = self._followed if self._followed and self._followed.is_open else None
            for each in cursor.together:
                if each.is_open:
                    each.position, position = position, Position(position.epoch + 1)
            self._is_reserved = False
        assert cursor.position is not None
        return cursor.position

    def advance(self, cursor: Cursor, position: Position, alone: bool) -> None:
        """Notes that the pass has handed out a batch."""
        if cursor.may_disagree and cursor.handed_out:
            raise ValueError(
                f"more than {_FREE_LOOKS} passes in a row were left at their first batch, so the ranks may "
                "be in different epochs; call set_epoch() on all of them before the loop"
            )
        cursor.position, cursor.handed_out = position, cursor.handed_out + 1
        if cursor.handed_out > 1:
            self._follow(cursor)
            if cursor.handed_out == 2 or not alone:
                self._looks = 0
        elif not (self._followed and self._followed.is_open):
            self._followed = cursor

    def end(self, cursor: Cursor) -> None:
        """Notes that the pass has no more batches."""
        cursor.has_ended, cursor.is_open, self._looks = True, False, 0
        self._follow(cursor)

    def close(self, cursor: Cursor) -> None:
        """Notes that the pass was left."""
        if not cursor.is_open:
            return
        cursor.is_open = False
        if cursor.handed_out > 1 and cursor is self._followed:
            self._looks = 0
            if cursor.handed_out <= _LONGEST_LOOK and cursor.interrupted and cursor.interrupted.is_open:
                self._followed = cursor.interrupted
        elif cursor.handed_out == 1 and cursor.position and cursor.position.epoch >= self._next.epoch:
            self._looks += 1

    def _start(self, alone: bool) -> Position:
        """Each look shows another epoch, except that the first leaves a chosen position in place."""
        free = (self._named or self._restored is not None) if alone else _FREE_LOOKS
        return Position(self._next.epoch + self._looks - free) if self._looks > free else self._next

    def _choose(self, position: Position, named: bool) -> None:
        self._next, self._named, self._is_reserved = position, named, True
        self._followed, self._newest, self._looks = None, None, 0

    def _follow(self, cursor: Cursor) -> None:
        self._followed = cursor
        if not self._is_reserved:
            self._next, self._named, self._restored = cursor.following, False, None
