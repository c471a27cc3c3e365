"""Where the random choices of a call come from, in a Dataset's code."""

import dis
import random
import sys
from functools import lru_cache
from itertools import pairwise
from types import CodeType

from headrace._loading.transforms.deferred.callers import callers
from headrace._loading.transforms.deferred.scope import THREAD

_SETS_PYTORCHS = frozenset(
    ("manual_seed", "set_rng_state", "default_generator", "fork_rng", "seed_everything", "set_seed")
)
_SETS_PYTHONS = frozenset(("seed", "setstate"))  # Of the module `random`, from which timm's steps draw.
_SUSPECT = _SETS_PYTORCHS | _SETS_PYTHONS
_ENTRIES = ("__getitem__", "__getitems__", "__iter__", "__next__")
_OUR_FRAMES = 3  # At least these lie between `is_replayed` and the code that called a transform.


def draw_key(is_replayed: bool) -> int:
    """From PyTorch's generator, which its workers, `worker_init_fn` and trainers all seed."""
    scope, torch = THREAD.scope, sys.modules.get("torch")
    if scope and scope.keys and not is_replayed:
        return scope.keys.getrandbits(64)
    if torch is None:
        return random.getrandbits(64)
    return int(torch.empty((), dtype=torch.int64, device="cpu").random_())


def is_replayed() -> bool:
    """Whether the Dataset's code sets a global generator, as it may to crop an image and its mask alike.

    The second transform need not be a converted one, so only the original steps' draws are sure to match.
    """
    scope = THREAD.scope
    if scope and scope.torch_seed != sys.modules["torch"].initial_seed():
        return True
    sets_generator = False
    for frame in callers(sys._getframe(_OUR_FRAMES)):
        code = frame.f_code
        sets_generator = sets_generator or (not _SUSPECT.isdisjoint(code.co_names) and _sets_generator(code))
        if sets_generator and code.co_name in _ENTRIES:  # A script that seeds itself is no Dataset.
            return True
    return False


@lru_cache(256)
def _sets_generator(code: CodeType) -> bool:
    return not _SETS_PYTORCHS.isdisjoint(code.co_names) or any(
        module.opname == "LOAD_GLOBAL" and module.argval == "random" and function.argval in _SETS_PYTHONS
        for module, function in pairwise(dis.get_instructions(code))
    )
