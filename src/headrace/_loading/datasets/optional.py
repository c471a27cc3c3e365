"""`DataLoader`, or without PyTorch a class that says so. `from headrace import *` must work either way."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING or find_spec("torch"):
    from headrace._loading.datasets.loader import DataLoader as DataLoader
else:

    class DataLoader:
        """Needs PyTorch, which is not installed."""

        def __init__(self, *arguments: object, **keywords: object) -> None:
            raise ImportError(
                "DataLoader needs PyTorch: run `pip install torch`, or use Loader, which does not"
            )
