"""The Loader: epochs of batches from a catalog of samples."""

from __future__ import annotations  # Keeps the signature in help() short.

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Literal

from numpy.typing import ArrayLike

from headrace._arguments import byte_count
from headrace._loading.base_loader import MAX_KEY
from headrace._loading.batches.outputs import Output, share
from headrace._loading.file_loader import Batch, FileLoader
from headrace._loading.order import Numbers, Share
from headrace._loading.paths.names import IMAGES
from headrace._loading.pixels.decoding import Decoder, NativeDecoder
from headrace._loading.pixels.engine import (
    Engine,
    default_index_memory,
    pixel_cache_bytes,
    usable_index_cache,
)
from headrace._loading.pixels.functions import IMAGES_AT_ONCE, FunctionDecoder, Functions
from headrace._loading.pixels.gpu.choice import open_decoder
from headrace._loading.pixels.gpu.floats import FloatsOnGpu
from headrace._loading.pixels.sizes import find_buckets
from headrace._loading.pixels.targets import TargetDecoder
from headrace._loading.remote import DEFAULT_CACHE_SIZE
from headrace._loading.samples.fields import MATRIX, FieldNames, Fields
from headrace._loading.samples.manifest import ManifestSource
from headrace._loading.samples.scanning import Source
from headrace._loading.samples.targets import Mask
from headrace._loading.transforms.chain import Steps, flatten
from headrace._loading.transforms.explain import Places
from headrace._loading.transforms.layout import (
    check_followable,
    check_no_mask_fill,
    explain_layout,
    layout_of,
)
from headrace._loading.transforms.scales import AspectBuckets


