"""A decoder that runs out of memory or descriptors raises that, and never blames a good file."""

import json
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

# Forks for each amount of spare memory, since a limit and what a library makes of it would last.
SWEEP = """if True:
    import collections, hashlib, json, os, resource, sys
    from pathlib import Path
    {setup}

    def outcome(spare):
        reading, writing = os.pipe()
        if not os.fork():
            if spare is not None:
                size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
                resource.setrlimit(resource.RLIMIT_AS, (size + spare,) * 2)
            try:
                result = load()
                said = result if isinstance(result, str) else hashlib.sha256(result).hexdigest()
            except Exception as error:
                # Python 3.11 raises SystemError where it has no memory for a call's frame.
                said = "shortage" if is_shortage(error) or type(error) is SystemError else repr(error)
            os.write(writing, said.encode())
            os._exit(0)
        os.close(writing)
        os.wait()
        return os.read(reading, 1000).decode() or "shortage"  # Some libraries end the process instead.

    print(json.dumps([outcome(None), sorted({{outcome(megabytes << 20) for megabytes in {spare}}})]))
"""
IMAGE = """from PIL import Image, ImageFile
    from headrace._loading.pixels.fallback import decode
    from headrace._loading.errors import is_shortage
    ImageFile.LOAD_TRUNCATED_IMAGES = sys.argv[2] == "lenient"
    file = Path(sys.argv[1]).read_bytes()
    load = lambda: found if isinstance(found := decode(file, False), str) else found[0]
"""
VIDEO = """import av.subtitles.stream  # Which PyAV would import on opening a file.
    from headrace._loading.errors import is_shortage
    from headrace._loading.video.clips import ClipReader
    from headrace._loading.video.placement import ClipShape
    reader, file = ClipReader(ClipShape(1, 1, 1.0, "error")), Path(sys.argv[1]).read_bytes()
    load = lambda: list(reader.read(file, 0, lambda: False, collections.Counter()))[-1][1]
"""


def assert_right_or_short(setup, *arguments):
    script = SWEEP.format(setup=setup, spare=[*range(0, 48, 3), 400])
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], timeout=300)
    unlimited, limited = json.loads(printed)
    assert set(limited) == {unlimited, "shortage"}
    assert len(bytes.fromhex(unlimited)) == 32


@pytest.mark.parametrize(
    ("name", "options", "manner"),
    [
        ("a.jpg", {"progressive": True, "subsampling": 0}, "strict"),
        ("a.jpg", {"progressive": True, "subsampling": 0}, "lenient"),
        ("a.png", {}, "strict"),
        ("a.webp", {"lossless": True, "method": 0}, "strict"),
        ("a.avif", {"speed": 10}, "strict"),
        ("a.tif", {"compression": "tiff_lzw", "strip_size": 1 << 30}, "strict"),
    ],
)
def test_an_image_decodes_or_the_shortage_is_raised(tmp_path, name, options, manner):
    grey = Image.linear_gradient("L").resize((1500, 1500))
    Image.merge("RGB", [grey, grey.rotate(90), grey]).save(tmp_path / name, **options)
    assert_right_or_short(IMAGE, tmp_path / name, manner)


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")])
def test_a_video_decodes_or_the_shortage_is_raised(tmp_path, name, codec):
    av = pytest.importorskip("av")
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, width=1280, height=720)
        for level in range(0, 200, 40):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((720, 1280, 3), level, np.uint8))))
        container.mux(stream.encode())
    assert_right_or_short(VIDEO, tmp_path / name)


def test_without_descriptors_for_its_plug_ins_pillow_blames_no_file(tmp_path):
    script = """if True:
        import resource, sys
        from pathlib import Path
        from PIL import Image, ImageFile
        from headrace._loading.pixels.fallback import decode
        files = [Path(name).read_bytes() for name in sys.argv[1:]]
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        for file in files:
            try:
                print(decode(file, False))
            except OSError as error:
                print(error.strerror)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        print(*(decode(file, False)[0].shape for file in files))
    """
    paths = [tmp_path / name for name in ("a.webp", "a.avif", "a.tif")]
    for path in paths:
        Image.new("RGB", (5, 4)).save(path)
    printed = subprocess.check_output([sys.executable, "-c", script, *paths], text=True).splitlines()
    assert printed == ["Too many open files"] * 3 + ["(4, 5, 3) (4, 5, 3) (4, 5, 3)"]
