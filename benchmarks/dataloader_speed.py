"""The same scripts on `hr.DataLoader` and on PyTorch's DataLoader: speed, shared memory and peak memory.

    python benchmarks/dataloader_speed.py --data FOLDER

FOLDER has a folder of photos for each class. Each speed is the median over later epochs. The loaders of a row
take turns epoch by epoch, so that whatever else the machine does costs them alike, and a ratio is the median
of the turns' ratios. Memory is the peak of the summed PSS of a fresh process and its workers, and those
processes take turns too. A row whose library is not installed is left out.

Workers that are restarted cost each epoch a fixed time, which `--repeats` spreads over more photos.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import psutil
import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset
from torchvision import transforms
from torchvision.datasets import ImageFolder

import headrace as hr
from headrace import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
BATCH_SIZE = 32
MEMORY_EPOCHS = 3
MEMORY_INTERVAL = 0.02  # Seconds between readings.


@dataclass(frozen=True)
class Library:
    """The three names in which a script differs."""

    loader: Callable[..., Any]
    open_image: Callable[[Any], Any]
    convert: Callable[[Any], Any]


def open_with_pillow(file: str | bytes) -> Image.Image:
    return Image.open(io.BytesIO(file) if isinstance(file, bytes) else file).convert("RGB")


LIBRARIES = {
    "Headrace": Library(hr.DataLoader, hr.open_image, T.convert),
    "PyTorch": Library(DataLoader, open_with_pillow, lambda transform: transform),
}


@dataclass(frozen=True)
class Script:
    library: Library
    data: Path
    workers: int
    mode: str  # Whether the workers are persistent, or restarted for each epoch.

    @property
    def persistent(self) -> bool:
        return self.mode == "persistent"

    def loader(self, dataset: Any, **options: Any) -> Any:
        options |= {"num_workers": self.workers, "persistent_workers": self.persistent}
        return self.library.loader(dataset, BATCH_SIZE, shuffle=True, **options)


def training() -> Any:
    crop, flip = transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()
    return transforms.Compose([crop, flip, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])


class Photos(Dataset[Any]):
    def __init__(self, data: Path, library: Library) -> None:
        self.samples = ImageFolder(data).samples
        self.open_image, self.transform = library.open_image, library.convert(training())

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> Any:
        path, label = self.samples[index]
        return {"pixel_values": self.transform(self.open_image(path)), "labels": label}


def image_folder(script: Script) -> Any:
    return script.loader(ImageFolder(script.data, training()))


def own_dataset(script: Script) -> Any:
    return script.loader(Photos(script.data, script.library))


def pillow_dataset(script: Script) -> Any:
    """Nothing to speed up: the data set decodes and transforms by itself."""
    return script.loader(Photos(script.data, LIBRARIES["PyTorch"]))


def no_images(script: Script) -> Any:
    """Nothing to speed up, and so little work that the loader's own cost shows."""
    return script.loader(TensorDataset(torch.zeros(8192, 64), torch.arange(8192)))


def prepared(script: Script) -> Any:
    from accelerate import Accelerator

    return Accelerator(cpu=True).prepare(image_folder(script))


def trainers_own(script: Script) -> Any:
    """Trainer makes a loader of PyTorch's, in whose workers Headrace's steps run at once."""
    from transformers import ResNetConfig, ResNetForImageClassification, Trainer, TrainingArguments

    with tempfile.TemporaryDirectory() as output:
        arguments = TrainingArguments(
            output,
            use_cpu=True,
            per_device_train_batch_size=BATCH_SIZE,
            dataloader_num_workers=script.workers,
            dataloader_persistent_workers=script.persistent,
            dataloader_pin_memory=False,
            report_to="none",
        )
        model = ResNetForImageClassification(ResNetConfig(embedding_size=4, hidden_sizes=[4], depths=[1]))
        trainer = Trainer(model, arguments, train_dataset=Photos(script.data, script.library))
    return trainer.get_train_dataloader()


def hugging_face_bytes(script: Script) -> Any:
    import datasets

    open_image, transform = script.library.open_image, script.library.convert(training())

    def load(rows: dict[str, list[Any]]) -> dict[str, list[Any]]:
        images = [transform(open_image(image["bytes"])) for image in rows["image"]]
        return {"pixel_values": images, "labels": rows["label"]}

    paths, labels = zip(*ImageFolder(script.data).samples, strict=True)
    images = [{"bytes": Path(path).read_bytes(), "path": None} for path in paths]
    dataset = datasets.Dataset.from_dict({"image": images, "label": labels})
    return script.loader(dataset.cast_column("image", datasets.Image(decode=False)).with_transform(load))


def prefetched(script: Script, mixes: bool = False) -> Any:
    """PrefetchLoader normalises on its device, which here is the CPU."""
    from timm.data import FastCollateMixup, ImageDataset, create_transform
    from timm.data.loader import PrefetchLoader, fast_collate

    dataset = ImageDataset(str(script.data), transform=create_transform(224, True, use_prefetcher=True))
    collate = FastCollateMixup(num_classes=len(dataset.reader.class_to_idx)) if mixes else fast_collate
    loader = script.loader(dataset, collate_fn=collate, drop_last=mixes)  # Mixing needs batches of even size.
    return PrefetchLoader(loader, device=torch.device("cpu"))


# Each row's loader, and the libraries that it needs.
ROWS: dict[str, tuple[Callable[[Script], Any], list[str]]] = {
    "image-folder": (image_folder, []),
    "own-dataset": (own_dataset, []),
    "pillow-dataset": (pillow_dataset, []),
    "no-images": (no_images, []),
    "accelerate": (prepared, ["accelerate"]),
    "trainers-own-loader": (trainers_own, ["accelerate", "transformers"]),
    "hugging-face-bytes": (hugging_face_bytes, ["datasets"]),
    "timm-prefetch": (prefetched, ["timm"]),
    "timm-mixup": (partial(prefetched, mixes=True), ["timm"]),
}
MEMORY_ROWS = ("image-folder", "own-dataset")


