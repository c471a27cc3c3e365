"""How fast does the VideoLoader give training clips, beside a PyTorch DataLoader with PyAV?

headrace run benchmarks/video_speed.py
headrace run benchmarks/video_speed.py --loader headrace --codec h264 --gop 30 --videos 64,640    # memory
"""

import random
import shutil
from itertools import chain
from pathlib import Path

import numpy as np

import headrace as hr

WIDTH, HEIGHT, LENGTH, RATE = 340, 256, 300, 30  # As Kinetics is usually stored.
SIDE, BATCH_SIZE = 224, 8
DISTINCT_VIDEOS = 2


def write_video(path: Path, codec: str, gop: int, seed: int) -> None:
    """A pan over a textured scene, with objects that move across it and a camera's noise."""
    import av
    from PIL import Image

    rng = np.random.default_rng(seed)

    def texture(width: int, height: int) -> np.ndarray:
        layers = (rng.integers(0, 256, (height // n, width // n, 3), np.uint8) for n in (32, 8, 2))
        smooth = [Image.fromarray(layer).resize((width, height), Image.BICUBIC) for layer in layers]
        return np.average(smooth, axis=0, weights=(5, 2, 1)).astype(np.float32)

    scene, things = texture(WIDTH + LENGTH, HEIGHT), [texture(64, 96) for _ in range(4)]
    grain = rng.normal(0, 3, (2 * HEIGHT, WIDTH, 1)).astype(np.float32)
    encoder, options = {
        "h264": ("libx264", {"x264-params": f"keyint={gop}"}),
        "hevc": ("libx265", {"x265-params": f"keyint={gop}:log-level=none"}),
    }[codec]
    with av.open(path, "w") as container:
        stream = container.add_stream(encoder, RATE, options=options, width=WIDTH, height=HEIGHT)
        for time in range(LENGTH):
            picture = scene[:, time : time + WIDTH].copy()
            for number, thing in enumerate(things, 1):
                x = int((WIDTH - 64) * (1 + np.sin(time * number / 47 + number)) / 2)
                y = int((HEIGHT - 96) * (1 + np.cos(time / (11 * number))) / 2)
                picture[y : y + 96, x : x + 64] = thing
            picture += grain[rng.integers(HEIGHT) :][:HEIGHT]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture.clip(0, 255).astype(np.uint8))))
        container.mux(stream.encode(None))


class PyAVClips:
    """Seeks to the keyframe before the clip, stops at its end, and converts only the frames that it keeps.

    It decodes on one thread, keeps its reformatter, and transforms a whole clip at once as channels-last
    uint8, which is torchvision's fastest way. It counts on a constant frame rate.
    """

    def __init__(self, paths: list[Path], frames: int, stride: int, transform) -> None:
        self.paths, self.frames, self.stride, self.transform = paths, frames, stride, transform
        self.reformatter = None

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int):
        import torch

        clip = torch.from_numpy(self.read(self.paths[index], random.random()))
        return self.transform(clip.permute(0, 3, 1, 2)), 0

    def read(self, path: Path, placement: float) -> np.ndarray:
        import av

        self.reformatter = self.reformatter or av.video.reformatter.VideoReformatter()
        with av.open(path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            ticks = int(1 / (stream.average_rate * stream.time_base))
            first = int(placement * (stream.frames - 1 - (self.frames - 1) * self.stride))
            due, clip = stream.start_time + first * ticks, []
            for time in range(due, due - 17 * ticks, -4 * ticks):  # In an open GOP a seek can land too late.
                container.seek(max(time, 0), stream=stream)
                decoded = container.decode(stream)
                if (landed := next(decoded)).pts <= due:
                    break
            for frame in chain([landed], decoded):
                if frame.pts >= due:
                    clip.append(self.reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray())
                    due += self.stride * ticks
                    if len(clip) == self.frames:
                        break
        return np.stack(clip)


def with_pytorch(folder: Path, frames: int, stride: int, floats: bool, workers: int):
    import torch
    from torchvision.transforms import v2

    steps = [v2.RandomResizedCrop(SIDE), v2.RandomHorizontalFlip()]
    if floats:
        mean, std = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
        steps += [v2.ToDtype(torch.float32, scale=True), v2.Normalize(mean, std, inplace=True)]
    clips = PyAVClips(sorted(folder.iterdir()), frames, stride, v2.Compose(steps))
    # One endless epoch, so that its workers never run dry.
    order = torch.utils.data.RandomSampler(clips, num_samples=10**9)
    return torch.utils.data.DataLoader(clips, BATCH_SIZE, sampler=order, num_workers=workers)


def with_headrace(folder: Path, frames: int, stride: int, floats: bool, workers: int):
    from headrace import transforms as T

    steps = [T.RandomResizedCrop(SIDE), T.RandomHorizontalFlip()]
    if floats:
        steps += [T.ToTensor(), T.ImageNetNormalize()]
    return hr.VideoLoader(
        folder, steps, frames=frames, stride=stride, batch_size=BATCH_SIZE, shuffle=True, workers=workers
    )


@hr.benchmark
def video_speed(
    state: hr.State,
    codec: str = hr.workload("h264", "hevc", choices=("h264", "hevc")),
    gop: int = hr.workload(
        250, minimum=1, help="Most frames between keyframes. 250 is the encoders' default."
    ),
    videos: int = hr.workload(64, minimum=1),
    frames: int = hr.workload(16, minimum=1),
    stride: int = hr.workload(4, minimum=1),
    floats: bool = hr.workload(False, help="Whether clips are normalised, or stay uint8."),
    workers: int = hr.workload(2, minimum=1),
    loader: str = hr.knob("pytorch", "headrace", choices=("pytorch", "headrace")),
) -> None:
    """Random clips, cropped at random to 224×224 and flipped."""
    import av

    folder = Path(state.prepared[f"{codec}-{gop}-{videos}"])
    batches = {"pytorch": with_pytorch, "headrace": with_headrace}[loader](
        folder, frames, stride, floats, workers
    )
    epoch = -(-videos // BATCH_SIZE)
    state.stream(batches, count=lambda batch: len(batch[0]), item="clip", period=epoch, prefetch=2)

    path = min(folder.iterdir())
    if loader == "pytorch":
        clip = PyAVClips([], frames, stride, None).read(path, 1)
    else:
        clip = next(iter(hr.VideoLoader(path, frames=frames, stride=stride, placement=1)))[0][0]
    with av.open(path) as container:
        whole = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    state.check(
        np.array_equal(clip, whole[-1 - (frames - 1) * stride :: stride]), "not the full decode's frames"
    )


@video_speed.validate
def _fits(frames: int, stride: int) -> None:
    if (frames - 1) * stride >= LENGTH:
        raise ValueError(f"a clip must fit into {LENGTH} frames; lower --frames or --stride")


@video_speed.process
def _pinned(workers: int) -> hr.Process:
    return hr.Process(cores=workers)


@video_speed.prepare
def _write_videos(run: hr.Preparation) -> dict[str, str]:
    folders = {}
    for codec, gop, videos in {(case["codec"], case["gop"], case["videos"]) for case in run.cases}:
        folder = run.scratch / f"{codec}-{gop}-{videos}"
        folder.mkdir()
        for number in range(videos):
            original = run.scratch / f"{codec}-{gop}-{number % DISTINCT_VIDEOS}-original.mp4"
            if not original.exists():
                run.progress(f"encoding {codec}")
                write_video(original, codec, gop, number)
            shutil.copy(original, folder / f"{number:05}.mp4")
        folders[folder.name] = str(folder)
    return folders
