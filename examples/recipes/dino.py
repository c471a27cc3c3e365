"""DINO's ten views of each image, from one decode: `python dino.py FOLDER`. It needs no labels."""

import sys

import headrace as hr
from headrace import transforms as T


def view(size: int, area: tuple[float, float], blur: float, solarize: float = 0) -> T.Compose:
    return T.Compose(
        [
            T.RandomResizedCrop(size, area, interpolation="bicubic"),
            T.RandomHorizontalFlip(),
            T.RandomApply([T.ColorJitter(0.4, 0.4, 0.2, 0.1)], p=0.8),
            T.RandomGrayscale(p=0.2),
            T.RandomApply([T.GaussianBlur(9, sigma=(0.1, 2.0))], p=blur),
            T.RandomSolarize(128, p=solarize),
            T.ToTensor(),
            T.ImageNetNormalize(),
        ]
    )


def main(folder: str) -> None:
    large = [view(224, (0.4, 1.0), blur=1.0), view(224, (0.4, 1.0), blur=0.1, solarize=0.2)]
    small = [view(96, (0.05, 0.4), blur=0.5)] * 8  # Each of the eight makes its own random choices.
    with hr.Loader(folder, T.Views(large + small), batch_size=64, shuffle=True, fields=("image",)) as loader:
        for (views,) in loader:
            print(
                "teacher",
                len(views[:2]),
                "of",
                views[0].shape,
                "student also",
                len(views[2:]),
                "of",
                views[2].shape,
            )


if __name__ == "__main__":
    main(sys.argv[1])
