"""The C++ image engine. It trusts its arguments, which the Python side has checked, and no file."""

import enum
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

MAX_PIXELS: int

_Location: TypeAlias = bytes | tuple[bytes, tuple[int, ...] | None]  # See `fetch/locations.py`.

def isa() -> str:
    """The instruction set that a new pool uses. Raises ValueError for a bad HEADRACE_ISA."""

class Filter(enum.Enum):
    nearest = 0
    box = 1
    bilinear = 2
    hamming = 3
    bicubic = 4
    lanczos = 5

class Dtype(enum.Enum):
    uint8 = 0
    float32 = 1
    float16 = 2
    bfloat16 = 3

class Layout(enum.Enum):
    hwc = 0
    chw = 1
    channels_last = 2

class PadMode(enum.Enum):
    constant = 0
    edge = 1
    reflect = 2
    symmetric = 3

class Adjustment(enum.Enum):
    brightness = 0
    contrast = 1
    saturation = 2
    sharpness = 3
    hue = 4
    posterize = 5
    solarize = 6
    autocontrast = 7
    equalize = 8
    lift = 9
    permute = 10

class Move(enum.Enum):
    shear_x = 0
    shear_y = 1
    shift_x = 2
    shift_y = 3
    slide_x = 4
    slide_y = 5
    turn = 6

# Each of these takes the members of its struct in `native/image/recipe.h` or `effects.h`.

_Numbers: TypeAlias = Sequence[float]

class Size:
    def __init__(self, width: int, height: int, /) -> None: ...

class Border:
    def __init__(self, mode: PadMode, fill: Sequence[int], /) -> None: ...

class Sampling:
    def __init__(self, filter: Filter, fill: Sequence[int], /) -> None: ...

class Paint:
    def __init__(self, mean: _Numbers, deviation: _Numbers, /) -> None: ...

class ToFloat:
    @property
    def scale(self) -> list[float]: ...
    @property
    def bias(self) -> list[float]: ...
    def __init__(self, scale: _Numbers, bias: _Numbers, /) -> None: ...

class Operation:
    def __init__(self, kind: Adjustment | Move, probability: float, amounts: _Numbers, /) -> None: ...

class Resize:
    def __init__(self, size: Size, filter: Filter, /) -> None: ...

class ResizeShorterSide:
    def __init__(self, shorter: int | None, max_longer: int | None, filter: Filter, /) -> None: ...

class CenterCrop:
    def __init__(self, size: Size, fill: Sequence[int], mode: PadMode, /) -> None: ...

class RandomResizedCrop:
    def __init__(self, size: Size, scale: _Numbers, ratio: _Numbers, filter: Filter, /) -> None: ...

class RandomHorizontalFlip:
    def __init__(self, probability: float, /) -> None: ...

class RandomVerticalFlip:
    def __init__(self, probability: float, /) -> None: ...

class Pad:
    def __init__(self, left: int, top: int, right: int, bottom: int, border: Border, /) -> None: ...

class RandomCrop:
    def __init__(self, size: Size, pad: Pad, pad_if_needed: bool, /) -> None: ...

class RandomAffine:
    def __init__(
        self,
        degrees: _Numbers,
        translate: _Numbers,
        scale: _Numbers,
        shear_x: _Numbers,
        shear_y: _Numbers,
        centre: _Numbers | None,
        expand: bool,
        sampling: Sampling,
        /,
    ) -> None: ...

class RandomPerspective:
    def __init__(self, distortion: float, probability: float, sampling: Sampling, /) -> None: ...

class ColorJitter:
    def __init__(self, ranges: Sequence[tuple[Adjustment, _Numbers]], /) -> None: ...

class GaussianBlur:
    def __init__(self, kernel: Size, sigma: _Numbers, /) -> None: ...

class RandomErasing:
    def __init__(
        self,
        probability: float,
        scale: _Numbers,
        ratio: _Numbers,
        paint: Paint,
        counts: Sequence[int],
        one_colour: bool,
        /,
    ) -> None: ...

class Policy:
    def __init__(self, options: Sequence[Sequence[Operation]], sampling: Sampling, /) -> None: ...

class ShortestSize:
    def __init__(self, shorter: int, max_longer: int | None, filter: Filter, /) -> None: ...

