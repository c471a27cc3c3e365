"""A Dataset of the user's own. The reference is the same code on Pillow, torchvision and PyTorch."""

import copy
import pickle
import random
import subprocess
import sys
from collections import namedtuple
from dataclasses import dataclass

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps

import headrace as hr
from headrace import transforms as T
from headrace._loading.datasets import files

torch = pytest.importorskip("torch")
tv = pytest.importorskip("torchvision.transforms")

from torch.utils import data  # noqa: E402
from torchvision import tv_tensors  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

CROP = tv.Compose([tv.CenterCrop(32), tv.ToTensor()])
TV_CROP = v2.Compose([v2.ToImage(), v2.CenterCrop(32)])
RANDOM = tv.Compose([tv.RandomResizedCrop(32), tv.ToTensor()])
Pair = namedtuple("Pair", "image number")


@pytest.fixture(autouse=True)
def _settled_files(monkeypatch):
    """The tests' files are new, and would all be taken for temporary ones."""
    monkeypatch.setattr(files, "_SETTLED_SECONDS", 0)


def open_with_pillow(path):
    return Image.open(path).convert("RGB")


class Photos(data.Dataset):
    """`make` turns an image and the transform into a sample."""

    def __init__(self, root, make, transform=CROP, ours=True):
        self.paths, self.make = sorted(root.glob("*/*"))[:6], make
        self.open = hr.open_image if ours else open_with_pillow
        self.transform = T.convert(transform) if ours else transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.make(self.open(self.paths[index]), self.transform)


@dataclass
class Example:
    image: object
    name: str


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, Example):
        assert_same(vars(ours), vars(theirs))
    elif isinstance(ours, dict):
        assert_same(list(ours.items()), list(theirs.items()))
    elif isinstance(ours, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(ours, torch.Tensor):
        torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-6)
    else:
        assert ours == theirs


def assert_right_under_both_loaders(root, make, transform=CROP, workers=1, **options):
    expected = list(data.DataLoader(Photos(root, make, transform, ours=False), 4, **options))
    dataset = Photos(root, make, transform)
    assert_same(list(data.DataLoader(dataset, 4, **options)), expected)
    assert_same(list(hr.DataLoader(dataset, 4, **options)), expected)
    assert_same(batches := list(hr.DataLoader(dataset, 4, num_workers=workers, **options)), expected)
    return batches


def test_images_may_stand_anywhere_and_stay_native(photos):
    def make(image, transform):
        first = transform(image)
        return {"pair": Pair(first, 1.5), "views": [transform(image), (first, "text")], "size": image.size}

    batch = assert_right_under_both_loaders(photos, make)[0]
    tensors = [batch["pair"].image, batch["views"][0], batch["views"][1][0]]
    assert not any(each.is_shared() for each in tensors)
    assert len({each.data_ptr() for each in tensors}) == 3


@pytest.mark.parametrize(
    "collate",
    [
        list,
        lambda batch: Example(torch.stack([each.image for each in batch]), batch[0].name),
        lambda batch: data.default_collate([each.image for each in batch]),
        lambda batch: torch.stack([each.image for each in batch], dim=1),
        lambda batch: torch.cat([each.image for each in batch]),
        lambda batch: torch.stack([each.image for each in batch]).mul_(2).roll(1, 0),
    ],
    ids=["list", "stack", "default", "other-dim", "cat", "mixing"],
)
@pytest.mark.parametrize("transform", [CROP, TV_CROP], ids=["tensor", "tv-image"])
def test_collate_functions(photos, collate, transform):
    assert_right_under_both_loaders(photos, lambda x, t: Example(t(x), "a"), transform, collate_fn=collate)


def drawn_on(image, transform):
    before = transform(image)
    ImageDraw.Draw(image).rectangle((0, 0, 500, 80), fill="red")
    return before, transform(image)


def changed_in_place(image, transform):
    tensor = alias = transform(image)
    stack = torch.stack([tensor, tensor])
    tensor[:, :5] = 0
    alias.unsqueeze_(0)
    return stack, tensor, tensor.shape[0]


