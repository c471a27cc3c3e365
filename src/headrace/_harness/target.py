"""Where a worker finds a benchmark. Workers import this, so it needs only the standard library."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    """A built-in suite or a user's file, and perhaps one benchmark in it."""

    label: str
    """As the user would type it."""
    module: str
    """A dotted name, or the name of a file in `folder`."""
    folder: str | None = None
    """Goes first on the worker's path."""
    name: str | None = None
    """One benchmark of the module, or None for all."""
    snapshot: str | None = None
    """The file of a benchmark that was defined in a cell. `module` is then the notebook's name."""

    @property
    def place(self) -> str:
        """The file's full path, or the suite's name."""
        return self.absolute.partition("::")[0]

    @property
    def absolute(self) -> str:
        """A label that means the same from any folder."""
        if not (self.module.endswith(".py") or self.snapshot):
            return self.label
        return f"{self.folder}/{self.module}" + (f"::{self.name}" if self.name else "")