class ScaleJitter:
    def __init__(self, target: Size, scale: _Numbers, filter: Filter, /) -> None: ...

class ResizeKeepRatio:
    def __init__(
        self,
        target: Size,
        longest: float,
        scale_probability: float,
        scale: _Numbers,
        scale_is_area: bool,
        aspect_probability: float,
        aspect: _Numbers,
        filter: Filter,
        /,
    ) -> None: ...

class AspectBuckets:
    def __init__(self, sizes: Sequence[Size], filter: Filter, random_crop: bool, /) -> None: ...

class ZoomOut:
    def __init__(self, sides: _Numbers, fill: Sequence[int], /) -> None: ...

class Grading:
    def __init__(
        self, base: float, span: float, whole: bool, either_way: bool, limits: _Numbers, /
    ) -> None: ...

class GradedOperation:
    def __init__(
        self,
        kind: Adjustment | Move,
        probability: float,
        magnitude: float,
        deviation: float,
        max_magnitude: float,
        grading: Grading,
        filters: Sequence[Filter],
        fill: Sequence[int],
        /,
    ) -> None: ...

class AugMix:
    def __init__(
        self, operations: Sequence[Policy | GradedOperation], width: int, depth: int | None, alpha: float, /
    ) -> None: ...

class Branch:
    def __init__(self, weight: float, steps: Sequence[object], /) -> None: ...

class Choice:
    def __init__(self, branches: Sequence[Branch], count: int, repeats: bool, /) -> None: ...

class Format:
    @property
    def dtype(self) -> Dtype: ...
    @property
    def layout(self) -> Layout: ...
    @property
    def to_float(self) -> ToFloat: ...
    def __init__(self, dtype: Dtype, layout: Layout, to_float: ToFloat, /) -> None: ...

class Recipe:
    @property
    def channels(self) -> int: ...
    @property
    def is_random(self) -> bool: ...
    @property
    def fixed_size(self) -> tuple[int, int] | None:
        """The width and height in which all images come out, if they do."""

    def up_to_levels(self) -> Recipe:
        """The same without all that is done to floats. It gives uint8 in the same layout."""

    @property
    def erases_floats(self) -> bool: ...
    @property
    def step_count(self) -> int: ...
    @property
    def format(self) -> Format: ...
    def __init__(
        self,
        steps: Sequence[object],
        format: Format,
        float_erasings: Sequence[RandomErasing],
        channels: int,
        /,
    ) -> None: ...

def apply_to_levels(recipe: Recipe, image: NDArray[np.uint8], key: int, /) -> NDArray[Any]:
    """A new image from contiguous HWC. Raises ValueError if a step does not fit it."""

def write_from_levels(
    recipe: Recipe, image: NDArray[np.uint8], key: int, place: NDArray[np.uint8], /
) -> NDArray[Any] | None:
    """The same, as a view of the bytes of `place`. None if it needs another number of them."""

def apply_to_floats(recipe: Recipe, image: NDArray[np.float32], key: int, /) -> NDArray[Any]:
    """The same from contiguous CHW, for a recipe without steps."""

class Plan:
    """The choices that calls of transforms make for one image, which need none of its pixels."""

    def __init__(
        self, recipe: Recipe, call_steps: Sequence[int], keys: Sequence[int], size: Sequence[int], /
    ) -> None:
        """Each call has a key, and so many of the recipe's steps. Raises ValueError if one does not fit."""

    @property
    def size(self) -> tuple[int, int]:
        """The result's width and height."""

    def move_boxes(self, rows: NDArray[np.float32]) -> None:
        """In place."""

    def move_points(self, rows: NDArray[np.float32]) -> None: ...
    def mask_places(self) -> NDArray[np.int64]:
        """For each pixel of a moved mask, its place in the flattened source, or -1 if it lies outside."""

class CallOutputs:
    """Outputs that a batch brings along. Each has a recipe, and the steps of each call that it joins."""

    def __init__(
        self,
        recipes: Sequence[Recipe],
        call_steps: Sequence[Sequence[int]],
        ragged: bool,
        spare_buffers: int,
        steps_key: int,
        /,
    ) -> None:
        """`steps_key` sets the first recipe's images apart from others in a pixel cache."""