def shrunk(image, transform):
    image.thumbnail((40, 40))
    return transform(image), image.size


def within_with(image, transform):
    with image:
        return transform(image.convert("RGB").copy())


USES = {
    "drawn-on": drawn_on,
    "in-place": changed_in_place,
    "thumbnail": shrunk,
    "with": within_with,
    "crop": lambda x, t: t(x.crop((3, 4, 50, 45))),
    "grey": lambda x, t: t(x.convert("L")),
    "palette": lambda x, t: t(x.convert("P")),
    "array": lambda x, t: np.array(x)[:8, :8],
    "exif": lambda x, t: t(ImageOps.exif_transpose(x)),
    "their-steps": lambda x, t: (CROP(x), TV_CROP(x)),
    "pickled-image": lambda x, t: t(pickle.loads(pickle.dumps(x))),
    "pickled-tensor": lambda x, t: pickle.loads(pickle.dumps(t(x))),
    "deepcopy": lambda x, t: (copy.deepcopy(t(x)), t(copy.deepcopy(x))),
    "arithmetic": lambda x, t: 2 * t(x) + t(x).float().mean(),
    "numpy": lambda x, t: (t(x).numpy(), np.asarray(t(x))),
    "constructors": lambda x, t: (torch.as_tensor(t(x)), torch.as_tensor(t(x), dtype=torch.float64)),
    "rewrapped": lambda x, t: tv_tensors.Image(t(x)),
    "after-theirs": lambda x, t: v2.functional.vertical_flip(t(x)),
    "copied-into": lambda x, t: torch.zeros(3, 32, 32).copy_(t(x)),
    "facts": lambda x, t: (str(t(x).dtype), *t(x).shape, len(t(x)), isinstance(t(x), torch.Tensor), x.mode),
    "stacked": lambda x, t: torch.stack([t(x), t(x.rotate(90)), t(x)]),
    "stacked-notes": lambda x, t: torch.stack([t(x), t(x)]),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("transform", [CROP, TV_CROP], ids=["tensor", "tv-image"])
def test_code_that_uses_the_pixels_is_right(photos, use, transform):
    assert_right_under_both_loaders(photos, USES[use], transform, workers=int(transform is CROP))


def test_sizes_that_depend_on_the_file_are_known_without_decoding(photos):
    def make(image, transform):
        tensor = transform(image)
        return tensor, tuple(tensor.shape)

    padded = tv.Compose([tv.Pad(3), tv.PILToTensor()])
    assert not assert_right_under_both_loaders(photos, make, padded, collate_fn=list)[0][0][0].is_shared()


def test_several_transforms_share_a_decode_and_draw_apart(photos):
    dataset = Photos(photos, lambda x, t: [t(x), t(x), t(x)], RANDOM)
    loader = hr.DataLoader(dataset, 6, num_workers=1)
    [views] = loader
    assert len(torch.cat(views).unique(dim=0)) == 18
    assert loader._decoder.pool.counters()["bytes_read"] == sum(path.stat().st_size for path in dataset.paths)


def test_calls_one_after_another_keep_their_own_draws(photos):
    crop, flip, tensor = T.RandomResizedCrop(32), T.RandomHorizontalFlip(), T.convert(tv.ToTensor())

    def make(image, _):
        base = crop(image)
        return tensor(base), tensor(flip(base)), base

    results = []
    for kind in (hr.DataLoader, data.DataLoader):
        torch.manual_seed(0)
        results.append(next(iter(kind(Photos(photos, make), 6, num_workers=1))))
    assert_same(*results)
    plain, flipped, levels = results[0]
    assert not any(each.is_shared() for each in results[0])
    torch.testing.assert_close(levels.permute(0, 3, 1, 2) / 255, plain)
    was_flipped = [not torch.equal(a, b) for a, b in zip(plain, flipped, strict=True)]
    assert 0 < sum(was_flipped) < 6
    assert torch.equal(plain[was_flipped].flip(-1), flipped[was_flipped])


def test_views_are_native(photos):
    views = T.Compose([T.RandomCrop(40), T.Views([T.CenterCrop(40), T.CenterCrop(20)]), T.ToTensor()])
    [(large, small)] = hr.DataLoader(Photos(photos, lambda x, _: views(x)), 6, num_workers=1)
    assert torch.equal(large[..., 10:30, 10:30], small)
    assert not large.is_shared()


@pytest.mark.parametrize("way", ["seed", "state"])
def test_a_replayed_generator_crops_image_and_mask_alike(photos, way):
    def with_seed(image, transform):
        torch.manual_seed(seed := random.getrandbits(32))
        first = transform(image)
        torch.manual_seed(seed)
        return first, RANDOM(image)

    def with_state(image, transform):
        state = torch.get_rng_state()
        first = transform(image)
        torch.set_rng_state(state)
        return first, RANDOM(image)

    dataset = Photos(photos, with_seed if way == "seed" else with_state, RANDOM)
    for kind in (hr.DataLoader, data.DataLoader):
        [(ours, theirs)] = kind(dataset, 6)
        torch.testing.assert_close(ours, theirs)
    assert "sets PyTorch's generator" in hr.DataLoader(dataset).explain()


class Stream(data.IterableDataset):
    def __init__(self, dataset):
        self.dataset = dataset

    def __iter__(self):
        worker, held = data.get_worker_info(), []
        for index in range(
            worker.id if worker else 0, len(self.dataset), worker.num_workers if worker else 1
        ):
            held.append(self.dataset[index])
            if len(held) > 2:
                yield held.pop(1)
        yield from held


@pytest.mark.parametrize("workers", [0, 2])
def test_an_iterable_data_set_may_hold_samples_back(photos, workers):
    ours, theirs = (Stream(Photos(photos, lambda x, t: t(x), ours=ours)) for ours in (True, False))
    assert_same(
        list(hr.DataLoader(ours, 2, num_workers=workers)),
        list(data.DataLoader(theirs, 2, num_workers=workers)),
    )


@pytest.mark.parametrize("workers", [0, 1])
def test_a_data_set_may_keep_its_samples(photos, workers):
    class Cached(Photos):
        def __getitem__(self, index):
            return self.kept.setdefault(index, super().__getitem__(index))

    dataset = Cached(photos, lambda x, t: t(x), RANDOM)
    dataset.kept = {}
    loader = hr.DataLoader(dataset, 6, num_workers=workers, persistent_workers=bool(workers))
    [first] = loader
    expected = first.clone()
    first.zero_()
    assert torch.equal(next(iter(loader)), expected)


def test_a_temporary_file_may_be_written_over(photos, tmp_path, monkeypatch):
    monkeypatch.undo()

    def through_a_file(path):
        (tmp_path / "scratch").write_bytes(path.read_bytes())
        return hr.open_image(tmp_path / "scratch")

    dataset = Photos(photos, lambda x, t: t(x))
    expected = list(data.DataLoader(dataset, 6))
    dataset.open = through_a_file
    assert_same(list(hr.DataLoader(dataset, 6)), expected)


def test_open_image_takes_bytes_files_and_undecoded_cells(photos, monkeypatch):
    monkeypatch.chdir(photos)
    path = sorted(photos.glob("*/*"))[0]
    content, name = path.read_bytes(), str(path.relative_to(photos))
    with path.open("rb") as file:
        sources = [
            name,
            content,
            memoryview(content),
            file,
            {"bytes": content},
            {"bytes": None, "path": name},
        ]
        assert [hr.open_image(source) for source in sources] == [open_with_pillow(path)] * 6
    with pytest.raises(TypeError, match=r"Image\(decode=False\)"):
        hr.open_image(open_with_pillow(path))


class Numbers(data.Dataset):
    def __len__(self):
        return 12

    def __getitem__(self, index):
        return {"index": index, "noise": torch.rand(2), "text": str(random.random())}


@pytest.mark.parametrize("workers", [0, 2])
def test_a_data_set_without_images_is_as_under_pytorch(workers):
    def run(kind):
        torch.manual_seed(3)
        random.seed(3)
        loader = kind(Numbers(), 5, shuffle=True, num_workers=workers)
        return [(batch, batch["noise"].is_shared(), torch.rand(1)) for _ in range(2) for batch in loader]

    assert_same(run(hr.DataLoader), run(data.DataLoader))


def test_explain_names_the_lines_to_change(photos):
    def explained(make, ours=True):
        return hr.DataLoader(Photos(photos, make, ours=ours), 2, num_workers=2).explain()

    native = explained(lambda x, t: t(x))
    assert native.splitlines()[0] == "Native: images are decoded and transformed on 2 native threads."
    assert native.split()[-4:] == ["CenterCrop", "native", "ToTensor", "native"]
    slow = explained(lambda x, t: t(x) + 0, ours=False)
    assert slow.startswith("Not native")
    assert 'return Image.open(path).convert("RGB")' in slow.partition("hr.open_image")[2]
    assert "t(x) + 0" in slow.partition("T.convert")[2]
    touched = explained(lambda x, t: t(x) * 3)
    assert touched.startswith("Partly native")
    assert "t(x) * 3" in touched.partition("Pixels are used here")[2]
    assert hr.DataLoader(Numbers()).explain().startswith("No image")
    assert "ZeroDivisionError" in explained(lambda x, t: 1 / 0)


def test_only_the_loader_imports_pytorch(photos):
    program = (
        "import sys, headrace as hr; from headrace import transforms as T;"
        "assert T.CenterCrop(9)(hr.open_image(sys.argv[1])).size == (9, 9); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program, sorted(photos.glob("*/*"))[0]], check=True)


def test_replaying_pythons_generator_repeats_timms_draws(photos):
    timms = pytest.importorskip("timm.data").RandomResizedCropAndInterpolation(16)

    def make(image, transform):
        random.seed(image.width)
        return transform(image)

    assert_right_under_both_loaders(photos, make, tv.Compose([timms, tv.ToTensor()]))


def test_a_wrapper_may_replay_the_generator(photos):
    class Paired(Photos):
        def __getitem__(self, index):
            state = torch.get_rng_state()
            first = super().__getitem__(index)
            torch.set_rng_state(state)
            return first, super().__getitem__(index)

    [pair] = hr.DataLoader(Paired(photos, lambda x, t: t(x), RANDOM), 6, generator=torch.Generator())
    assert torch.equal(*pair)


def test_changes_to_an_images_info_are_kept(photos):
    def make(image, _):
        image.info["source"] = "web"
        return image.convert("RGB")

    [batch] = hr.DataLoader(Photos(photos, make), 6, num_workers=1, collate_fn=list)
    assert [image.info["source"] for image in batch] == ["web"] * 6


def test_asking_for_the_memory_behind_pytorchs_back_is_an_error_and_no_crash(photos):
    def make(image, transform):
        return torch.from_dlpack(torch.utils.dlpack.to_dlpack(transform(image)))

    with pytest.raises(RuntimeError, match="data pointer"):
        next(iter(hr.DataLoader(Photos(photos, make), 2, num_workers=1)))


def test_a_hugging_face_stream_is_native(photos):
    datasets = pytest.importorskip("datasets")
    paths, transform = sorted(map(str, photos.glob("*/*")))[:4], T.convert(CROP)
    table = datasets.Dataset.from_dict({"image": paths}).cast_column("image", datasets.Image(decode=False))
    stream = table.to_iterable_dataset().map(
        lambda row: {"x": transform(hr.open_image(row["image"]))}, remove_columns=["image"]
    )
    [batch] = loader = hr.DataLoader(stream, 4)
    assert_same(batch["x"], torch.stack([CROP(open_with_pillow(path)) for path in paths]))
    assert loader.explain().startswith("Native")
