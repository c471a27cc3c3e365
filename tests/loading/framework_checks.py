"""Run by test_outputs.py in a process of its own: `framework_checks.py OUTPUT PHOTOS`."""

import gc
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import numpy as np

from headrace import Loader, TableLoader
from headrace import transforms as T
from headrace._loading.batches import outputs

OUTPUT, PHOTOS = sys.argv[1], Path(sys.argv[2])
os.environ["JAX_PLATFORMS"] = "cpu"  # Or JAX looks for accelerators, and may ask a cloud's metadata host.
FRAMEWORK = import_module(OUTPUT)
ARRAY = FRAMEWORK.Array if OUTPUT == "jax" else FRAMEWORK.Tensor
CROP = T.RandomResizedCrop((15, 17))  # Odd sizes, so that only a batch's start is aligned.
RECIPES = [[CROP], [CROP, T.ToTensor()], [CROP, T.Grayscale()], [CROP, T.Grayscale(), T.ToTensor()]]


def load(recipe, output=OUTPUT, **options):
    options = {"batch_size": 7, "shuffle": True, "fields": ("image", "label", "key")} | options
    return Loader(PHOTOS, recipe, output=output, on_error="skip", **options)


def address(array):
    return array.unsafe_buffer_pointer() if OUTPUT == "jax" else np.from_dlpack(array).ctypes.data


def held_batches_equal_numpys_after_the_loader_has_gone(recipe, **options):
    with load(recipe, **options) as loader:
        held = list(loader)
        for _ in range(3):
            list(loader)
    del loader
    gc.collect()
    for batch, expected in zip(held, load(recipe, "numpy", **options), strict=True):
        assert all(isinstance(array, ARRAY) for array in batch[:2])
        np.testing.assert_array_equal(np.asarray(batch[0]), expected[0], strict=True)
        labels = expected[1].astype(np.int32 if OUTPUT == "jax" else np.int64)
        np.testing.assert_array_equal(np.asarray(batch[1]), labels, strict=True)
        assert batch[2] == expected[2]


def images_are_not_copied(recipe):
    given, share = [], outputs.share

    def watch(*arguments):
        given.append(arguments[-1])
        return share(*arguments)

    with mock.patch.object(outputs, "share", watch):
        batches = list(load(recipe, fields=("image",)))
    assert [address(images) for (images,) in batches] == [array.ctypes.data for array in given]
    assert not any(array.flags.owndata for array in given)


def bfloat16_is_the_frameworks_own_without_a_copy():
    recipe = [CROP, T.ToTensor(), T.ToDtype("bfloat16")]
    for array, _, _ in load(recipe, "numpy", drop_last=True):
        [images] = outputs.converted((array,), outputs.converter(OUTPUT))
        assert images.dtype == FRAMEWORK.bfloat16 if OUTPUT != "jax" else images.dtype.name == "bfloat16"
        array[0] = 7  # Shows only in shared memory.
        values = np.asarray(images.float() if OUTPUT == "torch" else images)
        np.testing.assert_array_equal(values.astype(np.float32), array.astype(np.float32))


def released_buffers_are_used_again():
    def resident_pages():
        return int(Path("/proc/self/statm").read_text().split()[1])

    loader = load([T.Resize((256, 256)), T.ToTensor()])
    sizes = []
    gc.disable()  # Release must not wait for a collection.
    for _ in range(12):
        for _ in loader:
            pass
        sizes.append(resident_pages() * os.sysconf("SC_PAGE_SIZE"))
    gc.enable()
    assert sizes[-1] - sizes[1] < 60e6, sizes  # Ten epochs are 190 MB.


def jax_keeps_a_tables_values_or_refuses():
    def column(*cells):
        (PHOTOS / "t.csv").write_text("k,v\n" + "".join(f"a,{cell}\n" for cell in cells))
        return np.asarray(next(iter(TableLoader(PHOTOS / "t.csv", output="jax")))["v"])

    np.testing.assert_array_equal(column(-(2**31), 2**31 - 1), [-(2**31), 2**31 - 1])
    np.testing.assert_array_equal(column(0.1, "", 2**40, "inf"), np.float32([0.1, np.nan, 2**40, np.inf]))
    for cells in [(2**31,), (2**24 + 1, ""), (1700000000.5,), (1e300,), (1e-60,)]:
        with np.testing.assert_raises_regex(ValueError, "column 'v' has .*jax_enable_x64"):
            column(*cells)
    FRAMEWORK.config.update("jax_enable_x64", True)
    assert column(2**53 + 1).tolist() == [2**53 + 1]
    FRAMEWORK.config.update("jax_enable_x64", False)


(PHOTOS / "a" / "empty.jpg").touch()  # One batch is short from skipping, and the last from the count.
for each in RECIPES:
    held_batches_equal_numpys_after_the_loader_has_gone(each)
    images_are_not_copied(each)
held_batches_equal_numpys_after_the_loader_has_gone([T.CenterCrop(1)], batch_size=1)
held_batches_equal_numpys_after_the_loader_has_gone([CROP, T.ToDtype("float16"), T.ChannelsLast()])
if find_spec("ml_dtypes"):
    bfloat16_is_the_frameworks_own_without_a_copy()
released_buffers_are_used_again()
if OUTPUT == "jax":
    jax_keeps_a_tables_values_or_refuses()
BATCHES = iter(load(RECIPES[1]))
HELD_AT_EXIT = next(BATCHES)
RESULT_AT_EXIT = next(BATCHES)[0] * 2
print("checked")
