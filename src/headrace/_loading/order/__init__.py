"""Stage 2: which samples come, when, and on which rank."""

from headrace._loading.order.data import Shards
from headrace._loading.order.draws import Draws, Numbers
from headrace._loading.order.shares import Order, ShardRange, Share, StreamShare

__all__ = ["Draws", "Numbers", "Order", "ShardRange", "Shards", "Share", "StreamShare"]
