"""`on_error="skip"` leaves out bad data, and nothing else."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from headrace import Loader


@settings(max_examples=80)
@given(
    bad=st.sets(st.integers(0, 22), max_size=18),
    batch_size=st.integers(1, 5),
    shuffle=st.booleans(),
    compressed=st.booleans(),
)
def test_drop_last_gives_full_batches_of_the_good_samples(numbered, bad, batch_size, shuffle, compressed):
    options = {"shuffle": shuffle, "on_error": "skip", "fields": ("image", "label", "txt")}
    shards = numbered(23, bad=bad, compressed=compressed)
    good = [label for _, labels, _ in Loader(shards, **options) for label in labels.tolist()]
    expected = [good[at : at + batch_size] for at in range(0, len(good) - batch_size + 1, batch_size)]
    loader = Loader(shards, batch_size=batch_size, drop_last=True, **options)
    batches = list(loader)
    for images, labels, texts in batches:
        assert images[:, 0, 0, 0].tolist() == labels.tolist() == list(map(int, texts))
    arrange = sorted if shuffle else list
    assert [arrange(labels.tolist()) for _, labels, _ in batches] == list(map(arrange, expected))
    assert loader.stats().samples == len(expected) * batch_size


def test_drop_last_refuses_an_epoch_with_too_few_good_samples(numbered):
    with pytest.raises(ValueError, match="leaves no batch"):
        list(Loader(numbered(5, bad={1, 2}), batch_size=4, drop_last=True, on_error="skip"))


SHORT_OF_DESCRIPTORS = """
import errno, os, resource, sys
from headrace import Loader

loader = Loader(sys.argv[1], fields=sys.argv[2].split(), batch_size=2, on_error="skip", workers=1)
list(loader)
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
batches, held = iter(loader), []
try:
    while True:
        held.append(os.dup(1))
except OSError:
    pass
try:
    next(batches)
except OSError as error:
    print(errno.errorcode[error.errno])
for descriptor in held:
    os.close(descriptor)
print(sum(len(batch[0]) for batch in batches), len(loader.errors))
"""


@pytest.mark.parametrize("fields", ["image", "txt"])
@pytest.mark.parametrize("kind", ["folder", "w", "w:gz"])
def test_running_out_of_descriptors_is_an_error_and_loses_nothing(folder, tar, jpeg, kind, fields):
    files = {f"{i}.{end}": data for i in range(12) for end, data in {"jpg": jpeg(8, 8), "txt": b"a"}.items()}
    source = folder(files) if kind == "folder" else tar(files, mode=kind)
    command = [sys.executable, "-c", SHORT_OF_DESCRIPTORS, source, fields]
    assert subprocess.check_output(command, text=True, timeout=60).split() == ["EMFILE", "12", "0"]


SHORT_OF_MEMORY = """
import resource, sys
from headrace import Loader, transforms as T

small = Loader(sys.argv[1], T.Resize(8), batch_size=1, on_error="skip", workers=1)
loader = Loader(sys.argv[2], T.Resize(8), batch_size=1, on_error="skip", workers=1)
list(small)
with open("/proc/self/statm") as file:
    used = int(file.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 200_000_000,) * 2)
try:
    list(loader)
except MemoryError:
    print("MemoryError", len(loader.errors))
"""


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"progressive": True, "keep_rgb": True}])
def test_running_out_of_memory_is_an_error(folder, encode, jpeg, options):
    image = Image.new("RGB", (9000, 9000))
    small = folder({"a.jpg": jpeg(8, 8, keep_rgb=True)})  # Which starts Pillow.
    large = folder({"a.jpg": encode(image, **options)})
    command = [sys.executable, "-c", SHORT_OF_MEMORY, small, large]
    assert subprocess.check_output(command, text=True, timeout=120).split() == ["MemoryError", "0"]