class Batch:
    def cancel(self) -> None: ...
    def wait_for(self, milliseconds: int, /) -> bool:
        """Whether it is done by then."""

    def geometry(self, output: int, /) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """Once it is collected: each source's height and width, and the 3x3 matrix from it to that output.

        A matrix takes (x, y, 1), with pixel centres at halves. A slot that failed has zeros.
        """

    def move_boxes(self, output: int, rows: NDArray[np.float32], counts: Sequence[int]) -> None:
        """Once it is collected: moves (n, 4) rows in place. Each slot in turn has `counts` of them."""

    def move_points(self, output: int, rows: NDArray[np.float32], counts: Sequence[int]) -> None:
        """The same for (n, 2) rows."""

class Pool:
    def __init__(
        self,
        outputs: Sequence[Recipe],
        upright: bool,
        workers: int,
        spare_buffers: int,
        index_bytes: int,
        ragged: bool = False,
        shared_steps: int = 0,
    ) -> None:
        """All outputs of a sample are cut from one decode, which is first turned if it is to be `upright`.

        A `ragged` output is a list by slot: each image in its own size and buffer, or None if it failed.
        All outputs start with the same `shared_steps`, and draw the same for them.
        """

    def keep_pixels(self, max_bytes: int, /) -> None:
        """Keeps images as they are before their first random step. Call it before any `submit`."""
    def share_indexes(self, folder: bytes, /) -> None: ...
    def share_index_memory(self, descriptor: int, size: int, /) -> None:
        """Keeps seek indexes in that file in place of memory of its own."""

    def samples_ahead(self) -> int:
        """How many to submit besides those that the workers are at, to hide the storage's latency."""

    def submit(
        self,
        indexes: NDArray[np.intp],
        keys: NDArray[np.uint64],
        locations: Sequence[_Location],
        seed: int,
        epoch: int,
        mask_fill: int | None = None,
    ) -> Batch:
        """A sample's index finds its seek index. Its key, the seed and the epoch decide its randomness.

        With a `mask_fill` the files are masks, which come as int64 and move as the images of those keys do.
        """

    def submit_calls(
        self,
        outputs: CallOutputs,
        indexes: NDArray[np.int64],
        keys: NDArray[np.uint64],
        locations: Sequence[_Location],
        epoch: int,
        /,
    ) -> Batch:
        """For other outputs than the pool's. A row of `keys` has a key for each call of each output."""

    def load_here(
        self, batch: Batch, decode: Callable[[bytes], tuple[NDArray[np.uint8], int] | str], /
    ) -> None:
        """Loads a batch of a pool that has no workers, on this thread. See `serve_fallback` for `decode`."""

    def collect(self, batch: Batch, /) -> tuple[list[tuple[Any, dict[int, str]]], dict[int, str]] | None:
        """Waits for a batch, and gives its outputs and each bad slot's cause, or None if the pool closes.

        An output is its images (None if none loaded) and, only if their sizes differ, each good slot's size.
        """

    def serve_fallback(
        self,
        worker: int,
        decode: Callable[[bytes], tuple[NDArray[np.uint8], int] | str],
        decode_mask: Callable[[bytes], NDArray[np.int32] | str],
        /,
    ) -> None:
        """Decodes what one worker's codecs decline, until the pool closes.

        `decode` gives packed RGB and the EXIF orientation by which to turn it, or why it cannot.
        """

    def counters(self) -> dict[str, int]: ...
    def close(self) -> None: ...

def create_shared_memory(name: str, size: int, /) -> int:
    """The descriptor of an anonymous file of zeros, whose size is sealed. Only this user can open it."""

def file_stamp(descriptor: int, /) -> int:
    """63 bits from a regular file's size, inode, mtime and ctime. Raises OSError for any other file."""

def first_alike(paths: bytes, /) -> bytes:
    """Three int64 for each path, which ends in a zero: the first place of its folder, key and ending."""

def read_files(locations: Sequence[_Location], /) -> tuple[list[bytes], dict[int, str]]:
    """Each content, and the cause for each place where that is b"" because it could not be read.

    A failure of the machine, such as a shortage of memory or descriptors, is raised.
    """

def swap_at_random(held: NDArray[np.intp], items: NDArray[np.intp], key: int, /) -> None:
    """Swaps each item in turn with one that is held. SplitMix64 from the state `key` says which."""

