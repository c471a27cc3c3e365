"""What do a table of paths, weights, a million samples, tiny PNGs and members cost?

headrace run benchmarks/samples_speed.py::sources --data photos/
headrace run benchmarks/samples_speed.py::scan_table
headrace run benchmarks/samples_speed.py::list_tars       # writes 2.7 GB under TMPDIR
headrace run benchmarks/samples_speed.py::small_pngs
headrace run benchmarks/samples_speed.py::consumer

`--samples` sets the scale. The last three use only `Loader`, so `headrace ab` runs them on any release.
"""

import gc
import io
import json
import os
import tarfile
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

import headrace as hr
from headrace import transforms as T

CLASSES = 1000
SAMPLES_IN_A_TAR = 10_000
LABEL_LENGTH = 40


def picture(seed: int, side: int, format: str) -> bytes:
    """Smooth with some grain, so that it compresses about as a photo does."""
    rng, file = np.random.default_rng(seed), io.BytesIO()
    coarse = Image.fromarray(rng.integers(0, 240, (4, 4, 3), np.uint8)).resize((side, side))
    Image.fromarray(np.asarray(coarse) // 2 + rng.integers(0, 16, (side, side, 3), np.uint8)).save(
        file, format
    )
    return file.getvalue()


def counts(run: hr.Preparation) -> set[int]:
    return {case["samples"] for case in run.cases}


def epoch(loader: hr.Loader) -> int:
    return sum(len(batch[0]) for batch in loader)


@hr.benchmark
def sources(
    state: hr.State,
    data: Path | None = hr.workload(None, if_none="generated", help="A folder of photos."),
    samples: int = hr.workload(8192, help="Links to the photos, which are repeated as needed."),
    source: Literal["folder", "dataframe", "dataframe+weights"] = hr.knob(),
) -> None:
    """The training recipe. A DataFrame of paths with vector labels should reach 95% of the folder's speed."""
    folder, rng = Path(state.prepared[f"{samples} of {data}"]), np.random.default_rng(0)
    paths = sorted(map(str, folder.glob("*/*")))
    frame = pd.DataFrame({"image": paths, "label": list(rng.random((samples, LABEL_LENGTH), np.float32))})
    recipe = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]
    weights = rng.uniform(0.5, 2, samples) if source == "dataframe+weights" else None
    given = folder if source == "folder" else frame
    with hr.Loader(given, recipe, batch_size=64, shuffle=True, weights=weights) as loader:
        # Draws with replacement miss a third of the photos in each epoch. These reach nearly all, so that
        # every source is timed with its seek indexes built.
        for _ in range(5):
            epoch(loader)
        state.measure(lambda: epoch(loader), items=samples, item="image", iterations=3)
        state.check(epoch(loader) == samples, "images are missing")
        labels = next(iter(loader))[1]
        state.check(labels.shape[1:] == (() if source == "folder" else (LABEL_LENGTH,)), "wrong labels")


@sources.prepare
def _link_photos(run: hr.Preparation) -> dict[str, str]:
    folders = {}
    for number, (data, samples) in enumerate({(case["data"], case["samples"]) for case in run.cases}):
        if data is None:
            photos = [run.scratch / f"{seed}.jpg" for seed in range(64)]
            for seed, photo in enumerate(photos):
                photo.write_bytes(picture(seed, 448, "JPEG"))
        else:
            photos = [data.resolve() / key for key in hr.scan(data).keys]
        folder = run.scratch / f"links-{number}"
        for sample in range(samples):
            photo = photos[sample % len(photos)]
            link = folder / f"class{sample % 10}" / f"{sample}{photo.suffix}"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(photo)
        folders[f"{samples} of {data}"] = str(folder)
    return folders


def imagenet_like(samples: int) -> pd.DataFrame:
    classes = [f"n{sample * CLASSES // samples:08d}" for sample in range(samples)]
    paths = [f"{name}/{name}_{sample}.JPEG" for sample, name in enumerate(classes)]
    return pd.DataFrame({"image": paths, "label": classes})


@hr.benchmark
def scan_table(
    state: hr.State,
    samples: int = hr.workload(1_300_000),
    table: Literal["dataframe", "csv", "parquet"] = hr.workload(),
) -> None:
    """At the default scale it should take under 3 s, and keep under 100 bytes a sample beside its name."""
    folder = Path(state.prepared[str(samples)])
    frame = pd.read_parquet(folder / "train.parquet")
    source = frame if table == "dataframe" else folder / f"train.{table}"
    state.measure(lambda: hr.scan(source, root=folder), items=samples, item="sample", iterations=1)

    # From a table of its own, so that whatever the samples share with it counts.
    def allocated() -> int:
        gc.collect()
        return tracemalloc.get_traced_memory()[0] + int(pa.total_allocated_bytes())

    tracemalloc.start()
    before = allocated()
    found = hr.scan(
        pd.read_parquet(folder / "train.parquet") if table == "dataframe" else source, root=folder
    )
    kept = allocated() - before
    tracemalloc.stop()
    state.metric("kept beside a name", kept / samples - frame["image"].str.len().mean(), "B")
    state.check(found.keys == frame["image"].tolist(), "the keys are not the table's paths")


