"""JPEGs with several scans or rare samplings: cjpeg's, and some with codes that it would not choose."""

import io
import itertools
import random
import subprocess
import tempfile

from PIL import Image

from seeds.jpeg import canonical, contrived, photo, segment, stuffed

SEPARATE = "0: 0 63 0 0; 1: 0 63 0 0; 2: 0 63 0 0;"
CHROMA_TOGETHER = "1 2: 0 63 0 0; 0: 0 63 0 0;"
DEEP = """0: 0 0 0 2; 1 2: 0 0 0 0; 0: 0 0 2 1; 0: 0 0 1 0; 0: 1 9 0 3; 0: 10 63 0 3;
    0: 1 63 3 2; 0: 1 20 2 1; 0: 1 20 1 0; 1: 1 63 0 0; 2: 1 63 0 1; 2: 1 63 1 0;"""


def cjpeg(width, height, options, script=None):
    Image.open(io.BytesIO(photo(width, height, "4:4:4", width, quality=100))).save(
        pixels := io.BytesIO(), "PPM"
    )
    with tempfile.NamedTemporaryFile("w", buffering=1) as scans:
        print(script, file=scans)
        command = ["cjpeg", "-optimize", *options.split(), *(["-scans", scans.name] if script else [])]
        return subprocess.run(command, input=pixels.getvalue(), capture_output=True, check=True).stdout


def long_refinements():
    """Three blocks with 16-bit codes, and as many corrections as can follow a code or the end of a block."""
    choose = random.Random(0)
    table, codes = canonical({0x00: 16, 0x01: 16, 0x10: 12, 0xF0: 9})

    def scan(first, last, bits, coded):
        return segment(0xDA, bytes([1, 1, 0, first, last, bits])) + stuffed(coded)

    def noise(count):
        return "".join(choose.choices("01", k=count))

    def ones(count):
        return "".join(codes[0x01] + noise(1) for _ in range(count))

    first = ones(62) + codes[0x00] + ones(63) + ones(50) + codes[0xF0]
    refinement = ones(1) + noise(62) + codes[0x00] + noise(63) + codes[0xF0] + noise(50)
    return b"".join(
        [
            b"\xff\xd8" + segment(0xDB, b"\0" + b"\3" * 64) + segment(0xC2, b"\x08\0\x08\0\x18\1\1\x11\0"),
            segment(0xC4, b"\x00" + canonical({0: 13})[0] + b"\x10" + table),
            scan(0, 0, 0x00, "0" * 39) + scan(1, 63, 0x01, first) + scan(1, 63, 0x10, refinement),
            b"\xff\xd9",
        ]
    )


def accepted():
    samplings = ["1x1", "2x2", "2x1", "1x2", "4x1", "3x2", "2x2,1x2,1x2"]
    for i, (sampling, script) in enumerate(
        itertools.product(samplings, [None, SEPARATE, DEEP, CHROMA_TOGETHER])
    ):
        options = (
            f"-sample {sampling} -quality {[95, 30, 75][i % 3]} -restart {['0', '0', '1', '0', '3B'][i % 5]}"
        )
        yield cjpeg(3 + 2 * i, 35 - i, options + " -progressive" * (not script), script)
    yield cjpeg(50, 20, "-sample 4x1")
    yield cjpeg(30, 30, "-grayscale -progressive -quality 100")
    # Wide enough for several columns of the index.
    yield cjpeg(400, 9, "-sample 2x2 -progressive -quality 20")
    yield cjpeg(270, 9, "-grayscale -progressive -restart 5B")
    yield long_refinements()
    yield contrived(8, 16, "4:4:0", lengths=[16], sizes=[15], density=1)


def jpegs():
    choose = random.Random(0)
    for file in accepted():
        yield file + choose.randbytes(4)  # The crop.


def wrong_indexes():
    choose = random.Random(0)
    for file in accepted():
        yield file + b"\0" + choose.randbytes(3) + b"\1" + choose.randbytes(4)
