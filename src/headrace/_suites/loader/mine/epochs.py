"""Takes epoch after epoch from whatever the user's function returns."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from headrace._suites.loader.feed import LoaderConfig
from headrace._suites.loader.mine.arguments import Signature
from headrace._suites.loader.mine.batches import Contents, contents_of


class Epochs:
    """A loader is made once and iterated for each epoch. An iterator is made anew for each.

    A pass may be endless, or over all of ImageNet. So an epoch is cut off once it has given over `most`
    images, and the next one goes on from there.
    """

    def __init__(self, signature: Signature, config: LoaderConfig, most: int) -> None:
        self.most = most
        self.was_cut = False
        self._signature, self._config = signature, config
        self._source = self._make()
        self._pass: Iterator[Any] | None = None
        self._passes = 0

    @property
    def is_remade(self) -> bool:
        """Whether the function is called for every epoch."""
        return isinstance(self._source, Iterator)

    def next(self) -> Iterator[Contents]:
        goes_on, images, on_gpu = self._pass is not None, 0, False
        if self._pass is None:
            if self._passes and self.is_remade:
                self._config = replace(self._config, seed=self._config.seed + 1)
                self._source = self._make()
            self._pass, self._passes = iter(self._source), self._passes + 1
        for batch in self._pass:
            contents = contents_of(batch)
            images, on_gpu = images + contents.images, contents.form.on_gpu
            yield contents
            if images > self.most:
                self.was_cut = True
                break
        else:
            self._pass = None
        if on_gpu:
            sys.modules["torch"].cuda.synchronize()
        if not images and not goes_on:
            remedy = "; make the loader or generator inside the function" if self._passes > 1 else ""
            raise ValueError(f"epoch {self._passes} had no images{remedy}")

    def close(self) -> None:
        """A DataLoader stops its workers when it is dropped."""
        if callable(close := getattr(self._source, "close", None)):
            close()
        self._source = self._pass = None

    def _make(self) -> Any:
        source = self._signature.call(self._config)
        if isinstance(source, str | dict) or not (
            hasattr(source, "__iter__") or hasattr(source, "__getitem__")
        ):
            kind = "None" if source is None else f"a {type(source).__name__}"
            raise TypeError(f"the function returned {kind}; return a loader, or any iterable of batches")
        if isinstance(source, tuple) and any(hasattr(part, "dataset") for part in source):
            raise TypeError("the function returned a tuple; name one that returns only the loader to race")
        return source
