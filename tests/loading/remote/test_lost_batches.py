"""Making up for the batches of a cut-off shard costs about what they would have."""

import pytest

from headrace import Loader


@pytest.mark.parametrize("shuffle", [False, True])
def test_a_cut_off_shard_does_not_multiply_what_a_rank_fetches(web, numbered, shuffle):
    shards = numbered(480, per_shard=120)
    share = sum(path.stat().st_size for path in shards.iterdir()) / 2
    manifest = {path.name: 120 for path in shards.iterdir()}
    (shards / "shard-000.tar").write_bytes((shards / "shard-000.tar").read_bytes()[:10_000])
    url = web.publish(shards)
    options = {"shuffle": shuffle, "shuffle_buffer": 8, "repeat_samples": True, "on_error": "skip"}
    for rank in range(2):
        web.sent = 0
        with Loader(url, batch_size=2, manifest=manifest, rank=rank, world_size=2, **options) as loader:
            assert [len(labels) for _, labels in loader] == [2] * 120
        assert web.sent <= 3 * share
