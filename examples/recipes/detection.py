"""Images of any size, with boxes that follow them: `python detection.py FOLDER`.

Beside 7.jpg lies 7.json, as in {"boxes": [[x1, y1, x2, y2], ...], "labels": [3, ...]}.
"""

import sys

import numpy as np

import headrace as hr
from headrace import transforms as T


def main(folder: str) -> None:
    transform = [T.RandomHorizontalFlip(), T.Resize(800, max_size=1333), T.ToTensor()]
    fields = ("image", hr.Boxes("json"), "json")
    with hr.Loader(folder, transform, batch_size=4, shuffle=True, fields=fields, ragged=True) as loader:
        for images, boxes, notes in loader:
            # No box is ever dropped, so each still has its label. torchvision's detectors take such lists.
            targets = [
                {"boxes": moved, "labels": np.array(note["labels"], np.int64)}
                for moved, note in zip(boxes, notes, strict=True)
            ]
            for image, target in zip(images, targets, strict=True):
                print(
                    "image",
                    image.shape,
                    "boxes",
                    target["boxes"].round().tolist(),
                    "labels",
                    target["labels"],
                )


if __name__ == "__main__":
    main(sys.argv[1])
