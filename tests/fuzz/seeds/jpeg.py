"""JPEGs to start from: Pillow's, and some with codes and coefficients that no encoder would choose."""

import io
import itertools
import random

import numpy as np
from PIL import Image

FACTORS = {"4:4:4": 0x11, "4:2:2": 0x21, "4:2:0": 0x22, "4:4:0": 0x12, "grey": None}
END_OF_BLOCK, SIXTEEN_ZEROS = 0x00, 0xF0


def photo(width, height, sampling, seed=0, **options):
    generator = np.random.default_rng(seed)
    coarse = Image.fromarray(generator.integers(0, 256, (3, 4, 3), dtype=np.uint8))
    pixels = np.array(coarse.resize((width, height), Image.Resampling.BICUBIC))
    pixels[:6, :9] = generator.integers(0, 256, pixels[:6, :9].shape)
    picture, file = Image.fromarray(pixels), io.BytesIO()
    if sampling == "grey":
        picture.convert("L").save(file, "JPEG", **options)
    else:
        picture.save(file, "JPEG", subsampling=sampling, **options)
    return file.getvalue()


def segment(marker, body):
    return bytes([0xFF, marker]) + (len(body) + 2).to_bytes(2) + body


def canonical(lengths):
    """A table as a file holds it, and each symbol's bits, from each symbol's length."""
    symbols, codes, code, last = sorted(lengths, key=lengths.get), {}, 0, 0
    for symbol in symbols:
        code <<= lengths[symbol] - last
        last = lengths[symbol]
        codes[symbol] = f"{code:0{last}b}"
        code += 1
    return bytes(list(lengths.values()).count(n) for n in range(1, 17)) + bytes(symbols), codes


def stuffed(bits):
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8).replace(b"\xff", b"\xff\0")


def contrived(width, height, sampling, *, lengths, sizes, density, restart=0, seed=0):
    """Random symbols, whose codes have `lengths` and whose magnitudes have `sizes`, in bits."""
    choose = random.Random(seed)
    ac_symbols = [END_OF_BLOCK, SIXTEEN_ZEROS, *(run << 4 | size for run in (0, 1, 9) for size in sizes)]
    dc_table, dc = canonical({size: choose.choice(lengths) for size in (0, *sizes)})
    ac_table, ac = canonical({symbol: choose.choice(lengths) for symbol in ac_symbols})

    def coded(codes, symbol):
        return codes[symbol] + "".join(choose.choices("01", k=symbol & 15))

    def block():
        bits, left = coded(dc, choose.choice(list(dc))), 63
        while left and choose.random() < density:
            symbol = choose.choice([s for s in ac_symbols[1:] if s >> 4 < (left if density < 1 else 1)])
            bits, left = bits + coded(ac, symbol), left - (symbol >> 4) - 1
        return bits + ac[END_OF_BLOCK] * (left > 0)

    factors = [FACTORS[sampling], 0x11, 0x11] if FACTORS[sampling] else [0x11]
    across, down = divmod(factors[0], 16)
    count = -(-width // (8 * across)) * -(-height // (8 * down))
    mcus = ["".join(block() for _ in range(across * down + len(factors) - 1)) for _ in range(count)]
    step = restart or count
    intervals = [stuffed("".join(mcus[first : first + step])) for first in range(0, count, step)]
    frame = b"".join(bytes([i, factor, 0]) for i, factor in enumerate(factors))
    scan = b"".join(bytes([i, 0]) for i in range(len(factors)))
    return b"".join(
        [
            b"\xff\xd8",
            segment(0xDB, b"\0" + b"\1" * 64),
            segment(0xC0, b"\x08" + height.to_bytes(2) + width.to_bytes(2) + bytes([len(factors)]) + frame),
            segment(0xC4, b"\x00" + dc_table + b"\x10" + ac_table),
            segment(0xDD, restart.to_bytes(2)),
            segment(0xDA, bytes([len(factors)]) + scan + b"\0\x3f\0"),
            *(bytes([0xFF, 0xD0 + (i - 1) % 8]) * (i > 0) + data for i, data in enumerate(intervals)),
            b"\xff\xd9",
        ]
    )


def long_last_code():
    """Every coefficient is there, and has a code that is too long for one look-up."""
    return contrived(16, 16, "grey", lengths=[12], sizes=[1], density=1)


def scans():
    """Files that the decoder accepts, with every sampling."""
    for i, (sampling, restart) in enumerate(itertools.product(FACTORS, [0, 3])):
        if sampling != "4:4:0":  # Pillow cannot write it.
            options = {
                "quality": [95, 30, 75][i % 3],
                "optimize": i % 4 > 0,
                "restart_marker_blocks": restart,
            }
            yield photo(17 + 13 * i, 35 - 3 * i, sampling, i, **options)
        shared = {"restart": restart, "seed": i}
        yield contrived(70 + i, 17, sampling, lengths=[4, 5], sizes=[1, 2], density=0.3, **shared)
        yield contrived(9, 9 + i, sampling, lengths=range(5, 17), sizes=[1, 5, 8], density=0.9, **shared)
    yield photo(24, 16, "4:2:0", qtables=[[3] * 32 + [300] * 32] * 2)
    # Long enough for speculative readers.
    yield photo(120, 72, "4:2:0", quality=95, optimize=True)
    yield photo(64, 64, "4:4:4", quality=98)
    yield contrived(96, 64, "grey", lengths=range(4, 13), sizes=[1, 3, 9], density=0.92)
    yield long_last_code()
    # The most bits that a block can take, and the fewest.
    yield contrived(8, 16, "4:4:0", lengths=[16], sizes=[15], density=1)
    yield contrived(200, 40, "grey", lengths=[2], sizes=[], density=0)


def with_metadata():
    for order, orientation in itertools.product("<>", [1, 6]):
        exif = Image.Exif()
        exif.endian, exif[0x0112], exif[0x010F] = order, orientation, "maker"
        yield photo(8, 8, "grey", optimize=True, exif=exif)
    plain = contrived(8, 8, "4:4:4", lengths=[4], sizes=[1], density=0.5)
    for extra in [
        segment(0xE1, b'http://ns.adobe.com/xap/1.0/\0<x tiff:Orientation="1"/>'),
        segment(0xEE, b"Adobe\0\x64\0\0\0\0\1"),
        b"\xff\xff" + segment(0xFE, b"a comment"),
    ]:
        yield plain[:2] + extra + plain[2:]


def declined():
    yield photo(16, 16, "4:2:0", progressive=True)
    yield photo(16, 16, "4:4:4", keep_rgb=True, optimize=True)


def jpegs():
    choose = random.Random(0)
    for file in itertools.chain(scans(), with_metadata(), declined()):
        yield file + choose.randbytes(4)  # The crop.


def wrong_indexes():
    choose = random.Random(0)
    for i, file in enumerate(scans()):
        edit = choose.randbytes(5) + bytes([i % 6])
        yield file + edit + b"\1" + choose.choice([choose.randbytes(4), b"\xff\xff\0\0"])


def damaged_logs():
    """Each kind of harm to the keys, with each kind to the points."""
    for keys, points in itertools.product(range(6), repeat=2):
        yield b"\xff" * 8 + b"\\." + b"\x01\\." + bytes([40, points, 8 * points, keys])
