"""Lays out a workload's samples in the run's scratch folder, and says in the run's notes what they are."""

import hashlib
import itertools
import os
import tarfile
import tempfile
import time
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import headrace as hr
from headrace._suites.files import files_in, flush
from headrace._suites.loader.contenders import Contender
from headrace._suites.loader.data import Synthetic
from headrace._suites.loader.data.bandwidth import COLD_THREADS, cold_read_bandwidth, read_bandwidth
from headrace._suites.loader.data.beton import BetonError, write_betons
from headrace._suites.loader.data.cooling import prepare_for_cold
from headrace._suites.loader.data.dataset import JPEG, Dataset
from headrace._suites.loader.data.masks import write_masks
from headrace._suites.loader.data.probes import choose_probes
from headrace._suites.loader.data.screening import Picture, choose
from headrace._suites.loader.data.sources import candidates


def stage(
    run: hr.Preparation,
    data: Path | str | None,
    samples: int,
    contenders: Mapping[str, Contender],
    with_masks: bool = False,
    kind: Synthetic | None = None,
    for_cold: bool = False,
) -> tuple[Dataset, Dataset]:
    """The samples of an epoch, and the probes: a few of them, each with a label of its own."""
    name = str(data or " ".join(filter(None, ["synthetic", kind, "data"])))
    what = f"{samples:,} samples of {name}"
    facts = {"data": data, "synthetic": kind, "samples": samples, "source": what}
    try:
        home = Path(tempfile.mkdtemp(dir=run.scratch))
        with closing(candidates(run, data, samples, home, kind)) as files:
            pictures, left_out = choose(files, samples, run.progress)
        if not pictures:
            raise ValueError(
                f"--data {data}: none of its files can be raced, with {_kinds(left_out)}; "
                "check that they are whole images of 8 bits"
            )
        run.note(_describe(data, samples, pictures, kind))
        run.depends_on(f"{data or f'the {name}'} ({samples:,} samples)", _digest(run, pictures))
        if left_out:
            run.note(_describe_left_out(data, left_out))

        epoch = list(itertools.islice(itertools.cycle(pictures), samples))
        dataset = _link(home / "samples", [(picture, picture.file.label) for picture in epoch])
        probes = _link(home / "probes", [(p, n) for n, p in enumerate(choose_probes(run, pictures, home))])
        if with_masks:
            write_masks(dataset, run.progress)
            write_masks(probes, run.progress)
            run.note("The masks are palette PNGs that were made from the pictures' brightness.")
        if for_cold:
            prepare_for_cold(run, dataset, what)
            run.progress("timing cold reads")
            text = f"cold read bandwidth on {COLD_THREADS} threads, {what}"
            cold = hr.Note(text, kind="read_bandwidth", **facts, cache="cold", threads=COLD_THREADS)
            run.metric(cold, cold_read_bandwidth(dataset), "B/s")
        run.progress("timing plain reads")
        text = f"local read bandwidth from the page cache, {what}"
        warm = hr.Note(text, kind="read_bandwidth", **facts, cache=None, threads=1)
        run.metric(warm, read_bandwidth(dataset), "B/s")
        if names := [each for each, c in contenders.items() if c.needs_tar and not c.cannot_read(dataset)]:
            seconds = _pack(run, dataset)
            _pack(run, probes)
            run.metric(f"packing {what} for {' and '.join(names)}", seconds, "s")
        if any(contender.needs_beton for contender in contenders.values()):
            try:
                seconds = write_betons([dataset, probes], pictures, run.progress)
                run.metric(f"packing {what} for ffcv", seconds, "s")
            except BetonError as error:
                dataset = replace(dataset, no_beton=str(error))
        if for_cold:
            flush(files_in(home))  # Masks and packed files too: the cache keeps what is not yet written.
    except OSError as error:
        raise ValueError(
            f"cannot lay out the samples: {error}; check --data, lower --samples or set TMPDIR"
        ) from None
    return dataset, probes


def _digest(run: hr.Preparation, pictures: list[Picture]) -> str:
    """Of the very files and labels that are raced, wherever they came from."""
    digest = hashlib.sha256()
    for picture in pictures:
        digest.update(f"{picture.file.label} {picture.nbytes} ".encode() + picture.file.path.read_bytes())
        run.progress("checking the images")
    return digest.hexdigest()


def _link(folder: Path, samples: list[tuple[Picture, int]]) -> Dataset:
    """Numbered names, since some contenders stumble over long or unusual ones."""
    classes = {label: folder / f"{n:06d}" for n, label in enumerate(sorted({label for _, label in samples}))}
    for class_folder in classes.values():
        class_folder.mkdir(parents=True)
    for number, (picture, label) in enumerate(samples):
        suffix = ".jpg" if JPEG in picture.format else picture.file.path.suffix.lower()
        (classes[label] / f"{number:08d}{suffix}").symlink_to(picture.file.path.resolve())
    return Dataset(folder, tuple(sorted({picture.format for picture, _ in samples})))


def _pack(run: hr.Preparation, dataset: Dataset) -> float:
    """Write the data set's tar, and return the seconds that took."""
    start = time.perf_counter()
    with dataset.tar.open("wb") as output:
        with tarfile.open(fileobj=output, mode="w", format=tarfile.USTAR_FORMAT) as tar:
            for number, file in enumerate(map(Path, dataset.listing()[0])):
                member = tarfile.TarInfo(f"{number:08d}{file.suffix}")
                member.size = file.stat().st_size
                with file.open("rb") as content:
                    tar.addfile(member, content)
                run.progress("packing a tar")
        output.flush()
        seconds = time.perf_counter() - start
        os.fsync(output.fileno())  # Or the kernel writes it out during somebody's trial.
    return seconds


def _describe(data: Path | str | None, samples: int, pictures: list[Picture], kind: Synthetic | None) -> str:
    nbytes, count = sum(picture.nbytes for picture in pictures), len(pictures)
    bits = 8 * nbytes / sum(picture.pixels for picture in pictures)
    size = f"{nbytes / count / 1000:,.0f} kB and {bits:.1f} bits per pixel on average"
    repeats = f", repeated to make {samples:,} samples" if count < samples else ""
    if data is None:
        sort = {None: "photo-like", "progressive": "progressive", "12mp": "12-megapixel"}[kind]
        return (
            f"The data is synthetic: {count:,} generated {sort} JPEGs ({size}){repeats}. "
            "Pass --data FOLDER to race on your own."
        )
    return f"The data is {count:,} image{'s' * (count > 1)} from {data} ({size}){repeats}."


def _describe_left_out(data: Path | str | None, pictures: list[Picture]) -> str:
    source = data.name if isinstance(data, Path) else data or "the synthetic data"
    return f"Left out of {source} for all contenders, since not all can read them: {_kinds(pictures)}."


def _kinds(pictures: list[Picture]) -> str:
    """How many there are of each format, with an example."""
    names: dict[str, list[str]] = {}
    for picture in pictures:
        names.setdefault(picture.format, []).append(picture.file.name)
    kinds = [
        f"{len(files):,} {kind} ({min(files)}{', …' if len(files) > 1 else ''})"
        for kind, files in sorted(names.items())
    ]
    return "; ".join(kinds)
