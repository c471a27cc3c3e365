"""A model as the run's preparation leaves it for the trials."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

from headrace._suites.model.accuracy import Outputs
from headrace._suites.model.images import Shape
from headrace._suites.model.layers import Layer

BATCH = "batch"
"""The name of the free dimension in an ONNX file that takes any batch size."""


def key_of(name: str, shape: Shape) -> str:
    return f"{name} at {shape}"


@dataclass(frozen=True)
class Staged:
    name: str
    """As in `--model`."""
    shape: Shape
    folder: Path
    """Holds its weights, its ONNX files, the expected outputs, and what trials leave for later ones."""
    layers: list[Layer]
    error_bound: float
    images_apart: bool
    """Whether each image's outputs depend on that image alone, so that a batch may be split."""
    takes_channels_last: bool
    onnx: dict[int, str] = field(default_factory=dict)
    """The ONNX file that takes each batch size."""
    export_failure: str | None = None
    code: dict[str, str] = field(default_factory=dict)
    """A digest of each of the user's files that the model comes from."""

    @property
    def model_file(self) -> Path:
        return self.folder / "model.pt"

    def save_expected(self, batch_size: int, outputs: Outputs) -> None:
        np.savez(self._expected_file(batch_size), *outputs)

    def expected(self, batch_size: int) -> Outputs:
        with np.load(self._expected_file(batch_size)) as stored:
            return list(stored.values())

    def _expected_file(self, batch_size: int) -> Path:
        return self.folder / f"expected-{batch_size}.npz"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"folder": str(self.folder), "onnx": list(self.onnx.items())}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        typed: dict[str, Any] = {
            "shape": tuple(stored["shape"]),
            "folder": Path(stored["folder"]),
            "layers": [Layer(**layer) for layer in stored["layers"]],
            "onnx": dict(stored["onnx"]),
        }
        return cls(**stored | typed)
