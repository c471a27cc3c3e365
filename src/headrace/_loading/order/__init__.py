"""Stage 2: which samples come, when, and on which rank."""

from headrace._loading.order.draws import Draws, Numbers
from headrace._loading.order.shares import (
    BufferedShards,
    Order,
    Permutation,
    ShardRange,
    Shards,
    Share,
    StreamShare,
)

__all__ = [
    "BufferedShards",
    "Draws",
    "Numbers",
    "Order",
    "Permutation",
    "ShardRange",
    "Shards",
    "Share",
    "StreamShare",
]
