"""The loader race: which library turns a folder of images into training batches fastest.

Files that Pillow cannot read are left out, as are a few odd ones among plain JPEGs, and a note says so.
A cold cache needs no privileges, and counts if `mincore` shows that 95% of the pages have gone, so data on
tmpfs is refused. Latency is simulated through `LD_PRELOAD`.
"""

from pathlib import Path
from typing import Any, Literal

import headrace as hr
from headrace._machine import usable_cores
from headrace._suites.interpreter import own_python, variable
from headrace._suites.library_axis import library_axis
from headrace._suites.loader.contenders import CONTENDERS, DEFAULT_CONTENDERS, ENTRANTS, MINE
from headrace._suites.loader.data import Synthetic
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.duration import trial_seconds
from headrace._suites.loader.feed import LoaderConfig
from headrace._suites.loader.form import FORM
from headrace._suites.loader.kernels import note_kernels
from headrace._suites.loader.page import PAGE
from headrace._suites.loader.recipes import Recipe
from headrace._suites.loader.storage import WARM, Storage
from headrace._suites.loader.trial import race

_DEFAULT_WORKERS = min(usable_cores(), 8)
_WORKERS_TO_TUNE = sorted({min(2**power, usable_cores(), 256) for power in range(9)})
_ONLY_RANK = {"RANK": "0", "WORLD_SIZE": "1"}  # Or ours would share the seek index of a machine's ranks.
_PRESETS: dict[str, dict[str, Any]] = {
    "tune": {"workers": _WORKERS_TO_TUNE},
    "progressive": {"synthetic": "progressive"},
    "12mp": {"synthetic": "12mp", "samples": 128, "batch_size": 4},
}


@hr.benchmark(
    page=PAGE,
    form=FORM,
    example="--data photos/ --library headrace,pytorch --workers 1,2,4",
    presets=_PRESETS,
)
def loader(
    state: hr.State,
    data: Path | str | None = hr.workload(
        None,
        if_none="synthetic",
        help="A folder, tar or zip of images, a CSV or Parquet table of them, a pattern or a URL.",
    ),
    synthetic: Synthetic | None = hr.workload(
        None,
        if_none="",
        help="In place of --data: generated JPEGs that are progressive, or of 12 megapixels.",
    ),
    samples: int = hr.workload(
        1024, minimum=1, help="Images in an epoch: a seeded subset of a larger set, repeats of a smaller."
    ),
    image_size: int = hr.workload(224, minimum=16, maximum=2048, help="The side of the output, in pixels."),
    recipe: Recipe = hr.workload(
        "train",
        help="train: shuffle, random resized crop and flip. autoaugment: the same, then AutoAugment. "
        "eval: resize and centre crop. timm: its RandAugment and erasing. dino: ten views. "
        "segmentation: resize, crop and flip, with masks.",
    ),
    cache: Literal["warm", "cold"] | None = hr.workload(
        None, if_none="warm", help="cold: the data leaves the page cache before every epoch."
    ),
    simulated_latency_ms: float | None = hr.workload(
        None,
        minimum=0,
        maximum=1000,
        if_none="",
        help="Milliseconds that each opening of a data file is made to wait, as on a network file system.",
    ),
    library: str = library_axis(CONTENDERS, *DEFAULT_CONTENDERS, by_name=[MINE]),
    mine: str | None = hr.knob(
        None,
        if_none="",
        runs_code=True,
        help="FILE.py:FUNCTION, which returns a loader of your own to race beside them.",
    ),
    workers: int = hr.knob(
        _DEFAULT_WORKERS, minimum=1, maximum=256, help="Threads or processes, pinned to as many cores."
    ),
    batch_size: int = hr.knob(32, minimum=1, help="Images in a batch."),
) -> None:
    """Race image loaders from files to normalised float32 batches."""
    dataset, probes = map(Dataset.from_json, state.prepared["datasets"][_key(data, synthetic, samples)])
    config, storage = LoaderConfig(dataset, recipe, image_size, batch_size, workers), WARM
    if state.prepared["has_cold"] or simulated_latency_ms:
        files = ENTRANTS[library].files(dataset, config.has_masks)
        storage = Storage(files, cache == "cold", simulated_latency_ms, rewarm=state.prepared["has_cold"])
    if mine:
        from headrace._suites.loader.mine.source import Source  # Other trials do not pay for these.
        from headrace._suites.loader.mine.trial import race_mine

        race_mine(state, Source.parse(mine), config, probes, state.prepared["code"][mine], storage)
        return
    contender = CONTENDERS[library]
    if recipe == "timm" and (lack := contender.missing(recipe)):
        state.skip(hr.Note(lack, kind="missing"))
    if not contender.has_workers and workers != state.prepared["fewest_workers"][str(batch_size)]:
        state.skip(hr.Note("has no workers, so it runs only once", kind="does_not_apply"))
    if unread := contender.cannot_read(dataset):
        reason = f"cannot read some of this data: {', '.join(unread)}"
        state.skip(hr.Note(reason, kind="does_not_apply", formats=unread))
    if contender.needs_beton and dataset.no_beton:
        state.skip(hr.Note(dataset.no_beton, kind="does_not_apply"))
    if (used := contender.workers_used(workers)) != workers:
        state.ran_with(workers=used)
    race(state, contender.load(), config, probes, storage)