class Loader(FileLoader):
    """Batches of images and labels, decoded and transformed by native threads.

    Each pass is a new epoch. Order and augmentation depend only on the seed, the epoch and the sample.
    A batch is a tuple of `fields`, and stays valid for as long as it is referenced. A loader cannot be
    pickled, but its `Samples` and its `state_dict()` can.

    Args:
        source: `Samples`, or anything that `scan` takes: a folder, tar, zip, table, pattern or URL.
        transform: Steps from `headrace.transforms`, functions from array to array, and pipelines of
            torchvision, timm or Albumentations. Images are uint8 NHWC RGB, and float32 NCHW after
            `ToTensor`. A batch's images must come out the same size.
        batch_size: Samples per batch.
        shuffle: Whether each epoch has a random order of its own.
        weights: One for each sample, or "balanced" to make all classes equally likely. An epoch then has as
            many random draws as there are samples, with replacement.
        sampler: Any iterable of indices, such as a PyTorch sampler, as this rank's share of each epoch.
        seed: Decides order and augmentation.
        workers: Native threads. By default, one for each usable core, within a container's CPU quota.
        drop_last: Whether to leave out a last batch that is not full.
        fields: What a batch holds, from "image", "label", "key", "index", "encoded" (the image's file),
            "size", "matrix", columns, members such as "txt", and `Mask`, `Boxes` and `Points`. A dictionary
            of them makes each batch a dictionary. Without "image" nothing is decoded.
        on_error: "raise" a `SampleError` for a bad sample, or "skip" it and list it in `errors`.
        exif_orientation: Whether to turn each image as its metadata says, before the transform.
        rank: Which share of the samples to load. By default from PyTorch, JAX or torchrun.
        world_size: How many shares there are, with the same default.
        repeat_samples: Whether, with several ranks, samples are repeated so that each rank gets `len()`
            batches of the same sizes. True by default with `shuffle` or `weights`, and with `drop_last` if
            there is a `sampler` or skipping. So an evaluation sees each sample once.
        shuffle_buffer: How many samples are held to shuffle remote or compressed tars, and Parquet. By
            default, as many as fit 512 MiB at most, or half of that for remote data.
        index_memory: Most memory, in bytes or as in "8GB", for the seek index, which makes later epochs
            faster. By default, 5% of the memory of the machine or container, for each loader that does not
            share its index. With 0 nothing is remembered. It never changes a pixel.
        index_cache: A folder in which machines and runs share the seek index. You may delete it at any time.
        columns: The column or member of each field whose name differs, as in `{"label": "fine_label"}`.
        storage_options: Credentials, endpoint, "retries" and "timeout" for URLs.
        manifest: How many samples each remote tar has, which `len()` and several ranks need: a dictionary, or
            a JSON file's path or URL. A path that does not exist is made, by reading all shards once.
        cache_dir: A folder that keeps what was fetched from URLs. It may be shared, and deleted at any time.
        cache_size: The most that this folder holds, in bytes or as in "50GB". By default, 10 GB.
        output: Whose arrays a batch holds: "numpy", "torch", "tensorflow" or "jax". Images are not copied.
        device: "cpu", or "cuda", "cuda:1" or a `torch.device` for PyTorch tensors on that GPU. A batch is
            copied while the step on the one before runs.
        decoder: "native", or "nvjpeg" to decode, crop, resize and normalise JPEGs on the `device`.
        ragged: Whether images and masks come as lists, each in its own size.
        pixel_cache: Most memory, in bytes or as in "8GB", for images as they are before any random step.
            Those that fit are decoded once. It never changes a pixel.

    **Fields.** A column or member named `index`, `size` or `matrix` wins over the built-in field. For a
    member named `size` or `matrix` in remote tars, pass `columns={"size": "size"}` or its like. The built-in
    `"size"` and `"matrix"` need `"image"`. With `exif_orientation`, they and the targets describe the upright
    image, so leave it off if your targets were drawn on the stored pixels.

    **Passes.** `next(iter(loader))` is only a look, which disturbs neither a running loop's checkpoints nor
    the other ranks. A longer pass uses up its epoch. If only some ranks take such a pass, or more than three
    looks in a row, call `set_epoch` on all of them. A forked child can start its own epochs, but cannot
    finish its parent's. A loader refuses to run in a PyTorch worker, where every copy would give all the
    samples.

    **Weights and samplers.** `weights` draws at random whatever `shuffle` says, and a sample that is drawn
    twice gets two crops. A `sampler` cannot be combined with `shuffle` or `weights`, and has these rules:

    - Its indices are not divided again, so give each rank equally many.
    - It is iterated anew in each epoch, after a call to its `set_epoch` if it has one. A generator goes on
      where it stopped. Resuming is exact if it repeats its order for that epoch.
    - It may be endless, but `len(loader)` needs its length.
    - It is read at least 16,384 indices or 64 batches at a time, so it cannot react to the latest batches.

    Weights, samplers and `T.AspectBuckets` need random access, so streamed data is kept in memory for them.
    Over 512 MiB is refused, unless `shuffle_buffer` is the number of samples.

    **Streamed data.** Up to 512 local shards are open at once, which take up to 512 MiB beside the buffer. A
    small `shuffle_buffer` is faster for data that was written in random order. A sample early in its shard
    tends to come early in every epoch. Ranks divide large data by shard, so sorted data that mixes on one
    rank may be refused on eight.

    **Ranks.** Repeats also replace skipped samples. Without repeats, a rank that would have fewer batches
    splits one, and ends early only if it has too few good samples.

    **The seek index.** To share it, ranks need the same `index_memory`, user and container, and
    `index_memory` caps them together. Only your user can open that memory, and it goes with the last rank.
    Data sets can share one `index_cache`. Its files are deleted after 30 days without use, and nothing is
    added while under 256 MiB is free.

    **The pixel cache.** Its size applies to each loader on each rank. Images that come first stay, and the
    rest are decoded as usual. Streamed shards are still fetched, and masks are still decoded.

    **The download cache.** A later loader asks only whether each file has changed. When `cache_size` is
    reached, blocks that this loader has not used give way, and then no more are kept.

    **nvJPEG.** It takes `Resize`, `CenterCrop`, `RandomResizedCrop`, `RandomCrop` without padding, flips,
    `ToTensor` and `Normalize`, with bilinear or bicubic interpolation. Other steps, views, targets and
    `pixel_cache` are refused. The CPU still catches bad files. It takes other formats, progressive and CMYK
    JPEGs, and images that must be turned, padded or resized to an extreme. A whole batch is on the GPU at
    full size for a moment, so very large photos need a smaller `batch_size`.
    """

    def __init__(
        self,
        source: Source,
        transform: Steps = None,
        *,
        batch_size: int = 32,
        shuffle: bool = False,
        weights: ArrayLike | Literal["balanced"] | None = None,
        sampler: Iterable[int] | None = None,
        seed: int = 0,
        workers: int | None = None,
        drop_last: bool = False,
        fields: FieldNames = ("image", "label"),
        on_error: Literal["raise", "skip"] = "raise",
        exif_orientation: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        repeat_samples: bool | None = None,
        shuffle_buffer: int | None = None,
        index_memory: float | str | None = None,
        index_cache: str | os.PathLike[str] | None = None,
        columns: Mapping[str, str] | None = None,
        storage_options: Mapping[str, Any] | None = None,
        manifest: ManifestSource | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: float | str = DEFAULT_CACHE_SIZE,
        output: Output = "numpy",
        device: object = "cpu",
        decoder: Literal["native", "nvjpeg"] = "native",
        ragged: bool = False,
        pixel_cache: float | str | None = None,
    ) -> None:
        super().__init__(
            batch_size=batch_size,
            shuffle=shuffle,
            weights=weights,
            sampler=sampler,
            shuffle_buffer=shuffle_buffer,
            seed=seed,
            workers=workers,
            drop_last=drop_last,
            on_error=on_error,
            rank=rank,
            world_size=world_size,
            repeat_samples=repeat_samples,
            output=output,
            device=device,
        )
        if index_memory is None:
            index_memory = default_index_memory()
        self._fields = Fields.checked(fields, IMAGES)
        steps = list(flatten(transform))
        layout, self._ragged = layout_of(steps), bool(ragged)
        self._explanation = explain_layout(steps, Places() if decoder == "native" else Places("GPU"))
        self._nvjpeg = open_decoder(decoder, self._gpu, steps, layout.recipes[0])
        index_bytes = byte_count("index_memory", index_memory, MAX_KEY)
        index_folder = usable_index_cache(index_cache)
        pixel_bytes = pixel_cache_bytes(pixel_cache)
        if pixel_bytes and self._nvjpeg:
            raise ValueError('decoder="nvjpeg" keeps no pixels; leave out either it or pixel_cache')
        self._buckets = steps[0] if steps and isinstance(steps[0], AspectBuckets) else None
        self._upright = bool(exif_orientation)
        self._open(source, columns, manifest, storage_options, cache_dir, cache_size)

        if followers := self._fields.targets or [
            f'"{name}"' for name in self._data.computed if name == MATRIX
        ]:
            check_followable(steps, str(followers[0]))
            layout = layout.keeping_size()
        for target in self._fields.targets:
            if isinstance(target, Mask) and target.fill == 0:
                check_no_mask_fill(steps, target.name)
        self._floats = None
        if self._gpu and not (self._ragged or any(layout.rests)):
            self._floats = FloatsOnGpu(self._gpu, layout)
            layout = self._floats.layout
        self._layout = layout
        self._functions = Functions(layout, self._workers, self._ragged) if any(layout.rests) else None
        self._is_plain = not (layout.has_views or self._ragged or self._fields.targets or self._data.computed)
        if not self._is_plain:
            if self._nvjpeg:
                raise ValueError(
                    'decoder="nvjpeg" gives only one array of images, and no views, ragged lists, masks, '
                    'boxes, points, "size" or "matrix"; leave out decoder: device="cuda" alone takes them all'
                )
            self._convert = self._convert or partial(share, "numpy")  # Converting makes the lists plain ones.
        self._start_engine = partial(
            Engine,
            layout.recipes,
            self._upright,
            self._workers,
            self._spare_buffers(),
            index_bytes,
            index_folder,
            ragged=self._ragged or self._functions is not None,
            shared_steps=layout.shared_steps,
            pixel_bytes=pixel_bytes,
        )

    def explain(self) -> str:
        """Says where each step of the transform runs, and why one is not native."""
        return self._explanation

    def _bucket_finder(self) -> Callable[[Share], Numbers] | None:
        return self._buckets and partial(find_buckets, self._data, self._buckets._bucket_of, self._upright)

    def _finish_on_gpu(self, batch: Batch) -> Batch:
        return self._fields.with_media(batch, self._floats) if self._floats else batch

    def _spare_buffers(self) -> int:
        """For each output. Besides those in flight, a `for` loop holds one batch as it gets the next."""
        buffers = (self._depth + 2) * (self._batch_size if self._ragged or self._functions else 1)
        for_images = self._workers * IMAGES_AT_ONCE if self._functions else buffers
        return max(for_images, buffers * len(self._fields.masks))

    def _engine(self) -> Engine:
        return self._runtime.engine(lambda: self._start_engine(has_ranks=self._find_ranks().world_size > 1))

    def _samples_ahead(self) -> int:
        """Python steps ask for their own images when they are ready for them."""
        return 0 if self._functions or self._runtime.is_closed else self._engine().pool.samples_ahead()

    def _decoder(self, epoch: int) -> Decoder:
        native = NativeDecoder(self._engine(), self._seed, epoch)
        if self._nvjpeg:
            return self._nvjpeg.decoder(native, self._runtime, self._workers, self._tally)
        if self._is_plain and self._functions is None:
            return native
        functions = None
        if self._functions:
            threads = self._runtime.threads("function", self._workers)
            functions = FunctionDecoder(native, self._functions, threads)
        return TargetDecoder(
            native, functions, self._layout, self._ragged, self._fields.targets, self._data.computed
        )
