"""Finds and imports a function that a flag names. Bad input raises ValueError with the whole message."""

import difflib
import hashlib
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Self


@dataclass(frozen=True)
class UserFunction:
    """A function in a file. A subclass says, for the messages, which flag names it."""

    flag: ClassVar[str]
    example: ClassVar[str]
    wanted: ClassVar[str]
    """What the function must do, to follow "name one that"."""

    text: str
    """As the user typed it."""
    file: Path
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        place, _, name = text.rpartition(":")
        place = place.removesuffix(":")  # A TARGET has two colons, so some will type two here.
        if not place.endswith(".py") or not name:
            raise ValueError(f"{cls.flag}: got {text!r}, expected FILE.py:FUNCTION, such as {cls.example}")
        file = Path(place).expanduser().resolve()
        if not file.is_file():
            raise ValueError(f"{cls.flag}: {place}: no such file")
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
            raise ValueError(f"{self.flag}: {self.file.name} has no function {self.name}; {hint}")
        function: Callable[..., Any] = getattr(module, self.name)
        if not callable(function):
            raise ValueError(
                f"{self.flag}: {self.name} is a {type(function).__name__}, not a function; "
                f"name one that {self.wanted}"
            )
        if inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function):
            raise ValueError(f"{self.flag}: {self.name} is async; name a plain function or a generator")
        return function

    @contextmanager
    def imports_noted(self) -> Iterator[dict[str, str]]:
        """When the block ends, the dictionary has a digest of each of the user's files that it imported.

        Their modules are then forgotten, since another function may have modules of the same names.
        """
        modules, path, digests = set(sys.modules), list(sys.path), dict[str, str]()
        try:
            yield digests
        finally:
            own = {name: file for name in sys.modules.keys() - modules if (file := self._own_file(name))}
            for name in own:
                del sys.modules[name]
            sys.path[:] = path
        digests |= {str(file): digest_of(file) for file in own.values()}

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
            raise ValueError(f"{self.flag}: Python cannot import your code under the name {name}; rename it")
        sys.path.insert(0, str(self.root))
        sys.path += [str(self.file.parent), str(Path.cwd())]
        try:
            return importlib.import_module(name)
        except SystemExit:
            raise ValueError(
                f"{self.flag}: {self.file.name} exits when it is imported; "
                'put its main program under `if __name__ == "__main__":`'
            ) from None
        except Exception as error:
            cause = cause_of(error, self.file, whole=True)
            raise ValueError(f"{self.flag}: {self.file.name} cannot be imported: {cause}") from None


def cause_of(error: BaseException, file: Path | None = None, whole: bool = False) -> str:
    """An exception in one line, with the line of `file` that raised it. Its message is cut unless `whole`."""
    lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)]
    where = f"line {lines[-1]} raises " if lines else ""
    text = str(error) if whole else str(error).strip().partition("\n")[0]
    return where + " ".join(f"{type(error).__name__}: {text}".split())


def digest_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
