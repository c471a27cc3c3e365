"""Which of several processes this is, and how many samples and batches fall to it."""

import os
import sys
from dataclasses import dataclass

from headrace._arguments import whole_number

MAX_WORLD_SIZE = 2**31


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

    def batches(self, count: int, batch_size: int, drop_last: bool) -> int:
        """The same on all ranks, unless a share is too small for that."""
        largest = -(-count // self.world_size)
        if drop_last:
            smallest = largest if self.repeats else count // self.world_size
            return smallest // batch_size or self.share(count) // batch_size
        return min(-(-largest // batch_size), self.share(count))


class RankFinder:
    """Asks the frameworks late: a trainer may start its process group after the loader was made."""

    def __init__(self, rank: int | None, world_size: int | None, repeats: bool) -> None:
        self._repeats = repeats
        self._found: Ranks | None = None
        if rank is None and world_size is None:
            return
        if world_size is not None:
            world_size = whole_number("world_size", world_size, 1, MAX_WORLD_SIZE)
        if rank is None or world_size is None:
            found = (0, 1) if world_size == 1 else _from_torch() or _from_jax() or _from_launcher()
            if found is None:
                raise ValueError("give both rank and world_size, or start torch.distributed and give neither")
            rank, world_size = found[0] if rank is None else rank, world_size or found[1]
        self._found = self._ranks(whole_number("rank", rank, 0, world_size - 1), world_size)

    def __call__(self) -> Ranks:
        if self._found is None and (running := _from_torch() or _from_jax()):
            self._found = self._ranks(*running)
        return self._found or self._ranks(*_from_launcher() or (0, 1))

    def _ranks(self, rank: int, world_size: int) -> Ranks:
        return Ranks(rank, world_size, self._repeats and world_size > 1)


def refuse_dataloader_worker(made_in: int) -> None:
    """Each worker of a DataLoader has a copy of the loader, which would give all samples in one order.

    `made_in` is the id of the process that made the loader. One that a map-style data set makes for a single
    sample is its own affair.
    """
    data = sys.modules.get("torch.utils.data")
    worker = data.get_worker_info() if data else None
    if data and worker and (made_in != os.getpid() or isinstance(worker.dataset, data.IterableDataset)):
        raise RuntimeError(
            "a Headrace loader cannot run in a DataLoader's workers: each would give every sample, in the "
            "same order every epoch. It has its own threads, so loop over it directly, or set num_workers=0"
        )


def _from_torch() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")  # If nobody has imported it, it is not running.
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def _from_jax() -> tuple[int, int] | None:
    distributed = sys.modules.get("jax.distributed")
    if distributed and distributed.is_initialized():
        return sys.modules["jax"].process_index(), sys.modules["jax"].process_count()
    return None


def _from_launcher() -> tuple[int, int] | None:
    """What torchrun, and the launchers that follow it, tell a process before its group starts."""
    rank, world_size = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if not (rank.isdecimal() and world_size.isdecimal()):  # Scripts set -1 for "not distributed".
        return None
    if int(rank) >= int(world_size):
        raise ValueError(f"RANK is {rank} and WORLD_SIZE only {world_size}; pass rank and world_size")
    return int(rank), int(world_size)
