"""Every loader gives its local batches from a failing server, with or without ranges and a cache."""

import io
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.fixture(params=["ranges", "ranges, cache", "whole", "whole, cache"])
def same(request, web, tmp_path_factory):
    dice, web.has_ranges = random.Random(0), "ranges" in request.param
    web.fault = lambda request: dice.choice([None, None, None, "drop", 503])
    cache = tmp_path_factory.mktemp("cache") if "cache" in request.param else None

    def check(kind, path, **options):
        remote = {"storage_options": {"retries": 50}, "cache_dir": cache}
        with kind(web.publish(path), **remote, **options) as there, kind(path, **options) as here:
            for _ in range(2):
                np.testing.assert_equal(list(there), list(here))

    return check


def video(seed):
    av, file = pytest.importorskip("av"), io.BytesIO()
    with av.open(file, "w", "mp4") as container:
        stream = container.add_stream("libx264", 25, width=32, height=32)
        for picture in np.random.default_rng(seed).integers(0, 256, (12, 32, 32, 3), np.uint8):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode(None))
    return file.getvalue()


@pytest.mark.parametrize("packed", [False, True])
def test_videos(same, folder, tar, packed):
    files = {f"{name}/{seed}.mp4": video(seed) for seed, name in enumerate("aab")}
    same(hr.VideoLoader, tar(files) if packed else folder(files), frames=4, batch_size=2)


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_tables(same, tmp_path, name):
    (tmp_path / "t.csv").write_text("n,text\n" + "".join(f"{n},row {n}\n" for n in range(2000)))
    pq.write_table(pa.table({"n": range(2000)}), tmp_path / "t.parquet", 500)
    same(hr.TableLoader, tmp_path / name, shuffle=True, shuffle_buffer=100, batch_size=300)


def test_images_in_parquet(same, tmp_path, jpeg):
    table = pa.table({"image": [jpeg(16, 16, seed=n) for n in range(20)], "label": range(20)})
    pq.write_table(table, tmp_path / "t.parquet", 6)
    same(hr.Loader, tmp_path / "t.parquet", shuffle=True, batch_size=7)
