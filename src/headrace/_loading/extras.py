"""Optional libraries, each of which an extra installs."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str, user: str) -> ModuleType:
    """The module, or an ImportError that says how to get it. `user` is what needs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if error.name != module.partition(".")[0] and error.name != module:
            raise
        raise ImportError(
            f"{user} needs {error.name}: run `pip install {module.partition('.')[0]}`, "
            f"or `make {extra}` in a checkout"
        ) from error
