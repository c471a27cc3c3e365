"""Which of several processes this is, and how many samples fall to it."""

import sys
from dataclasses import dataclass

from headrace._arguments import whole_number

_MAX_WORLD_SIZE = 2**31


@dataclass(frozen=True)
class Ranks:
    rank: int
    world_size: int
    repeats: bool
    """Whether short shares and skipped samples are made up by repeating samples."""

    def own(self, count: int) -> int:
        """How many of `count` samples fall to this rank and no other."""
        return count // self.world_size + (self.rank < count % self.world_size)

    def before(self, count: int) -> int:
        """How many fall to lower ranks."""
        return count // self.world_size * self.rank + min(self.rank, count % self.world_size)

    def share(self, count: int) -> int:
        """Its own, and a repeat if it would have fewer than the first rank."""
        return -(-count // self.world_size) if self.repeats else self.own(count)


class RankFinder:
    """Asks torch.distributed late: a trainer may start it after the loader was made."""

    def __init__(self, rank: int | None, world_size: int | None, repeats: bool) -> None:
        self._repeats = repeats
        self._found: Ranks | None = None
        if rank is None and world_size is None:
            return
        if world_size is not None:
            world_size = whole_number("world_size", world_size, 1, _MAX_WORLD_SIZE)
        running = (0, 1) if world_size == 1 else _from_torch()
        if running:
            rank, world_size = running[0] if rank is None else rank, world_size or running[1]
        if rank is None or world_size is None:
            raise ValueError("give both rank and world_size, or start torch.distributed and give neither")
        self._found = self._ranks(whole_number("rank", rank, 0, world_size - 1), world_size)

    def __call__(self) -> Ranks:
        if self._found is None and (running := _from_torch()):
            self._found = self._ranks(*running)
        return self._found or self._ranks(0, 1)

    def _ranks(self, rank: int, world_size: int) -> Ranks:
        return Ranks(rank, world_size, bool(self._repeats) and world_size > 1)


def _from_torch() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")  # If nobody has imported it, it is not running.
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None
