"""Do the loaders leak when they are treated badly for a long time?

python benchmarks/soak.py --minutes 10

Each round reads good and bad files from a folder, tars, a zip and a CSV file, and leaves iterators and
loaders at every stage. Some loaders live through all rounds. The exit status is 1 if memory, threads or
descriptors grow, in this process and its workers together. `hr.DataLoader` needs torchvision.
"""

import argparse
import gc
import io
import itertools
import math
import mmap
import multiprocessing
import os
import shutil
import statistics
import sys
import tarfile
import tempfile
import time
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import headrace as hr
from headrace import transforms as T

# What counts as flat, for each process. Memory moves a little as the allocators shift their free lists.
ALLOWED_GROWTH = {"MiB": 8, "Python objects": 1000, "threads": 0, "descriptors": 0}
RECIPES = [
    [T.RandomResizedCrop(96), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()],
    [T.Resize((64, 64)), T.ColorJitter(0.3, 0.3), np.flipud],
]


def encoded(seed: int, format: str, **options: object) -> bytes:
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (12, 16, 3), dtype=np.uint8))
    coarse.resize(random.integers(100, 400, 2).tolist()).save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def write_sources(root: Path) -> list[Path]:
    good = [("jpg", encoded(seed, "JPEG", subsampling=seed % 3)) for seed in range(18)]
    good += [("jpg", encoded(18, "JPEG", progressive=True)), ("png", png := encoded(19, "PNG"))]
    good.append(("jpg", encoded(20, "JPEG", keep_rgb=True)))  # For Pillow.
    jpeg = good[0][1]
    bad = [
        b"",
        b"not an image",
        jpeg[:300],
        jpeg[:-900],
        jpeg[:900] + b"\xff\0" * 50 + jpeg[1000:],
        png[:-900],
    ]
    files = {f"{'ab'[i % 2]}/{i}.{ending}": content for i, (ending, content) in enumerate(good)}
    files |= {f"b/bad-{i}.jpg": content for i, content in enumerate(bad)}
    for name, content in files.items():
        (root / "folder" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "folder" / name).write_bytes(content)
    for name, mode in [("plain.tar", "w"), ("packed.tar.gz", "w:gz")]:
        with tarfile.open(root / name, mode) as archive:
            archive.add(root / "folder", ".")
    whole = (root / "plain.tar").read_bytes()
    (root / "cut.tar").write_bytes(whole[: len(whole) * 2 // 3])
    shutil.make_archive(str(root / "deflated"), "zip", root / "folder")
    (root / "table.csv").write_text("path,label\n" + "".join(f"folder/{name},{name[0]}\n" for name in files))
    names = ["folder", "plain.tar", "packed.tar.gz", "cut.tar", "deflated.zip", "table.csv"]
    return [root / name for name in names]


def read(loader: Iterable, batches: int | None, tally: Counter[str]) -> object:
    """Returns the iterator, which is unfinished if `batches` is a number."""
    iterator = iter(loader)
    try:
        tally["images"] += sum(len(labels) for _, labels in itertools.islice(iterator, batches))
        tally["whole epochs" if batches is None else "abandoned iterators"] += 1
    except hr.SampleError:
        tally["errors raised"] += 1
    return iterator


def short_life(loader: Iterable, turn: int, tally: Counter[str]) -> None:
    iterators = [read(loader, batches, tally) for batches in (None, 0, 1, 2)]
    if isinstance(loader, hr.Loader):
        tally["files skipped"] += len(loader.errors)
    ending = turn // 3 % 3
    # In a cycle, PyTorch's own iterator takes five seconds to end each of its workers.
    if ending == 0 and not getattr(loader, "num_workers", 0):
        iterators += [iterators, loader]
        tally["loaders left in a cycle"] += 1
    elif ending == 1 and isinstance(loader, hr.Loader):
        loader.close()
        tally["closed loaders"] += 1
    else:
        tally["abandoned loaders"] += 1


def loader_rounds(sources: list[Path], tally: Counter[str]) -> Iterator[None]:
    """Does one round for `hr.Loader` at each step."""
    make, turns = partial(hr.Loader, batch_size=4, shuffle=True), itertools.count()
    lasting = [make(source, RECIPES[0], workers=2, on_error="skip") for source in sources]
    for number in itertools.count():
        for source, on_error in itertools.product(sources, ["skip", "raise"]):
            turn = next(turns) + number
            cache = source.with_name("indexes") if turn % 5 == 0 else None
            options = {"on_error": on_error, "index_cache": cache, "seed": turn, "workers": 1 + turn % 3}
            try:
                short_life(make(source, RECIPES[turn % 2], **options), turn, tally)
            except hr.SampleError:
                tally["errors raised"] += 1
        for loader, batches in itertools.product(lasting, [2, None]):
            read(loader, batches, tally)
        yield


def dataloader_rounds(sources: list[Path], tally: Counter[str]) -> Iterator[None]:
    """Does one round for `hr.DataLoader` at each step."""
    from torchvision import transforms
    from torchvision.datasets import ImageFolder

    def is_good(path: str) -> bool:
        return not Path(path).name.startswith("bad")

    recipe = transforms.Compose([transforms.RandomResizedCrop(96), transforms.ToTensor()])
    deferred = T.convert(recipe)
    datasets = [
        ImageFolder(sources[0], recipe),
        ImageFolder(sources[0], recipe, is_valid_file=is_good),
        ImageFolder(sources[0], lambda image: deferred(image), loader=hr.open_image),
        # This one needs its pixels within the worker.
        ImageFolder(sources[0], lambda image: deferred(image) * 2, None, hr.open_image, is_good),
    ]
    make = partial(hr.DataLoader, batch_size=4, shuffle=True)
    lasting = [make(dataset, num_workers=1, persistent_workers=True) for dataset in datasets]
    for turn in itertools.count():
        for loader, batches in itertools.product(lasting, [2, None]):
            read(loader, batches, tally)
        workers = turn % 3
        options = {"num_workers": workers, "persistent_workers": workers > 0 and turn % 5 < 3}
        short_life(make(datasets[turn % 4], **options), turn, tally)
        yield


LOADERS = {"Loader": loader_rounds, "DataLoader": dataloader_rounds}


def processes() -> list[Path]:
    workers = [worker.pid for worker in multiprocessing.active_children()]
    return [Path("/proc", str(pid)) for pid in [os.getpid(), *workers]]


def count(what: str) -> int:
    return sum(len(list((process / what).iterdir())) for process in processes())


def measure(usual_threads: float) -> dict[str, float]:
    gc.collect()
    patience = time.monotonic() + 1  # A loader that is collected does not wait for all of its threads to end.
    while count("task") > usual_threads and time.monotonic() < patience:
        time.sleep(0.01)
    pages = sum(int((process / "statm").read_text().split()[1]) for process in processes())
    return {
        "MiB": pages * mmap.PAGESIZE / 2**20,
        "Python objects": sys.getallocatedblocks(),
        "threads": count("task"),
        "descriptors": count("fd"),
    }


def soak(loaders: list[Iterator[None]], minutes: float, least_rounds: int) -> dict[str, array]:
    """Each figure after each round."""
    figures = {name: array("d") for name in ALLOWED_GROWTH}  # Lists would add objects of their own.
    start, next_line = time.monotonic(), 0.0
    print("seconds", " rounds", *(f"{name:>15}" for name in figures))
    for rounds in itertools.count(1):
        for loader in loaders:
            next(loader)
        for name, value in measure(min(figures["threads"], default=math.inf)).items():
            figures[name].append(value)
        seconds = time.monotonic() - start
        is_over = seconds >= 60 * minutes and rounds >= least_rounds
        if seconds >= next_line or is_over:
            print(f"{seconds:7.0f} {rounds:7}", *(f"{v[-1]:15,.0f}" for v in figures.values()), flush=True)
            next_line += 3 * minutes
        if is_over:
            break
    return figures


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=12, help="the fewest to run, however long they take")
    parser.add_argument("--loaders", nargs="+", choices=LOADERS, default=list(LOADERS))
    arguments, tally = parser.parse_args(), Counter[str]()
    if arguments.rounds < 4:
        parser.error("--rounds must be at least 4")
    with tempfile.TemporaryDirectory() as folder:
        sources = write_sources(Path(folder))
        loaders = [LOADERS[name](sources, tally) for name in arguments.loaders]
        figures = soak(loaders, arguments.minutes, arguments.rounds)
    print("\n" + ", ".join(f"{times:,} {what}" for what, times in sorted(tally.items())))

    # The first quarter warms the caches.
    print("\nThe second quarter of the rounds against the last:")
    grew = False
    for name, values in figures.items():
        quarter = len(values) // 4
        before, after = map(statistics.median_low, (values[quarter : 2 * quarter], values[-quarter:]))
        grew |= (grows := after - before > ALLOWED_GROWTH[name] * len(processes()))
        print(f"{name:>15}: {before:,.0f} to {after:,.0f}, {'GROWS' if grows else 'flat'}")
    return int(grew)


if __name__ == "__main__":
    sys.exit(main())
