"""The VideoLoader as a loader: sources, transforms, seeds, ranks, resuming and its life cycle."""

import gc
import re
import subprocess
import sys
import tarfile
import threading
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from headrace import VideoLoader
from headrace import transforms as T
from headrace._loading.video import index

AUGMENT = [T.RandomResizedCrop(16), T.RandomHorizontalFlip(), T.ColorJitter(0.4, 0.4)]


def by_key(source, **arguments):
    with VideoLoader(source, AUGMENT, frames=3, stride=2, fields=("clip", "key"), **arguments) as loader:
        return {key: clip.tobytes() for clips, keys in loader for clip, key in zip(clips, keys, strict=True)}


def test_batches_hold_clips_and_labels_and_stay_valid(actions, videos):
    loader = VideoLoader(actions, frames=4, stride=3, placement=0, batch_size=1)
    batches = list(loader)
    assert (len(loader), loader.classes) == (6, ["jump", "run"])
    assert [labels.item() for _, labels in batches] == [0, 0, 0, 1, 1, 1]
    views = [clips[0, 1:] for clips, _ in loader]
    for (clips, _), view, path in zip(batches, views, sorted(actions.glob("*/*")), strict=True):
        assert clips.dtype == np.uint8
        assert np.array_equal(clips[0], videos.decoded(path)[:10:3])
        assert np.array_equal(view, clips[0, 1:])


def test_floats_are_ntchw_with_pillows_pixels(actions, videos):
    ((clips, _),) = VideoLoader(actions, [T.Resize((20, 30)), T.ToTensor()], frames=2, placement=0)
    assert (clips.shape, clips.dtype) == ((6, 2, 3, 20, 30), np.float32)
    frame = Image.fromarray(videos.decoded(actions / "run/5.mp4")[1]).resize((30, 20), Image.BILINEAR)
    assert np.abs(clips[5, 1].transpose(1, 2, 0) * 255 - np.asarray(frame)).max() < 1.01


@pytest.mark.parametrize("first", [[], [np.copy]], ids=["native", "after a function"])
def test_all_frames_of_a_clip_get_the_same_random_transform(actions, videos, first):
    steps, chosen = [*first, T.RandomCrop(24), T.RandomHorizontalFlip()], set()
    ((clips, _),) = VideoLoader(actions, steps, frames=5, placement=0)
    for clip, path in zip(clips, sorted(actions.glob("*/*")), strict=True):
        whole = videos.decoded(path)[:5]
        (choice,) = (
            (y, x, flip)
            for y, x in np.ndindex(25, 49)
            for flip in (1, -1)
            if np.array_equal(whole[:, y : y + 24, x : x + 24][:, :, ::flip], clip)
        )
        chosen.add(choice)
    assert len(chosen) == 6


def test_clips_depend_on_the_seed_and_not_on_workers_order_or_ranks(actions):
    expected = by_key(actions, workers=1)
    assert by_key(actions, workers=3, batch_size=4, shuffle=True) == expected
    assert by_key(actions, rank=0, world_size=2) | by_key(actions, rank=1, world_size=2) == expected
    assert not set(by_key(actions, seed=1).values()) & set(expected.values())


@pytest.mark.parametrize(("name", "mode"), [("all.tar", "w"), ("all.tar.gz", "w:gz")])
def test_a_tar_gives_what_its_folder_does(actions, tmp_path, name, mode):
    with tarfile.open(tmp_path / name, mode) as shard:
        for folder in sorted(actions.iterdir()):
            shard.add(folder, folder.name)
    assert by_key(tmp_path / name, shuffle=True) == by_key(actions)


def test_a_webdataset_shard_gives_labels_and_members(videos, tmp_path):
    with tarfile.open(tmp_path / "shard.tar", "w") as shard:
        for name, data in {
            "a.mkv": videos["h264.mkv"].read_bytes(),
            "a.cls": b"7",
            "a.txt": b"drift",
        }.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            shard.addfile(member, BytesIO(data))
    fields = ("clip", "label", "txt", "key")
    ((clips, labels, captions, keys),) = VideoLoader(tmp_path / "shard.tar", placement=1, fields=fields)
    assert (labels.tolist(), captions, keys) == ([7], ["drift"], ["a"])
    assert np.array_equal(clips[0], videos.decoded(videos["h264.mkv"])[-16:])