@scan_table.prepare
def _write_tables(run: hr.Preparation) -> dict[str, str]:
    """Every path exists, as a hard link, so that a scan may look for as many as it likes."""
    for samples in counts(run):
        folder, frame = run.scratch / str(samples), imagenet_like(samples)
        for name, paths in frame.groupby("label")["image"]:
            (folder / str(name)).mkdir(parents=True)
            first, *others = paths
            (folder / first).write_bytes(picture(0, 8, "JPEG"))
            for path in others:
                os.link(folder / first, folder / path)
            run.progress("making the files")
        frame.to_csv(folder / "train.csv", index=False)
        frame.to_parquet(folder / "train.parquet")
    return {str(samples): str(run.scratch / str(samples)) for samples in counts(run)}


def write_shards(run: hr.Preparation, folder: Path, samples: Iterable[dict[str, bytes]]) -> str:
    """WebDataset shards. A sample is its members' contents, by extension."""
    folder.mkdir()
    numbered = enumerate(samples)
    while shard := list(islice(numbered, SAMPLES_IN_A_TAR)):
        with tarfile.open(folder / f"{shard[0][0]:09d}.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
            for number, members in shard:
                for extension, content in members.items():
                    header = tarfile.TarInfo(f"{number:09d}.{extension}")
                    header.size = len(content)
                    tar.addfile(header, io.BytesIO(content))
        run.progress("writing tars")
    return str(folder)


@hr.benchmark
def list_tars(state: hr.State, samples: int = hr.workload(1_300_000)) -> None:
    """Each sample is an image and a .cls, in the page cache. The default scale should take under 10 s."""

    def listed() -> int:
        with hr.Loader(state.prepared[str(samples)], batch_size=1) as loader:
            return len(loader)

    state.measure(listed, items=samples, item="sample", iterations=1)
    state.check(listed() == samples, "samples are missing")


@list_tars.prepare
def _write_labelled_shards(run: hr.Preparation) -> dict[str, str]:
    image = picture(0, 8, "PNG")

    def members(count: int) -> Iterator[dict[str, bytes]]:
        return ({"png": image, "cls": b"%d" % (number % CLASSES)} for number in range(count))

    return {str(count): write_shards(run, run.scratch / str(count), members(count)) for count in counts(run)}


@hr.benchmark
def small_pngs(state: hr.State, samples: int = hr.workload(50_000)) -> None:
    """CIFAR's recipe on a folder of 32×32 PNGs."""
    recipe = [T.RandomCrop(32, padding=4), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]
    with hr.Loader(state.prepared[str(samples)], recipe, batch_size=256, shuffle=True) as loader:
        state.measure(lambda: epoch(loader), items=samples, item="image", iterations=3)
        state.check(epoch(loader) == samples, "images are missing")


@small_pngs.prepare
def _write_pngs(run: hr.Preparation) -> dict[str, str]:
    files = [picture(seed, 32, "PNG") for seed in range(500)]
    for count in counts(run):
        for number in range(count):
            path = run.scratch / str(count) / f"class{number % 10}" / f"{number}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files[number % len(files)])
    return {str(count): str(run.scratch / str(count)) for count in counts(run)}


@hr.benchmark
def consumer(
    state: hr.State,
    samples: int = hr.workload(50_000),
    fields: Literal["image+label", "image+label+json+key"] = hr.workload(),
) -> None:
    """The CPU time of the thread that takes batches of 256 from tars. It should be under 4 µs a sample."""
    source, names = state.prepared[str(samples)], fields.split("+")
    with hr.Loader(source, [T.ToTensor()], batch_size=256, shuffle=True, fields=names) as loader:
        state.measure(lambda: epoch(loader), items=samples, item="image", iterations=1)
        started = time.thread_time()
        taken = sum(epoch(loader) for _ in range(3))
        state.metric("consumer CPU a sample", (time.thread_time() - started) / taken, "s")
        state.check(taken == 3 * samples, "images are missing")


@consumer.prepare
def _write_captioned_shards(run: hr.Preparation) -> dict[str, str]:
    files = [picture(seed, 32, "JPEG") for seed in range(500)]

    def members(number: int) -> dict[str, bytes]:
        facts = json.dumps({"caption": f"picture number {number}", "width": 32, "height": 32})
        return {"jpg": files[number % len(files)], "cls": b"%d" % (number % CLASSES), "json": facts.encode()}

    return {
        str(count): write_shards(run, run.scratch / str(count), map(members, range(count)))
        for count in counts(run)
    }
