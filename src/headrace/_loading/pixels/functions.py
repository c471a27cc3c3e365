"""Python steps, on what the native workers give."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._loading.fetch.fetched import Fetched
from headrace._loading.pixels.decoding import Decoded, NativeDecoder, Pending
from headrace._loading.random_keys import step_keys
from headrace._loading.runtime.threads import Threads
from headrace._loading.transforms.chain import Chain


@dataclass(frozen=True)
class FunctionDecoder:
    """Each image is a native batch of its own, since sizes need only agree after the function."""

    native: NativeDecoder
    rest: Chain
    threads: Threads

    def start(self, fetched: Fetched) -> Pending:
        keys = step_keys(fetched.draws.key, self.native.seed, self.native.epoch)
        tasks = [self.threads.start(partial(self._load, fetched, slot, key)) for slot, key in enumerate(keys)]

        def cancel() -> None:
            for task in tasks:
                self.threads.cancel(task)

        return Pending(lambda: _stacked([self.threads.result(task) for task in tasks]), cancel)

    def _load(self, fetched: Fetched, slot: int, key: int) -> NDArray[Any] | str:
        decoded = self.native.submit(fetched.draws[[slot]], [fetched.files[slot]]).wait()
        if decoded.images is None or decoded.causes:
            return decoded.causes[0]
        image = decoded.images[0].copy()
        del decoded  # Its buffer can serve the next image.
        try:
            # A function may write its next result over this one.
            return np.array(self.rest(image, key))
        except Exception as error:
            error.add_note(f"while transforming {fetched.key(slot)}")
            raise


def _stacked(results: list[NDArray[Any] | str]) -> Decoded:
    causes = {slot: result for slot, result in enumerate(results) if isinstance(result, str)}
    good = {slot: result for slot, result in enumerate(results) if not isinstance(result, str)}
    if not good:
        return Decoded(None, causes)
    if len({(image.dtype, image.shape) for image in good.values()}) > 1:
        return Decoded(None, causes, {slot: f"{image.dtype} {image.shape}" for slot, image in good.items()})
    filler = next(iter(good.values()))
    return Decoded(np.stack([good.get(slot, filler) for slot in range(len(results))]), causes)