@loader.amend
def _batch_that_runs(batch_size: int, samples: int) -> dict[str, int]:
    return {"batch_size": min(batch_size, samples)}


@loader.amend
def _plain_storage_is_none(cache: str | None, simulated_latency_ms: float | None) -> dict[str, Any]:
    """So that such a case is the same as in a run without these flags."""
    return {"cache": None if cache == "warm" else cache, "simulated_latency_ms": simulated_latency_ms or None}


@loader.amend
def _mine_beside_the_others(library: str, mine: str | None) -> list[dict[str, Any]]:
    if mine is None or library == MINE:
        return [{}]
    return [{"mine": None}, {"library": MINE}]


@loader.validate
def _mine_can_be_called(library: str, mine: str | None) -> None:
    if mine is not None:
        _code_of(mine)
    elif library == MINE:
        raise ValueError("--library mine needs --mine FILE.py:FUNCTION, a function that returns your loader")


@loader.validate
def _data_has_images(data: Path | str | None, synthetic: Synthetic | None) -> None:
    if data and synthetic:
        raise ValueError(f"--preset {synthetic} and --synthetic make their own photos, so leave out --data")
    if isinstance(data, Path):
        from headrace._suites.loader.data.early_check import check_holds_images  # It needs Pillow.

        check_holds_images(data)


@loader.validate
def _latency_can_be_simulated(simulated_latency_ms: float | None) -> None:
    _latency_variables(simulated_latency_ms)


@loader.applies
def _has_recipe(library: str, recipe: Recipe) -> bool | str:
    return recipe in ENTRANTS[library].recipes or f"has no {recipe} recipe"


@loader.requires
def _installed(library: str) -> str | None:
    return ENTRANTS[library].missing()


@loader.process
def _pinned(library: str, workers: int, simulated_latency_ms: float | None) -> hr.Process:
    env = {**ENTRANTS[library].env, **_latency_variables(simulated_latency_ms)}
    if library.startswith("headrace"):
        env |= _ONLY_RANK
    return hr.Process(cores=workers, env=env, python=own_python(library))


loader.estimate(trial_seconds)


@loader.prepare
def _stage_data(run: hr.Preparation) -> dict[str, Any]:
    # Needs NumPy and Pillow, which this module must not bring into every trial.
    from headrace._suites.loader.data.staging import stage

    by_data: dict[tuple[Path | str | None, Synthetic | None, int], list[dict[str, Any]]] = {}
    for case in run.cases:
        by_data.setdefault((case["data"], case["synthetic"], case["samples"]), []).append(case)
    with_masks = any(case["recipe"] == "segmentation" for case in run.cases)
    datasets = {}
    for (data, synthetic, samples), cases in by_data.items():
        entrants = {name: ENTRANTS[name] for name in sorted({case["library"] for case in cases})}
        staged = stage(run, data, samples, entrants, with_masks, synthetic, for_cold=_has_cold(cases))
        datasets[_key(data, synthetic, samples)] = [dataset.to_json() for dataset in staged]
    if any(case["simulated_latency_ms"] for case in run.cases):
        run.note(
            "The latency is simulated: each opening of a data file sleeps for that long. "
            "Reading and listing are as fast as the local disk."
        )
    if recipes := {case["recipe"] for case in run.cases if case["library"] == "headrace"}:
        note_kernels(run, Dataset.from_json(next(iter(datasets.values()))[1]), recipes)
    for name in filter(own_python, sorted({case["library"] for case in run.cases})):
        run.note(f"{name} runs in an interpreter of its own, which {variable(name)} names.")
    code = {mine: _code_of(mine) for mine in {case["mine"] for case in run.cases} - {None}}
    for files in code.values():
        for file, digest in files.items():
            run.depends_on(file, digest)
    # By batch size, since a sweep of one axis at a time has the fewest workers at only one of them.
    most_first = sorted(run.cases, key=lambda case: -case["workers"])
    fewest = {str(case["batch_size"]): case["workers"] for case in most_first}
    return {
        "datasets": datasets,
        "fewest_workers": fewest,
        "sweeps_workers": len({case["workers"] for case in run.cases}) > 1,
        "code": code,
        "has_cold": _has_cold(run.cases),
    }


def _has_cold(cases: list[dict[str, Any]]) -> bool:
    return any(case["cache"] == "cold" for case in cases)


def _latency_variables(milliseconds: float | None) -> dict[str, str]:
    if not milliseconds:
        return {}
    from headrace._suites.loader.storage.latency import preloading

    return preloading()


def _code_of(mine: str) -> dict[str, str]:
    """A digest of each of the user's files. Raises ValueError if the race cannot call the function."""
    from headrace._suites.loader.mine.source import Source

    return Source.parse(mine).check()


def _key(data: Path | str | None, synthetic: Synthetic | None, samples: int) -> str:
    return f"{samples} of {data or f'synthetic {synthetic}'}"
