"""Images and captions from WebDataset shards: `python clip_shards.py "shards/*.tar"`, or their URLs."""

import sys

import headrace as hr
from headrace import transforms as T

MEAN = (0.48145466, 0.4578275, 0.40821073)
STD = (0.26862954, 0.26130258, 0.27577711)


def main(shards: str) -> None:
    transform = [
        T.RandomResizedCrop(224, scale=(0.9, 1.0), interpolation="bicubic"),
        T.ToTensor(),
        T.Normalize(MEAN, STD),
        T.ToDtype("bfloat16"),
    ]
    with hr.Loader(
        shards,
        transform,
        batch_size=256,
        shuffle=True,
        fields=("image", "txt"),
        on_error="skip",  # Data from the web has broken files.
        output="torch",
    ) as loader:
        for images, captions in loader:  # The captions are a list of strings, for the tokenizer.
            print("images", tuple(images.shape), images.dtype, "first caption", repr(captions[0]))
        print("skipped", len(loader.errors))


if __name__ == "__main__":
    main(sys.argv[1])
