import io
import tarfile
from contextlib import closing
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from headrace._loading import _native
from headrace._loading.pixels.engine import Engine
from headrace._loading.transforms.chain import build_program


def make_picture(width, height, seed=0):
    """Smooth colour, hard saturated edges and noise: short and long codes, and clipping at both ends."""
    random = np.random.default_rng(seed)
    coarse = Image.fromarray(random.integers(0, 256, (height // 24 + 2, width // 24 + 2, 3), dtype=np.uint8))
    pixels = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC), dtype=np.int16)
    for _ in range(6):
        x, y = random.integers(width), random.integers(height)
        patch = pixels[y : y + height // 3 + 1, x : x + width // 3 + 1]
        patch[:] = random.choice([0, 255], 3) + random.integers(-1, 2, patch.shape) * random.choice(
            [0, 8, 200]
        )
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def encode_picture(picture, format="JPEG", **options):
    file = io.BytesIO()
    picture.save(file, format, **options)
    return file.getvalue()


def make_jpeg(width, height, sampling="4:4:4", seed=0, **options):
    if sampling == "grey":
        return encode_picture(make_picture(width, height, seed).convert("L"), **options)
    if sampling != "4:4:0":
        return encode_picture(make_picture(width, height, seed), subsampling=sampling, **options)
    # Pillow cannot write 4:4:0, but 4:2:2 with the sides and factors swapped has the same count of blocks.
    file = bytearray(make_jpeg(height, width, "4:2:2", seed, **options))
    frame = file.index(b"\xff\xc0\x00\x11")
    file[frame + 5 : frame + 9] = height.to_bytes(2) + width.to_bytes(2)
    file[frame + 11] = 0x12
    return bytes(file)


@pytest.fixture(scope="session")
def picture():
    return make_picture


@pytest.fixture(scope="session")
def encode():
    return encode_picture


@pytest.fixture(scope="session")
def jpeg():
    return make_jpeg


@pytest.fixture(scope="session")
def pillow():
    """The reference: a file's pixels as ImageFolder decodes them."""
    return lambda file: np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.fixture(scope="session")
def run_pool():
    """Loads files as one batch on one worker. Each output is a list of steps or a native recipe."""

    def run(files, *outputs, upright=False, indexes=None, keys=None):
        recipes = [build_program(each).recipe if isinstance(each, list) else each for each in outputs or [[]]]
        indexes = np.array(indexes or range(len(files)))
        with closing(Engine(recipes, upright, 1, 1, 2**20, None)) as engine:
            batch = engine.pool.submit(indexes, np.array(keys or indexes, np.uint64), files, 0, 0)
            made, causes = engine.pool.collect(batch)
            return SimpleNamespace(
                images=[images for images, _ in made],
                sizes=[sizes for _, sizes in made],
                geometries=[batch.geometry(output) for output in range(len(made))],
                causes=causes,
                counters=engine.counters(),
            )

    return run


@pytest.fixture(
    params=["scalar", "avx2", "avx512"] if _native.isa() == "avx512" else sorted({"scalar", _native.isa()})
)
def isa(request, monkeypatch):
    monkeypatch.setenv("HEADRACE_ISA", request.param)
    return request.param


@pytest.fixture
def folder(tmp_path_factory):
    """Writes a new folder from a dictionary of relative paths to bytes."""

    def write(files):
        root = tmp_path_factory.mktemp("images")
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
        return root

    return write


@pytest.fixture
def tar(tmp_path_factory):
    """Writes a new tar from a dictionary of member names to bytes."""

    def write(files, format=tarfile.PAX_FORMAT, mode="w"):
        path = tmp_path_factory.mktemp("shards") / "shard.tar"
        with tarfile.open(path, mode, format=format) as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return path

    return write


@cache
def photo_contents():
    samplings = ["4:4:4", "4:2:0", "4:2:2", "grey"]
    files = {
        f"{'abc'[i % 3]}/{i:02}.jpg": make_jpeg(90 + 7 * i, 200 - 5 * i, samplings[i % 4], seed=i)
        for i in range(23)
    }
    return files | {"b/drawing.png": encode_picture(make_picture(70, 50), "PNG")}


@pytest.fixture
def photos(folder):
    """23 JPEGs of several sizes and samplings, and a PNG, in three classes."""
    return folder(photo_contents())


@pytest.fixture(scope="session")
def numbered(tmp_path_factory):
    """Writes a folder of WebDataset shards. A sample's key, label, caption and first pixel are its number."""

    def write(count, *, per_shard=4, compressed=False, bad=()):
        root = tmp_path_factory.mktemp("numbered")
        for first in range(0, count, per_shard):
            path = root / f"shard-{first // per_shard:03}.tar{'.gz' * compressed}"
            with tarfile.open(path, "w:gz" if compressed else "w") as archive:
                for i in range(first, min(first + per_shard, count)):
                    pixels = (np.arange(64).reshape(8, 8) * 3 + i).astype(np.uint8)
                    image = b"" if i in bad else encode_picture(Image.fromarray(pixels), "PNG")
                    for extension, content in {"png": image, "cls": b"%d" % i, "txt": b"%d" % i}.items():
                        member = tarfile.TarInfo(f"{i}.{extension}")
                        member.size = len(content)
                        archive.addfile(member, io.BytesIO(content))
        return root

    return write
