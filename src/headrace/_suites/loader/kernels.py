"""Says in the run's notes which of Headrace's kernels race."""

from collections.abc import Collection

import headrace as hr
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.recipes import Recipe


def note_kernels(run: hr.Preparation, dataset: Dataset, recipes: Collection[Recipe]) -> None:
    with hr.Loader(dataset.folder, workers=1, world_size=1) as ours:
        isa = ours.stats().isa
    run.note(f"Instruction set: {isa}")
    run.note(f"SIMD transforms: {'none' if isa == 'scalar' else ', '.join(_native_steps(recipes))}")
    run.note(
        "headrace's later epochs use the seek index that its first builds; no contender keeps decoded pixels."
    )


def _native_steps(recipes: Collection[Recipe]) -> list[str]:
    """Every step of every recipe is native."""
    steps = []
    if "train" in recipes or "autoaugment" in recipes:
        steps += ["RandomResizedCrop", "RandomHorizontalFlip"]
    if "autoaugment" in recipes:
        steps += ["AutoAugment"]
    if "eval" in recipes:
        steps += ["Resize", "CenterCrop"]
    return [*steps, "ToTensor", "Normalize"]
