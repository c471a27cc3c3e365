"""The VideoLoader: epochs of batches of clips."""

from __future__ import annotations  # Keeps the signature in help() short.

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from numpy.typing import ArrayLike

from headrace._loading.batches.outputs import Output
from headrace._loading.extras import require
from headrace._loading.file_loader import FileLoader
from headrace._loading.paths.names import VIDEOS
from headrace._loading.pixels.decoding import Decoder
from headrace._loading.remote import DEFAULT_CACHE_SIZE
from headrace._loading.samples.fields import FieldNames, Fields
from headrace._loading.samples.manifest import ManifestSource
from headrace._loading.samples.scanning import Source
from headrace._loading.transforms.chain import Steps, build_program, flatten
from headrace._loading.transforms.explain import Places, explain_steps
from headrace._loading.transforms.views import Views
from headrace._loading.video.decoder import ClipDecoder, ClipResources
from headrace._loading.video.placement import ClipShape, Placement


class VideoLoader(FileLoader):
    """Batches of clips and labels, with one clip from each video in each epoch.

    Clips are uint8 NTHWC RGB, and float32 NTCHW after `ToTensor`. Their frames are exactly those of a full
    decode, turned as the video's rotation tag says, but only what they need is decoded. The arguments that
    are not listed here are `Loader`'s. For a model that takes NCTHW, use `clips.swapaxes(1, 2)`.

    Args:
        source: `Samples`, or anything that `scan` takes.
        transform: As for `Loader`, frame by frame. Steps from `headrace.transforms` make the same random
            choices for all frames of a clip, and a Python step gets the same `rng` for each.
        frames: Frames in a clip.
        stride: The distance between them, counted in frames, also at variable frame rates.
        placement: "random" starts each clip anywhere that it fits. A number starts it that far along, so 0 is
            the start, 0.5 the middle and 1 the end. "even" takes the middles of equal parts of the whole
            video, and no `stride`.
        on_short: Whether a video that is too short for a clip repeats its last frame ("repeat") or is a bad
            sample ("error"). Under "even", the repeats are spread evenly.
        workers: Threads, each of which decodes one clip at a time. By default, one for each usable core.
        fields: As for `Loader`, with "clip" in place of "image".
        shuffle_buffer: How many videos' files are held to shuffle shards that can only be streamed.

    **Files.** Videos end in `mp4`, `m4v`, `mov`, `3gp`, `mkv`, `webm`, `avi`, `ts`, `mts`, `m2ts`, `mpg`,
    `mpeg` or `flv`. One in a zip is read whole.

    **Pixels.** Frame n is the nth RGB frame of PyAV's plain loop over the first video stream, at its stored
    size. Sound is not loaded. HDR is converted to BT.709: with PQ, reference white and all that is brighter
    become 255, and HLG keeps its curve.

    **Seeking.** The loader seeks to the keyframe before each clip, also within a plain tar. On its first
    visit it reads an MP4's or MOV's table of frames, or else all packets, and remembers up to 64 MiB of what
    it finds. It must decode from the start for AVI with B-frames, MPEG-PS, interlaced or joined recordings,
    videos that begin without a keyframe, and codecs other than H.264, HEVC, VP9, AV1, MJPEG and ProRes.
    `stats().fallbacks` counts those clips.

    **Bad samples.** A video is bad if it is cut off anywhere, if the decoder reports damage on the way to the
    clip, if its frames differ in size after the transform, or if its rotation is no multiple of 90 degrees.
    So is a playlist, since FFmpeg may open no other file. A video that states no length, and is cut exactly
    between two packets, reads as a shorter one.
    """

    def __init__(
        self,
        source: Source,
        transform: Steps = None,
        *,
        frames: int = 16,
        stride: int = 1,
        placement: Placement = "random",
        on_short: Literal["repeat", "error"] = "repeat",
        batch_size: int = 8,
        shuffle: bool = False,
        weights: ArrayLike | Literal["balanced"] | None = None,
        sampler: Iterable[int] | None = None,
        seed: int = 0,
        workers: int | None = None,
        drop_last: bool = False,
        fields: FieldNames = ("clip", "label"),
        on_error: Literal["raise", "skip"] = "raise",
        rank: int | None = None,
        world_size: int | None = None,
        repeat_samples: bool | None = None,
        shuffle_buffer: int | None = None,
        columns: Mapping[str, str] | None = None,
        storage_options: Mapping[str, Any] | None = None,
        manifest: ManifestSource | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_size: float | str = DEFAULT_CACHE_SIZE,
        output: Output = "numpy",
        device: object = "cpu",
    ) -> None:
        require("av", "video", "VideoLoader")
        from headrace._loading.video.clips import ClipReader  # It imports PyAV.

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
        self._fields = Fields.checked(fields, VIDEOS)
        steps = list(flatten(transform))
        if any(isinstance(step, Views) for step in steps):
            raise ValueError("VideoLoader takes no Views; make one loader for each view, with the same seed")
        reader = ClipReader(ClipShape.checked(frames, stride, placement, on_short))
        self._resources = ClipResources(reader, build_program(steps))
        self._explanation = explain_steps(steps, Places("native, in the threads that decode"))
        self._open(source, columns, manifest, storage_options, cache_dir, cache_size)

    def explain(self) -> str:
        """Says where each step of the transform runs, and why one is not native."""
        return self._explanation

    @property
    def _depth(self) -> int:
        """A clip takes long and is large, so two for each worker are enough."""
        return max(-(-2 * self._workers // self._batch_size), 2)

    def _decoder(self, epoch: int) -> Decoder:
        return ClipDecoder(self._resources, self._runtime.threads("video", self._workers), self._seed, epoch)

    def _counters(self) -> Mapping[str, int]:
        return self._resources.counters()
