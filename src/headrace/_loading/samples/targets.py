"""Fields that follow the image through every geometric step."""

from dataclasses import dataclass

from headrace._arguments import whole_number


@dataclass(frozen=True)
class Target:
    name: str

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip("."):
            raise ValueError(
                f"{type(self).__name__} takes the name of a column or a member's extension, not {self.name!r}"
            )
        object.__setattr__(self, "name", self.name.removeprefix("."))


@dataclass(frozen=True)
class Mask(Target):
    """A field of one integer for each pixel. It comes as int64 (N, H, W), sampled by nearest neighbour.

    Args:
        name: A member such as "seg.png", or a column of paths, bytes, Hugging Face images or arrays.
            A table inside an archive cannot name masks by path.
        fill: The value where padding or a warp shows something outside the image.

    A mask keeps its stored integers: a palette's indices, grey of 1 to 16 bits, or 32 bits from TIFF or
    `.npy`. It is sampled as torchvision v2 samples a `tv_tensors.Mask`, and skips colour steps, erasing and
    AugMix. A mask with several channels, or of another size than its image, is a bad sample.
    """

    fill: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "fill", whole_number("fill", self.fill, -(2**31), 2**31 - 1))


@dataclass(frozen=True)
class Boxes(Target):
    """A field of boxes in pixels: x1, y1, x2, y2. It comes as a list with a float32 (n, 4) for each sample.

    Boxes are clipped to the image and never dropped, so that they stay in line with their labels. A box
    can therefore end with no area. After a warp it encloses its four corners. A NaN, or corners in the wrong
    order, make a bad sample.

    Args:
        name: A member such as "json" or "npy", or a column of lists, arrays or JSON text. JSON holds a list,
            or an object with the key "boxes". A null or empty cell holds no boxes.
    """


@dataclass(frozen=True)
class Points(Target):
    """A field of points in pixels: x, y. It comes as a list with a float32 (..., 2) for each sample.

    Points outside the image are kept. A flip gives `width - 1 - x`, as for torchvision's `KeyPoints`, and
    does not swap left and right points.

    Args:
        name: As for `Boxes`, with the key "points".
    """
