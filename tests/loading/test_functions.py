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


def test_pytorch_objects_are_refused_wherever_they_stand(photos):
    torch, v2 = pytest.importorskip("torch"), pytest.importorskip("torchvision.transforms.v2")

    class Invert(v2.RandomInvert):
        pass

    module = torch.nn.Sequential(v2.RandomInvert(1))
    for step in (module, module.forward, module.__call__, functools.partial(module), Invert(1)):
        changed = T.Compose([])
        changed.transforms.append(step)
        for steps in (step, [T.Resize((8, 8)), step], [thumbnail, (T.ToTensor(), [step])], changed):
            with pytest.raises(TypeError, match=r"PyTorch module|steps from headrace\.transforms"):
                Loader(photos, steps)
        with pytest.raises(TypeError):
            changed(np.zeros((4, 4, 3), np.uint8))

    steps = [T.Resize((8, 8)), T.ToTensor()]
    as_advised = Loader(photos, [steps, lambda image: module(torch.from_numpy(image))])
    np.testing.assert_allclose(images_of(as_advised), 1 - images_of(Loader(photos, steps)), atol=1e-6)
