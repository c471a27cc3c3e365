"""The recipes timm, dino and segmentation: faithful contenders pass their checks, and spoilt ones do not."""

from contextlib import closing
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest

import headrace as hr
from headrace import transforms as T
from headrace._suites.loader import CONTENDERS, LoaderConfig
from headrace._suites.loader.checks import shares
from headrace._suites.loader.checks.masks import check_masks
from headrace._suites.loader.contenders import headrace as ours
from headrace._suites.loader.contenders import steps
from headrace._suites.loader.data.staging import stage

SMALL = {"samples": 20, "batch_size": 8, "image_size": 96, "workers": 2}


@pytest.fixture(scope="module")
def probes(photos, tmp_path_factory):
    return stage(Mock(scratch=tmp_path_factory.mktemp("staged")), photos, 14, {}, with_masks=True)[1]


@pytest.fixture(scope="module")
def boards(tmp_path_factory):
    return shares.write_boards(tmp_path_factory.mktemp("boards"))


def failures(check, feed):
    state = Mock()
    with closing(feed):
        check(state, feed)
    return [reason for (holds, reason), _ in state.check.call_args_list if not holds]


def share_failures(boards, recipe, feed=ours.HeadraceFeed):
    return failures(shares.check_shares, feed(LoaderConfig(boards, recipe, shares.SIZE, 8, 1)))


@pytest.mark.parametrize("recipe", ["dino", "segmentation"])
def test_headrace_races_without_pytorch_and_the_others_say_why_not(photos, recipe, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise ImportError('this recipe must not need PyTorch')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    axes = SMALL | {"library": ["headrace", "pillow"], "recipe": recipe, "data": photos}
    raced, skipped = hr.run("loader", axes, quick=True).cases
    assert raced.outcome.status == "ok", raced.outcome
    assert raced.metrics()["pixel_error"].value <= 0.5
    assert (skipped.outcome.status, skipped.outcome.reason) == ("skipped", f"has no {recipe} recipe")


def test_timms_recipe_needs_timm(monkeypatch):
    monkeypatch.setattr("headrace._suites.installed.find_spec", lambda module: None)
    assert CONTENDERS["headrace"].missing("dino") is None
    assert "pip install timm" in CONTENDERS["headrace"].missing("timm")


@pytest.mark.parametrize("library", ["headrace", "pytorch"])
def test_timms_recipe_has_its_shares(boards, library):
    pytest.importorskip("timm")
    assert share_failures(boards, "timm", CONTENDERS[library].load()) == []


@pytest.mark.parametrize("library", ["pytorch", "torchvision"])
def test_the_rivals_run_dino_and_segmentation(probes, library, tmp_path, monkeypatch):
    pytest.importorskip("torchvision")
    monkeypatch.setattr(shares, "_BOARDS", 32)  # They are slow.
    feed = CONTENDERS[library].load()
    assert share_failures(shares.write_boards(tmp_path), "dino", feed) == []
    assert failures(check_masks, feed(LoaderConfig(probes, "segmentation", 64, 8, 1))) == []


@pytest.mark.parametrize(
    ("left_out", "reason"),
    [("RandomErasing", "share of erased"), ("RandAugment", "share of turned"), ("Resized", "bicubic")],
)
def test_timm_without_a_step_is_wrong(boards, monkeypatch, left_out, reason):
    pytest.importorskip("timm")
    spoilt = steps.timm_transform(shares.SIZE).transforms
    if left_out == "Resized":
        spoilt[0] = T.RandomResizedCrop(shares.SIZE)
    else:
        spoilt = [step for step in spoilt if type(step).__name__ != left_out]
    monkeypatch.setattr(ours, "timm_transform", lambda size: spoilt)
    [failure] = share_failures(boards, "timm")
    assert reason in failure


@pytest.mark.parametrize(
    ("place", "reason"), [(2, "jittered"), (3, "grey"), (4, "blurred"), (5, "solarised images in view 2")]
)
def test_dino_without_a_step_is_wrong(boards, monkeypatch, place, reason):
    views = [view[:place] + view[place + 1 :] for view in steps.dino_views(T, shares.SIZE)]
    monkeypatch.setattr(ours, "dino_views", lambda api, size: views)
    [failure] = share_failures(boards, "dino")
    assert f"the share of {reason}" in failure


def test_dino_with_smaller_crops_is_wrong(boards, monkeypatch):
    monkeypatch.setattr(steps, "DINO_VIEWS", [view._replace(area=(0.05, 0.4)) for view in steps.DINO_VIEWS])
    [failure] = share_failures(boards, "dino")
    assert "area of its crops in view 1" in failure


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda images, masks: [images, masks[:, :, ::-1]], "masks do not have the classes"),
        (lambda images, masks: [images, np.roll(masks, 6, axis=1)], "masks do not have the classes"),
        (lambda images, masks: [images, masks * 97 % 256], "masks do not have the classes"),
        (lambda images, masks: [images, masks.astype(np.float32)], "not whole numbers"),
        (lambda images, masks: [images[::-1], masks], "not a crop of their label's picture"),
        (lambda images, masks: images, "size asked for"),
    ],
)
def test_spoilt_segmentation_is_wrong(probes, spoil, reason):
    class Spoilt(ours.HeadraceFeed):
        def epoch(self, number):
            return ((spoil(*arrays), labels) for arrays, labels in super().epoch(number))

    assert reason in failures(check_masks, Spoilt(LoaderConfig(probes, "segmentation", 64, 8, 1)))[0]


def test_segmentation_that_always_crops_the_centre_is_wrong(probes, monkeypatch):
    config, transform = LoaderConfig(probes, "segmentation", 64, 8, 1), ours._transform
    monkeypatch.setattr(ours, "_transform", lambda config: transform(replace(config, recipe="eval")))
    assert failures(check_masks, ours.HeadraceFeed(config)) == [
        "it repeats its crops in the next epoch",
        "it does not flip at random",
    ]