def later_epochs(loaders: dict[str, Iterable[Any]], seconds: float) -> dict[str, list[float]]:
    """The seconds of each loader's epochs but the first, for at least three turns and that long."""

    def epoch(loader: Iterable[Any]) -> float:
        start = time.perf_counter()
        for _ in loader:
            pass
        return time.perf_counter() - start

    for loader in loaders.values():
        epoch(loader)
    times: dict[str, list[float]] = {name: [] for name in loaders}
    order = list(loaders)
    while len(times[order[0]]) < 3 or sum(map(sum, times.values())) < seconds:
        for name in order:
            times[name].append(epoch(loaders[name]))
        order.reverse()
    return times


def count_epoch(loader: Any) -> tuple[int, int, int]:
    """The samples, the batches, and the batches whose pixels a worker put in shared memory."""
    samples = batches = shared = 0
    for batch in getattr(loader, "loader", loader):  # PrefetchLoader copies them.
        images = batch["pixel_values"] if isinstance(batch, dict) else batch[0]
        samples, batches, shared = samples + len(images), batches + 1, shared + images.is_shared()
    return samples, batches, shared


def print_speed(row: str, scripts: dict[str, Script], seconds: float) -> None:
    loaders = {name: ROWS[row][0](script) for name, script in scripts.items()}
    script = scripts["Headrace"]
    if row == "image-folder":
        options = {"batch_size": BATCH_SIZE, "shuffle": True, "workers": script.workers, "output": "torch"}
        loaders["hr.Loader"] = hr.Loader(script.data, training(), **options)
    times = later_epochs(loaders, seconds)
    samples, batches, shared = count_epoch(loaders["Headrace"])
    ours = times.pop("Headrace")
    print(f"{row}, {script.mode} workers: {samples / median(ours):,.0f} samples/s, over {len(ours)} epochs")
    for other, theirs in times.items():
        ratio = median(their / our for our, their in zip(ours, theirs, strict=True))
        print(f"    {ratio:5.2f} x {other} ({samples / median(theirs):,.0f} samples/s)")
    print(f"    {shared} of {batches} batches through shared memory", flush=True)


def summed_pss(process: psutil.Process) -> int:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess, psutil.AccessDenied):  # It has just ended.
                total += member.memory_full_info().pss
    return total


def peak_memory(row: str, library: str, script: Script) -> int:
    command = [sys.executable, __file__, f"--data={script.data}", f"--workers={script.workers}"]
    command += [f"--rows={row}", f"--only-load={library}", f"--modes={script.mode}"]
    peak = 0
    with psutil.Popen(command) as process:
        while process.poll() is None:
            peak = max(peak, summed_pss(process))
            time.sleep(MEMORY_INTERVAL)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


def print_memory(row: str, scripts: dict[str, Script], rounds: int) -> None:
    turns = [[peak_memory(row, name, script) for name, script in scripts.items()] for _ in range(rounds)]
    ours, theirs = (median(peaks) / 1e6 for peaks in zip(*turns, strict=True))
    print(f"    {ours / theirs:5.2f} x PyTorch's peak memory ({ours:,.0f} and {theirs:,.0f} MB)", flush=True)


def repeated(data: Path, repeats: int, folder: Path) -> Path:
    """The same classes, with that many links to each photo."""
    photos = ImageFolder(data)
    for number, (path, label) in enumerate(photos.samples * repeats):
        link = folder / photos.classes[label] / f"{number}{Path(path).suffix}"
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(Path(path).resolve())
    return folder


def parse_arguments() -> argparse.Namespace:
    modes = ["persistent", "restarted"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder of photos for each class")
    parser.add_argument("--repeats", type=int, default=1, help="how often an epoch has each photo")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=8, help="the least time for a row")
    parser.add_argument("--memory-rounds", type=int, default=3, help="0 leaves memory out")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--modes", nargs="+", choices=modes, default=modes, help="of the worker processes")
    parser.add_argument("--only-load", choices=LIBRARIES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if min(arguments.workers, arguments.repeats) < 1:
        parser.error("--workers and --repeats must be at least 1")
    return arguments


def print_rows(data: Path, arguments: argparse.Namespace) -> None:
    # Rows come before modes, since each library that a row imports makes starting a worker dearer.
    for row in arguments.rows:
        make_loader, needs = ROWS[row]
        if missing := [name for name in needs if not find_spec(name)]:
            print(f"{row}: needs {' and '.join(missing)}")
            continue
        for mode in arguments.modes:
            settings = data, arguments.workers, mode
            scripts = {name: Script(library, *settings) for name, library in LIBRARIES.items()}
            if arguments.only_load:
                loader = make_loader(scripts[arguments.only_load])
                for _ in range(MEMORY_EPOCHS):
                    for _ in loader:
                        pass
                continue
            print_speed(row, scripts, arguments.seconds)
            if row in MEMORY_ROWS and arguments.memory_rounds:
                print_memory(row, scripts, arguments.memory_rounds)


def main() -> None:
    arguments = parse_arguments()
    torch.set_num_threads(1)  # The cores belong to the workers.
    with tempfile.TemporaryDirectory() as folder:
        data, repeats = arguments.data, arguments.repeats
        print_rows(data if repeats == 1 else repeated(data, repeats, Path(folder)), arguments)


if __name__ == "__main__":
    main()
