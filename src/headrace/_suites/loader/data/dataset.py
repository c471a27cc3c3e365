"""A staged data set, as a trial sees it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

# Formats go by Pillow's names, with a qualifier where decoders are known to differ.
JPEG = "JPEG"
CMYK_JPEG = "CMYK JPEG"
ALPHA_WEBP = "transparent WEBP"


@dataclass(frozen=True)
class Dataset:
    """A folder of class folders, as ImageFolder reads them, with a link for each sample of an epoch."""

    folder: Path
    formats: tuple[str, ...]
    no_beton: str | None = None
    """Why FFCV has no file of it, though it was to race."""

    @property
    def all_jpeg(self) -> bool:
        return set(self.formats) <= {JPEG, CMYK_JPEG}

    @property
    def tar(self) -> Path:
        """The samples in the order of `listing`. Packed only if a contender needs it."""
        return self.folder.with_suffix(".tar")

    @property
    def beton(self) -> Path:
        """The same in FFCV's format."""
        return self.folder.with_suffix(".beton")

    @property
    def table(self) -> Path:
        """A CSV file of each sample's image, mask and label. Written only if a recipe needs masks."""
        return self.folder.with_suffix(".csv")

    def mask_of(self, file: str) -> Path:
        return self.folder.with_suffix(".masks") / f"{Path(file).stem}.png"

    def listing(self) -> tuple[list[str], list[int]]:
        """Files and their labels. Read from the disk, so that every contender pays for a listing."""
        files, labels = [], []
        for label, folder in enumerate(sorted(self.folder.iterdir())):
            with os.scandir(folder) as entries:
                found = sorted(entry.path for entry in entries)
            files += found
            labels += [label] * len(found)
        return files, labels

    def to_json(self) -> dict[str, Any]:
        return {"folder": str(self.folder), "formats": list(self.formats), "no_beton": self.no_beton}

    @classmethod
    def from_json(cls, value: dict[str, Any]) -> Self:
        return cls(Path(value["folder"]), tuple(value["formats"]), value["no_beton"])
