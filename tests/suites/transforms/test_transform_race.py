"""The transform race: every contender passes its checks, and a cheat does not."""

import pytest

import headrace as hr
from headrace import transforms as T
from headrace._suites.transforms.contenders import load
from headrace._suites.transforms.tasks import TASKS, Way
from headrace._suites.transforms.trial import check, picture

NO_STEPS = "AutoAugmentPolicy InterpolationMode convert"
HOLD_STEPS = "Compose Photometric RandomApply RandomChoice RandomOrder Views"
NOT_RACED = (
    "AspectBuckets AugMix ChannelsLast PILToTensor RandomAdjustSharpness RandomAutocontrast RandomEqualize "
    "RandomGrayscale RandomInvert RandomPhotometricDistort RandomResize RandomResizedCropAndInterpolation "
    "RandomShortestSize RandomZoomOut ScaleJitter TimmRandAugment TimmRandomErasing ToDtype ToImage"
)


def test_every_transform_races_or_is_known_not_to():
    assert set(TASKS) == set(T.__all__) - set(f"{NO_STEPS} {HOLD_STEPS} {NOT_RACED}".split())


def test_every_library_gives_the_right_images():
    pytest.importorskip("torchvision")
    run = hr.run("transforms", {"image_size": 64}, quick=True)
    assert [(row["params"], row["reason"]) for row in run.rows() if row["status"] != "ok"] == []
    assert run.benchmarks["transforms"].conclusion[0].startswith("Over these 22 races, headrace is")


class Verdicts(list):
    def check(self, ok, reason):
        self += [] if ok else [reason]

    def metric(self, *_):
        pass


@pytest.mark.parametrize(
    ("name", "cheat", "reason"),
    [
        ("RandomHorizontalFlip", T.RandomVerticalFlip(1), "levels from Pillow's"),
        ("Pad", T.Pad(15), "it gives uint8 (94, 94, 3)"),
        ("AutoAugment", lambda image: image, "the same image every time"),
        ("RandomPerspective", T.RandomRotation(180, fill=255), "vary more, or less"),
    ],
)
def test_other_work_is_wrong(name, cheat, reason):
    task, verdicts = TASKS[name], Verdicts()
    image = picture(task, 64)
    [reference] = load("pillow")(name, task.options(64), image)
    check(verdicts, task, Way(cheat, image, lambda array: array), reference)
    assert reason in verdicts[0]