def test_a_resumed_epoch_goes_on_with_the_same_clips(actions):
    first, second = (VideoLoader(actions, AUGMENT, batch_size=2, shuffle=True) for _ in range(2))
    batches = iter(first)
    next(batches)
    second.load_state_dict(first.state_dict())
    assert [clips.tobytes() for clips, _ in second] == [clips.tobytes() for clips, _ in batches] != []


def test_indexes_stop_at_their_limit(actions, monkeypatch):
    monkeypatch.setattr(index, "_MEMORY", 1500)
    loader = VideoLoader(actions, placement=0.5)
    assert np.array_equal(next(iter(loader))[0], next(iter(loader))[0])
    stats = loader.stats()
    assert (stats.samples, stats.indexed) == (12, 2)
    assert 0 < stats.index_bytes <= 1500
    assert min(stats.read_seconds, stats.decode_seconds, stats.transform_seconds) > 0


def test_torchvisions_steps_make_the_same_choices_for_all_frames(actions):
    torch, tv = pytest.importorskip("torch"), pytest.importorskip("torchvision.transforms")
    steps = tv.Compose([tv.CenterCrop(4), tv.ToTensor(), tv.Lambda(lambda frame: torch.rand(1))])
    with VideoLoader(actions, steps, frames=3) as loader:
        draws = np.concatenate([clips for clips, _ in loader])
        assert "Python threads, as it is, on a tensor of floats" in loader.explain().splitlines()[2]
    assert (draws == draws[:, :1]).all()
    assert len(np.unique(draws)) == len(draws) > 1


def test_an_exception_in_a_function_names_the_video(actions):
    loader = VideoLoader(actions, lambda frame: 1 // 0, on_error="skip")
    with loader, pytest.raises(ZeroDivisionError) as caught:
        list(loader)
    assert caught.value.__notes__ == ["while transforming jump/0.mp4"]


def test_closing_in_mid_epoch_ends_the_threads_and_closes_the_files(actions):
    gc.collect()
    threads, files = set(threading.enumerate()), set(Path("/proc/self/fd").iterdir())
    with VideoLoader(actions, batch_size=1) as loader:
        batches = iter(loader)
        next(batches)
    assert set(threading.enumerate()) <= threads
    assert set(Path("/proc/self/fd").iterdir()) <= files
    with pytest.raises(ValueError, match="closed"):
        next(batches)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frames": 0}, "frames"),
        ({"stride": 0}, "stride"),
        ({"placement": "center"}, "placement must be"),
        ({"placement": 2}, "placement must be"),
        ({"placement": "even", "stride": 2}, "takes no stride"),
        ({"on_short": "pad"}, "on_short must be"),
        ({"fields": ("image", "label")}, '"clip"'),
    ],
)
def test_bad_arguments_are_refused_at_once(actions, arguments, message):
    with pytest.raises(ValueError, match=message):
        VideoLoader(actions, **arguments)


def test_without_pyav_the_install_command_is_given():
    code = "import sys; sys.modules['av'] = None; from headrace import Loader, VideoLoader; VideoLoader('.')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: VideoLoader needs av" in result.stderr
    assert "`pip install av`, or `make video`" in result.stderr


def test_the_manuals_example_runs(actions, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[3] / "docs/guides/layout.md").read_text()
    (tmp_path / "kinetics").mkdir()
    (tmp_path / "kinetics/train").symlink_to(actions)
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"## Video\n.*?```py\n(.*?)```", manual, re.DOTALL)[1], {})
    assert capsys.readouterr().out == "(6, 16, 3, 224, 224)\n"


def test_clips_come_in_halves_with_their_channels_last(actions):
    steps = [T.RandomResizedCrop(19), T.ToTensor()]
    floats, _ = next(iter(VideoLoader(actions, steps, frames=3)))
    clips, _ = next(iter(VideoLoader(actions, [*steps, T.ToDtype("float16"), T.ChannelsLast()], frames=3)))
    np.testing.assert_array_equal(clips, floats.astype(np.float16), strict=True)
    assert np.moveaxis(clips, 2, -1).flags.c_contiguous
