"""The image loader: source → order → native workers → batches."""

from headrace._loading.errors import SampleError
from headrace._loading.loader import Loader

__all__ = ["Loader", "SampleError"]
