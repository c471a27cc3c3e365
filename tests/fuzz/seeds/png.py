"""Deflate streams with every kind of block, and the PNGs and zip members that hold such streams."""

import io
import itertools
import random
import struct
import zipfile
import zlib

from PIL import Image, PngImagePlugin

CROP = bytes([99] * 4)
STRATEGIES = [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FIXED, zlib.Z_RLE, zlib.Z_HUFFMAN_ONLY]


def contents():
    choose = random.Random(0)
    yield b""
    yield b"abcabcabc, abcdefghijk abcdefghijk" * 3
    yield bytes(choose.choices(range(40), [1 / (1 + i) for i in range(40)], k=300))
    # Frequencies that halve from symbol to symbol give codes that are too long for one look-up.
    yield b"".join(bytes([symbol]) * 2**symbol for symbol in range(13))
    yield (far := choose.randbytes(20)) + bytes(32_000) + far + bytes(40_000)


def dynamic_block(literals, *, literal_count=257, distances=(0,)):
    """A stream of one zero byte, whose block has codes that no encoder would choose.

    `literals` has the length of each symbol that has a code. Symbol 0 and the end, 256, must be the shortest.
    """

    def number(value, bits):
        return f"{value:0{bits}b}"[::-1]

    bits = "1" + number(2, 2) + number(literal_count - 257, 5) + number(len(distances) - 1, 5) + number(15, 4)
    bits += number(0, 3) * 3 + number(4, 3) * 16  # No runs, and four bits for each length.
    bits += "".join(f"{n:04b}" for n in [*(literals.get(i, 0) for i in range(literal_count)), *distances])
    bits += f"{0:0{literals[0]}b}{1:0{literals[256]}b}"
    return (
        b"\x78\x01"
        + int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little")
        + zlib.adler32(b"\0").to_bytes(4)
    )


def odd_blocks():
    """By what is odd about them. zlib takes only the first two."""
    complete = {0: 1, 256: 1}
    return {
        "no distances": dynamic_block(complete),
        "one distance": dynamic_block(complete, distances=[1]),
        "unused literal codes": dynamic_block({0: 2, 256: 2}),
        "unused distance codes": dynamic_block(complete, distances=[2, 2]),
        "too many literals": dynamic_block(complete, literal_count=287),
        "too many distances": dynamic_block(complete, distances=[0] * 31),
    }


def streams():
    for stream in odd_blocks().values():
        yield stream + b"\x80\1"
    for content, strategy, level in itertools.product(contents(), STRATEGIES, [0, 9]):
        packer, half = zlib.compressobj(level, strategy=strategy), len(content) // 2
        start = packer.compress(content[:half]) + packer.flush(zlib.Z_SYNC_FLUSH)
        stream = start + packer.compress(content[half:]) + packer.flush()
        if len(stream) < 4000 and (level or strategy == zlib.Z_DEFAULT_STRATEGY):
            yield stream + b"\x80\1"  # The right size, and a mended checksum.


def filtered_rows():
    choose = random.Random(0)
    for kind, interlaced in itertools.product(range(15), [0, 1]):
        yield choose.randbytes(300) + bytes([interlaced, 8, 10, kind])


def files():
    choose, exif, text = random.Random(0), Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010F], exif[0x0112] = "a maker", 6
    text.add_itxt("XML:com.adobe.xmp", '<x tiff:Orientation="3"/>')
    for mode, options in itertools.product(["1", "P", "I;16", "RGBA"], [{"exif": exif}, {"pnginfo": text}]):
        image = Image.frombytes("L", (9, 5), choose.randbytes(45)).quantize(7)
        (image if mode == "P" else image.convert("L").convert(mode)).save(
            file := io.BytesIO(), "PNG", **options
        )
        yield file.getvalue() + CROP + b"\1"  # With mended CRCs.


def zip_members():
    methods = [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]
    for content, method in itertools.product(list(contents())[:3], methods):
        with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
            archive.writestr(zipfile.ZipInfo("a"), content, method)
        [member] = archive.infolist()
        # A signed choice counts from its lowest value.
        sizes = 2**15 + member.compress_size, 2**15 + member.file_size
        yield file.getvalue() + struct.pack("<BIHHB", method, member.CRC, *sizes, 2**7)
