"""Gives the user's function whichever of the race's values it names as parameters."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from headrace._suites.loader.feed import LoaderConfig

_SPELLINGS = {
    "data": "root folder path dir directory data_dir data_root data_path data_folder root_dir image_dir "
    "img_dir image_folder train_dir dataset_dir dataset_path",
    "files": "paths filenames image_paths",
    "labels": "targets",
    "batch_size": "batch bs batchsize",
    "workers": "num_workers n_workers nworkers threads num_threads n_configs",
    "image_size": "size img_size input_size crop_size resolution",
    "samples": "num_samples",
    "recipe": "",
    "train": "training is_train is_training shuffle",
    "seed": "",
}
_VALUE_OF = {name: value for value, others in _SPELLINGS.items() for name in (value, *others.split())}


class Signature:
    """What a function asks for. Raises ValueError if it needs something that the race does not have."""

    def __init__(self, function: Callable[..., Any], name: str) -> None:
        self._function = function
        try:
            parameters = inspect.signature(function).parameters.values()
        except (TypeError, ValueError):
            raise ValueError(
                f"--mine: the parameters of {name} cannot be read; wrap it in a function"
            ) from None
        self._parameters = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        for parameter in self._parameters:
            if parameter.name not in _VALUE_OF and parameter.default is parameter.empty:
                raise ValueError(
                    f"--mine: the race has no value for the parameter {parameter.name!r} of {name}; "
                    f"give it a default, or call it one of {', '.join(_SPELLINGS)}"
                )
        self.takes = {_VALUE_OF[p.name] for p in self._parameters if p.name in _VALUE_OF}
        """The race's values that it names, each by its first spelling."""

    @property
    def takes_data(self) -> bool:
        return bool(self.takes & {"data", "files"})

    def call(self, config: LoaderConfig) -> Any:
        values: dict[str, Any] = {
            "data": str(config.folder),
            "batch_size": config.batch_size,
            "workers": config.workers,
            "image_size": config.size,
            "recipe": config.recipe,
            "train": config.train,
            "seed": config.seed,
        }
        if self.takes & {"files", "labels", "samples"}:
            files, labels = config.dataset.listing()
            values |= {"files": files, "labels": labels, "samples": len(files)}
        positional, named = [], {}
        for parameter in self._parameters:
            wanted = _VALUE_OF.get(parameter.name)
            value = values[wanted] if wanted else parameter.default
            if wanted == "data" and _wants_path(parameter):
                value = config.folder
            if parameter.kind is parameter.POSITIONAL_ONLY:
                positional.append(value)
            elif wanted:
                named[parameter.name] = value
        return self._function(*positional, **named)


def _wants_path(parameter: inspect.Parameter) -> bool:
    """The annotation is read as text, since it may be postponed or a union."""
    return isinstance(parameter.default, Path) or "Path" in str(parameter.annotation)
