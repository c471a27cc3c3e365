"""Makes the PyTorch model that `--model` names, and hands it from the preparation to the trials."""

import difflib
import inspect
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from headrace._suites.model.accuracy import Outputs
from headrace._suites.model.names import TIMM, OwnModel, is_own
from headrace._suites.user_function import cause_of


def build(name: str) -> Any:
    """The model in evaluation mode. Nothing is downloaded. Bad input raises ValueError."""
    torch.manual_seed(0)
    if is_own(name):
        return _own(OwnModel.parse(name)).eval()
    return (_of_timm(name.removeprefix(TIMM)) if name.startswith(TIMM) else _of_torchvision(name)).eval()


def save(name: str, model: Any, file: Path) -> None:
    """A user's model may not pickle, so only its state is kept, and its function is called again."""
    torch.save(model.state_dict() if is_own(name) else model, file)


def load(name: str, file: Path) -> Any:
    """The model that `save` was given. The file is the run's own, and so may hold any object."""
    if not is_own(name):
        return torch.load(file, weights_only=False)
    model = build(name)
    model.load_state_dict(torch.load(file, weights_only=False))
    return model


def arrays_in(result: object) -> Outputs:
    """The tensors of a result, which may be nested in tuples, lists and dictionaries."""
    return [leaf.numpy(force=True) for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]


def _own(source: OwnModel) -> Any:
    function = source.load()
    try:
        inspect.signature(function).bind()
    except TypeError as error:
        raise ValueError(f"--model: {source.name} is called without arguments, but is {error}") from None
    try:
        model = function()
    except (Exception, SystemExit) as error:
        raise ValueError(f"--model: {source.name} failed: {cause_of(error, source.file)}") from None
    if not isinstance(model, torch.nn.Module):
        raise ValueError(
            f"--model: {source.name} returned a {type(model).__name__}; return a torch.nn.Module"
        )
    return model


def _of_torchvision(name: str) -> Any:
    from torchvision import models

    # Its detectors, video models and quantised models do not take one batch of float32 images.
    classifiers, segmenters = models.list_models(models), models.list_models(models.segmentation)
    if name not in classifiers + segmenters:
        otherwise = f"timm's are {TIMM}NAME, and your own is FILE.py:FUNCTION"
        hint = _closest(name, classifiers + segmenters) or otherwise
        raise ValueError(f"--model: torchvision has no classifier or segmenter called {name!r}; {hint}")
    no_download = {"weights_backbone": None} if name in segmenters else {}
    return models.get_model(name, weights=None, **no_download)


def _of_timm(name: str) -> Any:
    import timm

    architecture = name.partition(".")[0]  # What follows names pretrained weights.
    if architecture not in timm.list_models():
        hint = _closest(architecture, timm.list_models(), TIMM) or "timm.list_models() has their names"
        raise ValueError(f"--model: timm has no model called {architecture!r}; {hint}")
    return timm.create_model(architecture, pretrained=False)


def _closest(name: str, names: Iterable[str], prefix: str = "") -> str | None:
    close = difflib.get_close_matches(name.lower(), names, 1, cutoff=0.7)
    return f"did you mean {prefix}{close[0]}?" if close else None
