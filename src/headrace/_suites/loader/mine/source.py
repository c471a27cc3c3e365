"""Finds and imports the function that `--mine` names. Bad input raises ValueError with the whole message."""

import difflib
import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from headrace._suites.loader.mine.arguments import Signature


@dataclass(frozen=True)
class Source:
    """A function in a file."""

    text: str
    """As the user typed it."""
    file: Path
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        place, _, name = text.rpartition(":")
        place = place.removesuffix(":")  # A TARGET has two colons, so some will type two here.
        if not place.endswith(".py") or not name:
            raise ValueError(f"--mine: got {text!r}, expected FILE.py:FUNCTION, such as train.py:make_loader")
        file = Path(place).expanduser().resolve()
        if not file.is_file():
            raise ValueError(f"--mine: {place}: no such file")
        return cls(text, file, name)

    @property
    def root(self) -> Path:
        """The folder that it is imported from: its own, or the one above its outermost package."""
        return next(folder for folder in self.file.parents if not (folder / "__init__.py").exists())

    def load(self) -> Callable[..., Any]:
        module = self._import()
        if not hasattr(module, self.name):
            own = [
                name
                for name, value in vars(module).items()
                if inspect.isfunction(value) and value.__module__ == module.__name__
            ]
            close = difflib.get_close_matches(self.name, own, 1)
            hint = f"did you mean {close[0]}?" if close else f"it defines {', '.join(own) or 'none'}"
            raise ValueError(f"--mine: {self.file.name} has no function {self.name}; {hint}")
        function: Callable[..., Any] = getattr(module, self.name)
        if not callable(function):
            raise ValueError(
                f"--mine: {self.name} is a {type(function).__name__}, not a function; "
                "name one that returns your loader, such as `def make(data, batch_size, workers): ...`"
            )
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise ValueError(f"--mine: {self.name} is async; name a plain function or a generator")
        return function

    def check(self) -> dict[str, str]:
        """Try it as far as its signature, and give a digest of each of the user's modules that it imports.

        Those are then forgotten, since another `--mine` may have modules of the same names.
        """
        modules, path = set(sys.modules), list(sys.path)
        try:
            Signature(self.load(), self.name)
        finally:
            own = {name: file for name in sys.modules.keys() - modules if (file := self._own_file(name))}
            for name in own:
                del sys.modules[name]
            sys.path[:] = path
        return {str(file): digest_of(file) for file in own.values()}

    def _own_file(self, module: str) -> Path | None:
        """None for a library's module, even if the environment lies in the user's folder."""
        # Not getattr, which some libraries' lazy modules answer by importing.
        place = inspect.getattr_static(sys.modules.get(module), "__file__", None)
        if not isinstance(place, str) or module.partition(".")[0] in {"headrace", *sys.stdlib_module_names}:
            return None
        file = Path(place)
        is_library = bool({"site-packages", "dist-packages"} & set(file.parts))
        return file if file.is_relative_to(self.root) and file.is_file() and not is_library else None

    def _import(self) -> ModuleType:
        """Under its real name and from the path, which is how a spawned worker finds its classes too."""
        parts = self.file.with_suffix("").relative_to(self.root).parts
        name = ".".join(parts[:-1] if parts[-1] == "__init__" else parts)
        if "." in self.file.stem or parts[0] in {"headrace", *sys.stdlib_module_names}:
            raise ValueError(f"--mine: Python cannot import your code under the name {name}; rename it")
        sys.path.insert(0, str(self.root))
        sys.path += [str(self.file.parent), str(Path.cwd())]
        try:
            return importlib.import_module(name)
        except SystemExit:
            raise ValueError(
                f"--mine: {self.file.name} exits when it is imported; "
                'put its main program under `if __name__ == "__main__":`'
            ) from None
        except Exception as error:
            lines = [
                f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.file)
            ]
            where = f"line {lines[-1]} raises " if lines else ""
            cause = " ".join(f"{type(error).__name__}: {error}".split())
            raise ValueError(f"--mine: {self.file.name} cannot be imported: {where}{cause}") from None


def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
