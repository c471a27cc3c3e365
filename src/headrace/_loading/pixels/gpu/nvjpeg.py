"""Decodes sound baseline JPEGs with torchcodec and transforms them on the GPU. The pool does the rest."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from headrace._loading import _native
from headrace._loading.extras import require
from headrace._loading.fetch.fetched import Fetched
from headrace._loading.pixels.decoding import Decoded, NativeDecoder, Pending
from headrace._loading.pixels.gpu.device import Cuda, Tensor
from headrace._loading.pixels.gpu.screening import Jpeg, Screen, Screening
from headrace._loading.pixels.gpu.steps import check_step, packed
from headrace._loading.runtime import Runtime
from headrace._loading.runtime.stats import Tally
from headrace._loading.transforms.chain import Step


class Nvjpeg:
    """What a loader keeps from epoch to epoch."""

    def __init__(self, gpu: Cuda, steps: Sequence[Step], recipe: _native.Recipe) -> None:
        for step in steps:
            check_step(step)
        self._decode_jpeg = require("torchcodec.decoders", "gpu", 'decoder="nvjpeg"').decode_jpeg
        self.gpu = gpu
        self.screen = Screen(recipe)
        self.layout = recipe.format.layout
        with gpu.side_stream():
            self._check_library()

    def decoder(self, native: NativeDecoder, runtime: Runtime, workers: int, tally: Tally) -> "NvjpegDecoder":
        return NvjpegDecoder(self, native, runtime, workers, tally)

    def decode(self, jpegs: dict[int, Jpeg]) -> dict[int, Tensor]:
        """CHW pixels by slot, without those that the library rejects."""
        if not jpegs:
            return {}
        try:
            images = self._call_library([jpeg.file for jpeg in jpegs.values()])
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            if len(jpegs) == 1:
                warnings.warn(f"the CPU decodes a JPEG that nvJPEG rejects: {error}", stacklevel=1)
                return {}
            # One file fails the whole call, and halving finds it in few more.
            items, half = list(jpegs.items()), len(jpegs) // 2
            return self.decode(dict(items[:half])) | self.decode(dict(items[half:]))
        return {
            slot: image for slot, image in zip(jpegs, images, strict=True) if image.shape == jpegs[slot].shape
        }

    def _call_library(self, files: list[NDArray[np.uint8]]) -> list[Tensor]:
        """It works on the current stream."""
        encoded = [torch.from_numpy(file) for file in files]
        return list(self._decode_jpeg(encoded, mode="RGB", device=self.gpu.place))

    def _check_library(self) -> None:
        """One that rejects every file would otherwise leave all the work to the CPU."""
        file = io.BytesIO()
        Image.new("RGB", (64, 64)).save(file, "JPEG")
        try:
            self._call_library([np.array(file.getbuffer(), np.uint8)])
        except RuntimeError as error:
            raise RuntimeError(
                f'decoder="nvjpeg": torchcodec cannot decode on {self.gpu.place} ({error}); '
                "install its build for PyTorch's version of CUDA, or leave out decoder"
            ) from error


@dataclass(frozen=True)
class NvjpegDecoder:
    """Its images are tensors on the side stream, and may be used only there until they are handed over."""

    shared: Nvjpeg
    native: NativeDecoder
    runtime: Runtime
    workers: int
    tally: Tally

    def start(self, fetched: Fetched) -> Pending:
        helpers, driver = self.runtime.threads("screen", self.workers), self.runtime.threads("nvjpeg", 1)
        screening = Screening(
            partial(self.shared.screen, self.native, fetched), len(fetched.draws), self.workers
        )
        helping = [helpers.start(partial(screening.help, helper)) for helper in range(self.workers)]
        task = driver.start(partial(self._load, fetched, screening))

        def wait() -> Decoded:
            decoded, bytes_read = driver.result(task)
            self.tally.member_bytes += bytes_read
            return decoded

        def cancel() -> None:
            driver.cancel(task)
            for each in helping:
                helpers.cancel(each)

        return Pending(wait, cancel)

    def _load(self, fetched: Fetched, screening: Screening) -> tuple[Decoded, int]:
        def on_cpu(slots: list[int]) -> list[tuple[list[int], Pending]]:
            files = [fetched.files[slot] for slot in slots]
            return [(slots, self.native.submit(fetched.draws[slots], files))] if slots else []

        size, jpegs = len(fetched.draws), screening.result()
        fallbacks = on_cpu([slot for slot in range(size) if slot not in jpegs])
        with self.shared.gpu.side_stream():
            pixels = self.shared.decode(jpegs)
            fallbacks += on_cpu([slot for slot in jpegs if slot not in pixels])
            jpegs = {slot: jpegs[slot] for slot in pixels}
            parts = [(slots, pending.wait()) for slots, pending in fallbacks]
            return self._join(size, jpegs, pixels, parts), sum(len(jpeg.file) for jpeg in jpegs.values())

    def _join(
        self,
        size: int,
        jpegs: dict[int, Jpeg],
        pixels: dict[int, Tensor],
        parts: list[tuple[list[int], Decoded]],
    ) -> Decoded:
        """One batch from the GPU's pixels and the CPU's finished images. Each part names its slots."""
        causes = {slots[at]: cause for slots, part in parts for at, cause in part.causes.items()}
        forms = {slot: "{1}x{0}".format(*jpeg.plan.size) for slot, jpeg in jpegs.items()}
        for slots, part in parts:
            forms |= {slots[at]: form for at, form in _forms(part, self.shared.layout).items()}
        if len(set(forms.values())) != 1:
            return Decoded(None, causes, dict(sorted(forms.items())))

        gpu, images = self.shared.gpu, None
        if jpegs:
            shape = size, 3, *next(iter(jpegs.values())).plan.size
            levels = torch.empty(shape, dtype=torch.float32, device=gpu.place)
            for slot, jpeg in jpegs.items():
                levels[slot] = jpeg.plan.apply(pixels.pop(slot))
            images = packed(levels, self.shared.layout)
        for slots, part in parts:
            if part.images is not None and len(part.causes) < len(slots):
                uploaded = gpu.upload(part.images)
                if images is None:  # In the same layout.
                    images = uploaded.new_empty_strided((size, *uploaded.shape[1:]), uploaded.stride())
                for slot, image in zip(slots, uploaded, strict=True):
                    images[slot] = image
        return Decoded(images, causes)


def _forms(part: Decoded, layout: _native.Layout) -> dict[int, str]:
    """As `Decoded.forms`, but also where the sizes agree."""
    if part.forms or part.images is None:
        return part.forms
    height, width = part.images.shape[1:3] if layout == _native.Layout.hwc else part.images.shape[2:]
    return {at: f"{width}x{height}" for at in range(len(part.images)) if at not in part.causes}