def draw_slots(slots: NDArray[np.uint32], count: int, key: int, /) -> None:
    """Fills `slots` with the choices that `swap_at_random` makes among `count`."""

def swap_rows(
    bands: Sequence[
        tuple[int, int, NDArray[np.uint8], Sequence[NDArray[np.uint8]], Sequence[NDArray[np.uint8]]]
    ],
    objects: Sequence[tuple[NDArray[np.uint8], NDArray[np.uint8] | None, NDArray[np.uint8] | None]],
    slots: NDArray[np.uint32],
    /,
) -> None:
    """Each entry ends with its pool, any rows to put at `slots` in turn, and any room for those that leave.

    A band starts with a cell's bytes and its number of columns. Objects are swapped, so no other thread may
    use those rows of the arrays.
    """

class Texts:
    """Text behind tickets. 0 is the ticket of a null."""

    def __init__(self, allocate: Callable[[int], NDArray[np.uint8]], /) -> None: ...
    def keep(
        self, offsets: NDArray[np.int64], data: NDArray[np.uint8], tickets: NDArray[np.uint64], /
    ) -> None:
        """Copies each row whose ticket is not 0, and fills in that ticket."""

    def keep_words(self, words: tuple[str | None, ...], rows: int, /) -> int:
        """The first word's ticket. Each next one's is 2 more. They last until `rows` are redeemed."""

    def redeem(self, tickets: NDArray[np.uint64], objects: NDArray[np.uint8], /) -> None:
        """Puts their strings into an array of None. They must be from this object, and are used up."""

def blank_nulls(column: NDArray[np.float64], valid: NDArray[np.uint8], first: int, /) -> None:
    """Writes NaN wherever Arrow's bitmap, from bit `first` on, has a null."""

class TarKind(enum.Enum):
    """What a member is, if it is no plain file."""

    FOLDER = ...
    HARD_LINK = ...
    SYMBOLIC_LINK = ...
    SPARSE = ...
    OTHER = ...

class TarDamage(enum.Enum):
    NONE = ...
    BROKEN = ...
    DATA_AFTER_END = ...
    TOO_MANY_ZEROS = ...

_TarMembers: TypeAlias = tuple[list[str], bytes, list[bytes | None], dict[int, tuple[TarKind, str]]]

class TarWalker:
    """Walks one tar, by `feed` or by `read`. Both give the next whole members, or None if there are none.

    Members come as their names, their offsets and sizes as pairs of int64, the content of each file of up to
    `most_kept` bytes, and by place the kind and link target of all that are no plain files.
    """

    def __init__(self, most_kept: int, /) -> None: ...
    def feed(self, chunk: bytes, /) -> _TarMembers | None: ...
    def read(self, descriptor: int, file_size: int, most: int, /) -> _TarMembers | None:
        """Up to `most` members of a plain tar, without the GIL. It skips content that it does not keep."""

    @property
    def has_failed(self) -> bool: ...
    @property
    def damage(self) -> TarDamage:
        """What is wrong with the tar, if its bytes end here."""

def is_damaged_png(file: bytes, /) -> bool:
    """Whether it is a PNG whose pixels fail both their checksums, of which Pillow reads neither."""

def jpeg_index(file: bytes, /) -> bytes | None:
    """The seek points, or None if the decoder declines the file. A damaged scan raises RuntimeError."""

def jpeg_crop(file: bytes, box: Sequence[int], index: bytes | None = None) -> bytes | None:
    """Planar RGB of a Pillow-style box, or None if the decoder declines the file."""

def sound_jpeg(
    location: _Location, upright: bool, known: int, /
) -> tuple[NDArray[np.uint8], int, int, int] | None:
    """The file with its EXIF hidden, its width, its height and its fingerprint.

    None unless it is a baseline JPEG with a whole, undamaged scan that need not be turned to be `upright`.
    The scan is not checked again if the fingerprint is the `known` one.
    """

_Axis: TypeAlias = tuple[int, int, int, int, int, bool]

def geometry(
    recipe: Recipe, width: int, height: int, seed: int, epoch: int, key: int, /
) -> list[tuple[_Axis, _Axis, Filter]] | None:
    """The passes of `native/image/plan.h` that a pool draws for that key, each as x, y and filter.

    None if a step does not fit the image, or the plan has more to it than crops, resizes and flips.
    """
