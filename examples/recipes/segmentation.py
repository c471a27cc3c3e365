"""Images with masks that follow them: `python segmentation.py FOLDER`, with 7.mask.png beside 7.jpg."""

import sys

import numpy as np

import headrace as hr
from headrace import transforms as T

IGNORED = 255  # The class of the padding, for the loss's ignore_index.


def main(folder: str) -> None:
    transform = [
        T.RandomResize(260, 1040),
        T.RandomCrop(480, pad_if_needed=True),
        T.RandomHorizontalFlip(),
        T.ColorJitter(0.3, 0.3, 0.3),  # Masks skip the steps that change colours.
        T.ToTensor(),
        T.ImageNetNormalize(),
    ]
    fields = ("image", hr.Mask("mask.png", fill=IGNORED))
    with hr.Loader(folder, transform, batch_size=16, shuffle=True, fields=fields) as loader:
        for images, masks in loader:
            classes = np.unique(masks[masks != IGNORED]).tolist()
            print("images", images.shape, "masks", masks.shape, "classes", classes)


if __name__ == "__main__":
    main(sys.argv[1])
