"""`hr.scan` finds videos as it finds images."""

import shutil

import numpy as np
import pytest

import headrace as hr

pytest.importorskip("av")


def test_a_scan_of_videos_is_split_labelled_and_loaded(actions):
    samples = hr.scan(actions, labels=np.eye(6, dtype=np.float32))
    assert str(samples).startswith("6 videos")
    fields = {"video": "clip", "target": "label", "name": "key"}
    [batch] = hr.VideoLoader(samples[[4, 1]], frames=3, placement=0, fields=fields)
    [(clips, _)] = hr.VideoLoader(actions, frames=3, placement=0)
    np.testing.assert_equal(
        batch, {"video": clips[[4, 1]], "target": np.eye(6)[[4, 1]], "name": ["run/4.mp4", "jump/1.mp4"]}
    )
    assert [sorted(part.labels.tolist()) for part in hr.scan(actions).split(2 / 3)] == [[0, 0, 1, 1], [0, 1]]


def test_thumbnails_do_not_hide_the_videos(actions, tmp_path):
    root = shutil.copytree(actions, tmp_path / "actions")
    for video in list(root.rglob("*.mp4")):
        video.with_suffix(".jpg").write_bytes(b"thumbnail")
    assert hr.scan(root).keys[0] == "jump/0.mp4"
    assert next(iter(hr.VideoLoader(hr.scan(root), fields=("jpg",)))) == ([b"thumbnail"] * 6,)
    with pytest.raises(ValueError, match='the samples are images; pass medium="video"'):
        hr.VideoLoader(hr.scan(root, medium="image"))


def test_a_zip_and_a_table_of_videos_give_the_folders_clips(actions, tmp_path):
    expected = list(hr.VideoLoader(actions, frames=3))
    paths = hr.scan(actions).keys
    table = hr.scan({"path": paths, "label": [path.partition("/")[0] for path in paths]}, root=actions)
    for source in (shutil.make_archive(tmp_path / "actions", "zip", actions), table):
        np.testing.assert_equal(list(hr.VideoLoader(source, frames=3)), expected)
