"""The checks can fail: contenders that cheat are `wrong`, and one that takes a shortcut is marked."""

from pathlib import Path

import pytest

import headrace as hr

CHEATS = Path(__file__).with_name("cheats.py")


@pytest.fixture(scope="module")
def cases(photos):
    run = hr.run(CHEATS, {"data": photos}, quick=True)
    return {case.knobs["cheat"]: case for case in run.cases}


@pytest.mark.parametrize(
    ("cheat", "reason"),
    [
        ("DropsTheLastBatch", "epoch 1 had 16 samples, not 20"),
        ("TiresAfterAnEpoch", "epoch 2 had 8 samples, not 20"),
        ("ServesOneClass", "other labels than the data set"),
        ("RepeatsItsCrops", "repeats its crops"),
        ("NeverShuffles", "repeats its order"),
        ("MixesUpLabels", "are not a crop of their label's picture"),
        ("SwapsRedAndBlue", "are not a crop of their label's picture"),
        ("BlanksGreyPictures", "2 of 12 images are not the centre of their label's picture"),
        ("AddsNoise", "pixel error is above 10 levels"),
        ("DeliversHalfPrecision", "not finite float32"),
        ("LeavesOutThePolicy", "leaves out most of AutoAugment's policy"),
        ("InventsAPolicy", "not what AutoAugment's ImageNet policy can give"),
    ],
)
def test_a_cheat_is_wrong(cases, cheat, reason):
    assert cases[cheat].outcome.status == "wrong", cases[cheat].outcome
    assert reason in cases[cheat].outcome.reason


def test_an_undeclared_shortcut_is_ranked_with_a_caveat_and_its_error(cases):
    case = cases["DropsThreeBits"]
    assert case.outcome.status == "ok"
    assert case.caveats == ["its pixels differ from torchvision's by more than rounding"]
    assert case.metrics()["pixel_error"].value == pytest.approx(3.5, abs=0.2)
