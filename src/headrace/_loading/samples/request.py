"""What a scan is asked for: the arguments of `scan`, and what a loader's fields add to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from headrace._loading.paths.names import Medium
from headrace._loading.remote import Remote


@dataclass(frozen=True)
class Request:
    medium: Medium
    remote: Remote
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column or member of each field whose name differs. The fields are in lower case."""
    root: Path | str | None = None
    """The folder or URL that a table's paths start from."""
    others: tuple[str, ...] | None = None
    """The columns and members that will be read beside image, label and key. None if that may be any."""
    needs_images: bool = True
    needs_labels: bool = True
    """False if the source's own labels will not be used, so that nothing need be read or asked for them."""
    needs_keys: bool = True
    """False if no key will be asked for, so that none need be fetched from remote Parquet."""
    label_by_archive: bool = False
    classes: tuple[str, ...] = ()
    """Those that the user has pinned, which also tell at which depth the class folders are."""
