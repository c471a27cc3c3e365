"""Five recipes on Headrace and on PyTorch's DataLoader, and the cost of a Python step.

    python benchmarks/recipe_speed.py --data FOLDER

Each figure is the median over later epochs. The loaders of a row take turns epoch by epoch, so that whatever
else the machine does costs them alike, and a ratio is the median of the turns' ratios. The DataLoader has
persistent workers. `headrace run loader --recipe` races more rivals, and checks their pixels.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from statistics import median
from typing import Any

import torch
from PIL import Image
from timm.data.transforms_factory import create_transform
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms, tv_tensors
from torchvision.transforms import v2

import headrace as hr
from headrace import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
Loaders = dict[str, Iterable[Any]]


def floats(api: Any) -> list[Any]:
    """`api` is any module with torchvision's names."""
    return [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)] if api is v2 else [api.ToTensor()]


def normalised(api: Any, *steps: Any) -> Any:
    return api.Compose([*steps, *floats(api), api.Normalize(MEAN, STD)])


def training(api: Any, *more: Any) -> Any:
    return normalised(api, api.RandomResizedCrop(224), api.RandomHorizontalFlip(), *more)


def dino(api: Any) -> list[Any]:
    def view(size: int, area: tuple[float, float], blur: float, *more: Any) -> Any:
        return normalised(
            api,
            api.RandomResizedCrop(size, area, interpolation=api.InterpolationMode.BICUBIC),
            api.RandomHorizontalFlip(),
            api.RandomApply([api.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            api.RandomGrayscale(0.2),
            api.RandomApply([api.GaussianBlur(9, (0.1, 2.0))], blur),
            *more,
        )

    large = [view(224, (0.4, 1.0), 1.0), view(224, (0.4, 1.0), 0.1, api.RandomSolarize(128, 0.2))]
    return large + [view(96, (0.05, 0.4), 0.5)] * 8


def segmentation(api: Any) -> Any:
    return normalised(api, api.Resize(520), api.RandomCrop(480), api.RandomHorizontalFlip())


def detection(api: Any) -> Any:
    return api.Compose([api.RandomHorizontalFlip(), api.Resize(800, max_size=1333), *floats(api)])


def stage(data: Path, samples: int, folder: Path) -> list[Path]:
    """Links to that many of the JPEGs, each with a palette mask and seven boxes beside it."""
    photos = sorted(file for file in data.rglob("*") if file.suffix.lower() in (".jpg", ".jpeg"))
    if not photos:
        raise SystemExit(f"--data {data} has no JPEGs")
    links = [folder / f"{number:06}.jpg" for number in range(samples)]
    for number, link in enumerate(links):
        link.symlink_to(photos[number % len(photos)].resolve())
        with Image.open(link) as photo:
            width, height = photo.size
            photo.draft("L", (8, 8))
            mask = photo.convert("L").resize((6, 6)).resize((width, height), Image.Resampling.BICUBIC)
        mask = mask.point(lambda level: level // 48)
        mask.putpalette(list(range(256)) * 3)
        mask.save(link.with_suffix(".mask.png"))
        corners = [(width * n / 16, height * n / 16) for n in range(7)]
        boxes = [[x, y, x + width / 2, y + height / 2] for x, y in corners]
        link.with_suffix(".json").write_text(json.dumps({"boxes": boxes}))
    return links


class Photos(Dataset[Any]):
    def __init__(self, files: list[Path], load: Callable[[Image.Image, Path], Any]) -> None:
        self.files, self.load = files, load

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, index: int) -> Any:
        with Image.open(self.files[index]) as image:
            return self.load(image if image.mode == "RGB" else image.convert("RGB"), self.files[index])


def rows(files: list[Path], workers: int) -> Iterator[tuple[str, Loaders]]:
    """Each row's loaders. "Headrace" is compared with each of the others."""

    def ours(transform: Any, *more: Any, batch_size: int = 32, **options: Any) -> hr.Loader:
        options |= {"batch_size": batch_size, "workers": workers, "fields": ("image", *more)}
        return hr.Loader(files[0].parent, transform, shuffle=True, output="torch", **options)

    def theirs(load: Callable[[Image.Image, Path], Any], batch_size: int = 32, **options: Any) -> Any:
        options |= {"num_workers": workers, "persistent_workers": True}
        return DataLoader(Photos(files, load), batch_size, shuffle=True, **options)

    train, views, segment, detect = training(transforms), dino(transforms), segmentation(v2), detection(v2)
    timm = create_transform(
        224, True, auto_augment="rand-m9-mstd0.5-inc1", interpolation="random", re_prob=0.25, re_mode="pixel"
    )

    def with_mask(image: Image.Image, file: Path) -> Any:
        pixels, mask = segment(image, tv_tensors.Mask(Image.open(file.with_suffix(".mask.png"))))
        return pixels, mask[0].long()

    def with_boxes(image: Image.Image, file: Path) -> Any:
        boxes = json.loads(file.with_suffix(".json").read_text())["boxes"]
        return detect(image, tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.size[::-1]))

    yield (
        "torchvision's object",
        {
            "Headrace": ours(train),
            "retyped steps": ours(training(T)),
            "DataLoader": theirs(lambda image, _: train(image)),
        },
    )
    yield "timm", {"Headrace": ours(timm), "DataLoader": theirs(lambda image, _: timm(image))}
    yield (
        "DINO",
        {"Headrace": ours(T.Views(dino(T))), "DataLoader": theirs(lambda i, _: [view(i) for view in views])},
    )
    yield (
        "segmentation",
        {
            "Headrace": ours(segmentation(T), hr.Mask("mask.png"), batch_size=8),
            "DataLoader": theirs(with_mask, batch_size=8),
        },
    )
    yield (
        "detection",
        {
            "Headrace": ours(detection(T), hr.Boxes("json"), batch_size=4, ragged=True),
            "DataLoader": theirs(with_boxes, batch_size=4, collate_fn=list),
        },
    )
    yield (
        "identity step",
        {"Headrace": ours(training(T, lambda image: image)), "without it": ours(training(T))},
    )


def later_epochs(loaders: Loaders, seconds: float) -> dict[str, list[float]]:
    """The seconds of each loader's epochs but the first, for at least three turns and that long."""

    def epoch(loader: Iterable[Any]) -> float:
        start = time.perf_counter()
        for _ in loader:
            pass
        return time.perf_counter() - start

    for loader in reversed(loaders.values()):  # The DataLoader forks before Headrace starts threads.
        epoch(loader)
    turns: list[list[float]] = []
    while len(turns) < 3 or sum(map(sum, turns)) < seconds:
        turns.append([epoch(loader) for loader in loaders.values()])
    return dict(zip(loaders, map(list, zip(*turns, strict=True)), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder with JPEGs at any depth")
    parser.add_argument("--samples", type=int, default=512, help="images in an epoch, repeated if need be")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=8, help="the least time for a row")
    arguments = parser.parse_args()
    samples, workers = arguments.samples, arguments.workers
    torch.set_num_threads(1)  # The cores belong to the workers.
    with tempfile.TemporaryDirectory() as folder:
        for name, loaders in rows(stage(arguments.data, samples, Path(folder)), workers):
            times = later_epochs(loaders, arguments.seconds)
            loaders.clear()  # Ends their workers.
            ours = times.pop("Headrace")
            print(f"{name}: {samples / median(ours):,.0f} images/s, over {len(ours)} epochs")
            for other, theirs in times.items():
                pairs = list(zip(ours, theirs, strict=True))
                ratio = median(their / our for our, their in pairs)
                line = f"    {ratio:5.2f} x {other} ({samples / median(theirs):,.0f} images/s)"
                if other == "without it":
                    cost = median(our - their for our, their in pairs) * workers / samples
                    line += f", which is {cost * 1e6:.0f} µs of a worker's time for each image"
                print(line, flush=True)


if __name__ == "__main__":
    main()
