"""The table of libraries. Each has a module here that defines `STORE`, imported only when it is used."""

from dataclasses import dataclass
from importlib import import_module

from headrace._suites.installed import missing
from headrace._suites.storage.layout import Format
from headrace._suites.storage.store import Store

_ZARR: tuple[Format, ...] = ("zarr3", "zarr3-sharded", "zarr2")


@dataclass(frozen=True)
class Library:
    """What the race must know of a library without importing it."""

    module: str
    formats: tuple[Format, ...]
    """Its default first."""
    needs: tuple[str, ...]
    has_cache: bool = False
    has_memory_store: bool = True
    concurrent: bool = True
    """Whether several operations can be in flight."""

    def missing(self) -> str | None:
        """What to install before it can run, if anything."""
        return not_installed(*self.needs)

    def load(self) -> type[Store]:
        store: type[Store] = import_module(f"{__name__}.{self.module}").STORE
        return store


LIBRARIES = {
    "tensorstore": Library("tensorstore", (*_ZARR, "n5"), ("tensorstore",), has_cache=True),
    "zarr": Library("zarr", _ZARR, ("zarr",)),
    "zarrs": Library("zarrs", _ZARR, ("zarr", "zarrs"), has_memory_store=False),
    "h5py": Library("h5py", ("hdf5",), ("h5py",), has_cache=True, concurrent=False),
}


def not_installed(*modules: str) -> str | None:
    return missing(modules, extra="storage")


def need(module: str, flag: str) -> None:
    if remedy := not_installed(module):
        raise ValueError(f"{flag} {remedy}")
