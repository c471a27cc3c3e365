"""Makes a staged data set fit for `--cache cold`, or refuses it."""

import shutil
from pathlib import Path

import headrace as hr
from headrace._suites.files import file_system, flush
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.storage.cold import MOST_WARM_SHARE, evict_all, shows_its_cache


def prepare_for_cold(run: hr.Preparation, dataset: Dataset, what: str) -> None:
    """The samples stay on their own disk if they can. `what` is how notes name them."""
    files = list(map(Path, dataset.listing()[0]))
    if reason := _why_copy(files):
        for link in files:
            original = link.resolve()
            link.unlink()
            shutil.copyfile(original, link)
            run.progress("copying the samples")
    run.progress("emptying the page cache")
    flush(files)
    system = file_system(files[0])
    if evict_all(files).warm_share > MOST_WARM_SHARE:
        is_in_scratch = files[0].resolve().is_relative_to(run.scratch.resolve())
        remedy = "set TMPDIR to a folder on a disk" if is_in_scratch else "move them to a disk"
        raise ValueError(
            f"--cache cold: the {what} stay in the page cache, on {system}; {remedy}, "
            "and end any program that has them mapped"
        )
    where = f"copies in TMPDIR, on {system}, since {reason}" if reason else f"their files on {system}"
    run.note(f"With --cache cold, the {what} leave the page cache before every epoch. Trials read {where}.")


def _why_copy(files: list[Path]) -> str | None:
    if len({(status.st_dev, status.st_ino) for status in map(Path.stat, files)}) < len(files):
        return "a repeated file would be warm the second time"
    if not all(map(shows_its_cache, files)):
        return "Linux hides whether another user's read-only file is cached"
    return None
