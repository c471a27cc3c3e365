"""The table of contenders. Each has a module here that defines `ways(name, options, image)`."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from headrace._suites.transforms.tasks import Way

NEEDS = {"headrace": (), "torchvision": ("torch", "torchvision"), "pillow": ()}


def load(library: str) -> Callable[[str, dict[str, Any], Any], list[Way]]:
    """A function that gives the ways in which the library's experts would run a task. The fastest races."""
    ways: Callable[[str, dict[str, Any], Any], list[Way]] = import_module(f"{__name__}.{library}").ways
    return ways
