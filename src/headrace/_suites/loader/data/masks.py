"""Masks for the segmentation recipe, made from the pictures themselves.

Like PASCAL VOC's, each is a palette PNG of its picture's size, with a few large regions out of 21 classes.
The regions follow the picture's brightness, so a mask that is flipped or cropped on its own fits no longer.
"""

import csv
from collections.abc import Callable
from pathlib import Path

from PIL import Image

from headrace._suites.loader.data.dataset import Dataset

_CLASSES = 21
_COARSE = (6, 6)
_BAND = 48  # Levels of brightness in one class.
_CLASS_OF_LEVEL = [level // _BAND * 4 % _CLASSES for level in range(256)]
_PALETTE = [(number * step) % 256 for number in range(256) for step in (97, 57, 181)]


def write_masks(dataset: Dataset, progress: Callable[[str], None]) -> None:
    """One for each sample, and the table that pairs them. Samples of the same picture share a file."""
    made: dict[Path, Path] = {}
    with dataset.table.open("w", newline="", encoding="utf-8") as table:
        rows = csv.writer(table)
        rows.writerow(["image", "mask", "label"])
        for file, label in zip(*dataset.listing(), strict=True):
            mask, original = dataset.mask_of(file), Path(file).resolve()
            mask.parent.mkdir(exist_ok=True)
            if original in made:
                mask.symlink_to(made[original])
            else:
                _mask_of(original).save(mask)
                made[original] = mask
            rows.writerow([file, mask, label])
            progress("making masks")


def _mask_of(file: Path) -> Image.Image:
    with Image.open(file) as picture:
        coarse = picture.convert("L").resize(_COARSE, Image.Resampling.BOX)
        mask = coarse.resize(picture.size, Image.Resampling.BICUBIC).point(_CLASS_OF_LEVEL)
    mask.putpalette(_PALETTE)
    return mask
