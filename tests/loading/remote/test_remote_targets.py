"""Masks and sizes of samples that lie on a server."""

import tarfile

import numpy as np
import pytest
from PIL import Image

import headrace as hr

MASK = np.arange(48, dtype=np.uint8).reshape(6, 8)


@pytest.mark.parametrize(("source", "name"), [("table.csv", "mask"), ("shard.tar", "seg.png")])
def test_masks_on_a_server(web, jpeg, source, name):
    (web.root / "a.jpg").write_bytes(jpeg(8, 6))
    Image.fromarray(MASK).save(web.root / "a.seg.png")
    # The second row names a file of this machine, which a server's table must not reach.
    (web.root / "table.csv").write_text(f"image,mask\na.jpg,a.seg.png\na.jpg,{web.root}/a.seg.png\n")
    with tarfile.open(web.root / "shard.tar", "w") as tar:
        for member in ("a.jpg", "a.seg.png"):
            tar.add(web.root / member, member)
    fields = ("image", hr.Mask(name), "size")
    with hr.Loader(f"{web.url}/{source}", fields=fields, on_error="skip") as loader:
        [(_, masks, sizes)] = loader
    np.testing.assert_array_equal(masks, [MASK])
    assert sizes.tolist() == [[6, 8]]
