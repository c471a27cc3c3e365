"""Batches of like shape: `python bucketed_diffusion.py FOLDER`, with the caption 7.txt beside 7.jpg."""

import sys

import headrace as hr
from headrace import transforms as T

SIZES = [(512, 512), (448, 576), (576, 448), (384, 640), (640, 384)]  # Height and width.


def main(folder: str) -> None:
    transform = [
        T.AspectBuckets(SIZES),
        T.ToTensor(),
        T.Normalize(0.5, 0.5),
        T.ToDtype("float16"),
        T.ChannelsLast(),
    ]
    fields = ("image", "txt", "size")  # A model such as SDXL is told the original's size.
    with hr.Loader(folder, transform, batch_size=8, shuffle=True, fields=fields) as loader:
        for images, captions, sizes in loader:
            print("images", images.shape, images.dtype, "first", repr(captions[0]), "was", sizes[0].tolist())


if __name__ == "__main__":
    main(sys.argv[1])
