"""timm's training recipe, passed as it is: `python timm_training.py FOLDER`, with a folder per class."""

import sys

from timm.data.transforms_factory import create_transform

import headrace as hr


def main(folder: str) -> None:
    transform = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="random",
        re_prob=0.25,
        re_mode="pixel",
    )
    with hr.Loader(folder, transform, batch_size=64, shuffle=True, output="torch") as loader:
        print(loader.explain())
        for images, labels in loader:
            print("images", tuple(images.shape), "labels", tuple(labels.shape))


if __name__ == "__main__":
    main(sys.argv[1])
