"""Where the random choices of a call come from, in a Dataset's code."""

import inspect
import random
import sys
from functools import lru_cache
from types import CodeType

from headrace._loading.transforms.deferred.scope import THREAD

_WAYS_TO_REPLAY = frozenset(("manual_seed", "set_rng_state", "fork_rng", "seed_everything", "set_seed"))
_ENTRIES = ("__getitem__", "__getitems__", "__iter__", "__next__")
_MOST_FRAMES = 8


def draw_key(is_replayed: bool) -> int:
    """From PyTorch's generator, which its workers, `worker_init_fn` and trainers all seed."""
    scope, torch = THREAD.scope, sys.modules.get("torch")
    if scope and scope.keys and not is_replayed:
        return scope.keys.getrandbits(64)
    if torch is None:
        return random.getrandbits(64)
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_())


def is_replayed() -> bool:
    """Whether the Dataset's code sets PyTorch's generator, as it may to crop an image and its mask alike.

    The second transform need not be a converted one, so only torchvision's own draws are sure to match.
    """
    scope = THREAD.scope
    if scope and scope.torch_seed != sys.modules["torch"].initial_seed():
        return True
    frame, sets_generator = inspect.currentframe(), False
    for _ in range(_MOST_FRAMES):
        if not (frame := frame and frame.f_back):
            break
        sets_generator = sets_generator or _sets_generator(frame.f_code)
        if frame.f_code.co_name in _ENTRIES:
            return sets_generator
    return False


@lru_cache(256)
def _sets_generator(code: CodeType) -> bool:
    return not _WAYS_TO_REPLAY.isdisjoint(code.co_names)
