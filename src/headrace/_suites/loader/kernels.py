"""Says in the run's notes which of Headrace's kernels race."""

from collections.abc import Collection

import headrace as hr
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.recipes import Recipe

_TRAIN = ("RandomResizedCrop", "RandomHorizontalFlip")
_STEPS: dict[Recipe, tuple[str, ...]] = {
    "train": _TRAIN,
    "autoaugment": (*_TRAIN, "AutoAugment"),
    "eval": ("Resize", "CenterCrop"),
    "timm": (*_TRAIN, "RandAugment", "RandomErasing"),
    "dino": (*_TRAIN, "ColorJitter", "RandomGrayscale", "GaussianBlur", "RandomSolarize"),
    "segmentation": ("Resize", "RandomCrop", "RandomHorizontalFlip"),
}


def note_kernels(run: hr.Preparation, dataset: Dataset, recipes: Collection[Recipe]) -> None:
    with hr.Loader(dataset.folder, workers=1, world_size=1) as ours:
        isa = ours.stats().isa
    names = [] if isa == "scalar" else _native_steps(recipes)
    run.note(hr.Note(f"Instruction set: {isa}", kind="instruction_set", isa=isa))
    run.note(hr.Note(f"SIMD transforms: {', '.join(names) or 'none'}", kind="simd_transforms", names=names))
    run.note(
        "headrace's later epochs use the seek index that its first builds; "
        "no ranked built-in contender keeps decoded pixels."
    )


def _native_steps(recipes: Collection[Recipe]) -> list[str]:
    """Every step of every recipe is native."""
    steps = dict.fromkeys(step for recipe, names in _STEPS.items() if recipe in recipes for step in names)
    return [*steps, "ToTensor", "Normalize"]
