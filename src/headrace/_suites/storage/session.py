"""A trial's store: brought to its starting state, opened, and put away."""

import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from headrace._machine import usable_memory
from headrace._suites import files
from headrace._suites.storage import ownership
from headrace._suites.storage.boxes import Region
from headrace._suites.storage.config import StorageConfig
from headrace._suites.storage.content import Array, Content, content_of, fill
from headrace._suites.storage.preparing import Location
from headrace._suites.storage.store import Mode, Store


class Session:
    """Where there are reads to time, every trial of a case starts from the same full store."""

    def __init__(
        self, config: StorageConfig, location: Location, kind: type[Store], progress: Callable[[], None]
    ) -> None:
        self.config, self.location = config, location
        self.folder = Path(location.folder) if location.folder else None
        self._kind, self._progress = kind, progress
        self._content: Content = content_of(config.layout, location.copied_part)
        self._mode: Mode = "write" if "write" in config.phases else "read"
        self._disposable = location.kind == "scratch" and self._mode == "write"
        if self.folder is None:
            self.store = self._created()
            return
        if self._disposable:
            self._copy(self.folder)
        elif location.kind == "ours":
            self._reuse(self.folder)
        self.store = kind(config, self.folder, self._mode)

    def original(self, region: Region) -> Array:
        """A region before any timed write. Of another's array, what a new handle with no cache reads now."""
        if self.location.kind != "theirs":
            return self._content(region)
        with closing(self._kind(replace(self.config, cache_size=0), self.folder, "read")) as store:
            values: Array = store.read(region, "C").result()
            return values

    def stored_bytes(self) -> int:
        return files.size_on_disk(self.folder) if self.folder else self.store.bytes_in_memory()

    def warm(self, size: int) -> bool:
        """Bring the store into the page cache, unless it would not stay there."""
        if fits := size < usable_memory() / 2:
            self._each_file(files.read_through)
        return fits

    def before_repeat(self) -> None:
        """A cold repeat gets a new handle too, since the library's own cache would hide the disk."""
        if self.config.cache == "cold":
            self.store.close()
            self._each_file(files.evict)
            self.store = self._kind(self.config, self.folder, self._mode)

    def close(self) -> None:
        self.store.close()
        if self._disposable and self.folder:
            shutil.rmtree(self.folder)

    def _created(self) -> Store:
        store = self._kind(replace(self.config, sync=False), self.folder, self.location.creation)
        if "read" in self.config.phases:
            fill(store, self.config.layout, self._content, self._progress)
        return store

    def _copy(self, shared: Path) -> None:
        self.folder = shared.with_name("written")
        shutil.rmtree(self.folder, ignore_errors=True)  # A trial that crashed has left its own.
        if "read" in self.config.phases:
            shutil.copytree(
                shared, self.folder, copy_function=lambda *both: (shutil.copy(*both), self._progress())
            )
        else:
            self.folder.mkdir()
            self._created().close()
        self._settle()

    def _reuse(self, folder: Path) -> None:
        seeded = self.config.store_key if "read" in self.config.phases else None
        if not seeded or ownership.holds(folder) != seeded:
            ownership.now_holds(folder, None)
            self._remake(folder)
            self._settle()
        ownership.now_holds(folder, seeded if self._mode == "read" else None)

    def _remake(self, folder: Path) -> None:
        try:
            store = self._kind(replace(self.config, sync=False), folder, "write")
        except ValueError:  # No array is there, or that of another spec.
            ownership.clear(folder)
            self._created().close()
            return
        with closing(store):  # The spec may name the array without describing it, so the metadata stays.
            if "read" in self.config.phases:
                fill(store, self.config.layout, self._content, self._progress)

    def _settle(self) -> None:
        """Synced writes would otherwise pay for what the set-up has left in the page cache."""
        if self.config.sync:
            self._each_file(lambda path: files.flush([path]))

    def _each_file(self, action: Callable[[Path], None]) -> None:
        for path in files.files_in(self.folder) if self.folder else ():
            action(path)
            self._progress()
