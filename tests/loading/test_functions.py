"""A Python function as a step of the loader's transform."""

import functools
import gc
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image

from headrace import Loader
from headrace import transforms as T


def thumbnail(image):
    return np.asarray(Image.fromarray(image).resize((12, 10)))


def images_of(loader):
    return np.concatenate([images for images, _ in loader])


def test_a_function_gets_each_image_at_its_own_size(photos, pillow):
    for images, keys in Loader(photos, thumbnail, batch_size=5, fields=("image", "key")):
        np.testing.assert_array_equal(images, [thumbnail(pillow((photos / k).read_bytes())) for k in keys])


def test_steps_before_a_function_draw_as_they_do_without_it(photos):
    crop = T.RandomResizedCrop(16)
    expected = 255 - images_of(Loader(photos, crop, shuffle=True))
    with_function = Loader(photos, [crop, lambda image: 255 - image, T.ToTensor()], shuffle=True)
    np.testing.assert_allclose(images_of(with_function), expected.transpose(0, 3, 1, 2) / 255, atol=1e-6)


def test_steps_after_a_function_depend_on_seed_epoch_and_sample_alone(folder, jpeg):
    root = folder({f"{i:02}.jpg": jpeg(200, 200) for i in range(12)})
    steps = [lambda image: image, T.RandomResizedCrop(8)]
    one, other = Loader(root, steps, workers=1), Loader(root, steps, workers=4, batch_size=5)
    epochs = [images_of(one), images_of(one)]
    np.testing.assert_array_equal([images_of(other), images_of(other)], epochs)
    epochs.append(images_of(Loader(root, steps, seed=1)))
    assert len({image.tobytes() for epoch in epochs for image in epoch}) == 36


def test_a_bad_file_is_skipped_but_the_functions_own_error_is_not(photos):
    (photos / "a/03.jpg").write_bytes(b"")
    for batch_size in (1, 5):
        assert len(images_of(Loader(photos, thumbnail, batch_size=batch_size, on_error="skip"))) == 23
    with pytest.raises(ZeroDivisionError) as caught:
        list(Loader(photos, lambda _: 1 / 0, on_error="skip"))
    assert caught.value.__notes__ == ["while transforming a/00.jpg"]


def test_results_that_differ_in_shape_are_named(photos):
    with pytest.raises(
        ValueError, match=r"a/00\.jpg is uint8 \(200, 90\) and a/03\.jpg is uint8 \(185, 111\)"
    ):
        list(Loader(photos, lambda image: image[..., 0]))


@pytest.mark.parametrize("ending", ["close", "collection"])
def test_python_threads_end_with_the_loader(tar, jpeg, ending):
    before = set(threading.enumerate())
    shard = tar({f"{i}.jpg": jpeg(20, 20) for i in range(30)}, mode="w:gz")
    loader = Loader(shard, thumbnail, batch_size=2, workers=2)
    batches = iter(loader)
    next(batches)
    started = set(threading.enumerate()) - before
    assert {"headrace-function_0", "headrace-stream_0"} <= {thread.name for thread in started}
    if ending == "close":
        loader.close()
        with pytest.raises(ValueError, match="closed"):
            next(batches)
    else:
        del loader, batches
        gc.collect()
        for thread in started:
            thread.join(30)
    assert not any(thread.is_alive() for thread in started)


def test_a_fork_and_an_exit_in_mid_epoch(tar, jpeg):
    script = """if True:
        import os, sys
        from headrace import Loader
        loader = Loader(sys.argv[1], lambda image: image, batch_size=2, shuffle=True, shuffle_buffer=4)
        batches = iter(loader)
        next(batches)
        if not os.fork():
            try:
                next(batches)
            except ValueError:
                sys.exit(len(list(loader)))
        print(os.waitstatus_to_exitcode(os.wait()[1]), len(list(batches)))
        kept = iter(loader)
        next(kept)
    """
    shard = tar({f"{i}.jpg": jpeg(20, 20) for i in range(40)}, mode="w:gz")
    command = [sys.executable, "-W", "ignore", "-c", script, shard]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (0, "20 19\n", "")


def test_a_parameter_named_rng_gets_a_generator_keyed_by_the_draw(photos):
    def noise(image, rng):
        return rng.random(1)

    def more(image, *, rng=None):
        return np.append(image, rng.random())

    one = Loader(photos, [noise, more], workers=1)
    other = Loader(photos, [noise, more], workers=3, batch_size=5)
    epochs = [images_of(one), images_of(one)]
    np.testing.assert_array_equal([images_of(other), images_of(other)], epochs)
    epochs.append(images_of(Loader(photos, [noise, more], seed=1)))
    assert len(np.unique(epochs)) == 3 * 24 * 2

    own = functools.partial(noise, rng=np.random.default_rng(5))
    np.testing.assert_array_equal(T.Compose([own])(epochs[0]), np.random.default_rng(5).random(1))


def test_a_function_may_reuse_its_result_and_batches_stay_valid(photos):
    own = threading.local()

    def corner(image):
        own.result = getattr(own, "result", np.empty((4, 4, 3), np.uint8))
        own.result[:] = image[:4, :4]
        return own.result

    expected = images_of(Loader(photos, lambda image: image[:4, :4].copy(), batch_size=24))
    np.testing.assert_array_equal(images_of(Loader(photos, corner, batch_size=2)), expected)


@pytest.mark.parametrize(
    "last",
    [
        [],
        [T.ToTensor()],
        [T.ToTensor(), T.ChannelsLast()],
        [T.ToTensor(), T.ToDtype("float16")],
        [T.Grayscale()],
    ],
)
def test_steps_after_a_function_write_the_batch_that_they_do_without_it(photos, last):
    steps = [T.CenterCrop((7, 13)), *last]
    through_python = Loader(photos, [lambda image: image, *steps], batch_size=12)
    for (images, _), (expected, _) in zip(through_python, Loader(photos, steps, batch_size=12), strict=True):
        np.testing.assert_array_equal(images, expected, strict=True)
        assert images[0].ravel("K").tobytes() == expected[0].ravel("K").tobytes()


def test_lists_that_could_be_views_are_refused(photos):
    crop, floats = [T.RandomResizedCrop(8)], [T.ToTensor(), T.ImageNetNormalize()]
    view = T.Compose(crop)
    for nested in ([crop, crop], (crop, floats), [crop, crop, *floats], [view, view], [view, floats]):
        with pytest.raises(ValueError, match=r"T\.Views.*T\.Compose"):
            Loader(photos, nested)
    expected = images_of(Loader(photos, [*crop, *floats]))
    for nested in ([crop, *floats], [[*crop, *floats]], [view, T.Compose(floats)]):
        np.testing.assert_array_equal(images_of(Loader(photos, nested)), expected)
    assert images_of(Loader(photos, T.Compose([view, view]))).shape == (24, 8, 8, 3)


def test_explain_says_what_runs_where(photos):
    def to_floats(image, rng):
        return image.transpose(2, 0, 1).astype(np.float32)

    lines = Loader(photos, [T.CenterCrop(20), thumbnail, to_floats, T.Normalize(0, 2)]).explain().splitlines()
    assert lines[:4] == [
        "CenterCrop  native workers",
        "thumbnail   Python threads: it is a Python function",
        "to_floats   Python threads, seeded through `rng`: it is a Python function",
        "Normalize   native, called from Python threads",
    ]
    assert "`rng`" in lines[4]
