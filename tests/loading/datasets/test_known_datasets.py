"""One changed line: PyTorch's DataLoader on the same objects is the reference."""

import gc
import pickle

import pytest

import headrace as hr

torch = pytest.importorskip("torch")
datasets = pytest.importorskip("torchvision.datasets")
timm_data = pytest.importorskip("timm.data")

from torch.utils import data  # noqa: E402
from torchvision import transforms as tv  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

TWO_LEVELS = 2.01 / 255
EVALUATION = tv.Compose([tv.Resize(40), tv.CenterCrop(32), tv.ToTensor()])
TRAINING = tv.Compose([tv.RandomResizedCrop(32), tv.RandomHorizontalFlip(), tv.ToTensor()])


def epochs(loader, count=2):
    return [batch for _ in range(count) for batch in loader]


def both(dataset, count=2, **options):
    """Each loader's batches from the same seed."""
    results = []
    for kind in (hr.DataLoader, data.DataLoader):
        torch.manual_seed(5)
        results.append(epochs(kind(dataset, **options), count))
    return results


def assert_alike(ours, theirs):
    assert [type(batch) for batch in ours] == [type(batch) for batch in theirs]
    assert {type(batch[0]) for batch in ours} == {type(batch[0]) for batch in theirs}
    torch.testing.assert_close(ours, theirs, atol=TWO_LEVELS, rtol=0)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 5, "shuffle": True},
        {"batch_size": 5, "shuffle": True, "num_workers": 2, "drop_last": True},
        {
            "batch_size": 5,
            "shuffle": True,
            "num_workers": 2,
            "persistent_workers": True,
            "prefetch_factor": 1,
        },
        {"batch_sampler": [[3, 3, 1], [0], [23, 7]], "num_workers": 1},
        {"batch_size": 4, "sampler": data.WeightedRandomSampler([1, 0, 5] * 8, 10)},
        {"batch_size": None, "num_workers": 2, "timeout": 60},
        {"batch_size": None},
    ],
    ids=lambda options: "-".join(options),
)
def test_the_batches_are_pytorchs(photos, options):
    assert_alike(*both(datasets.ImageFolder(photos, EVALUATION, lambda label: label + 7), **options))


def test_spawned_workers_keep_the_speed(photos):
    dataset = datasets.ImageFolder(photos, EVALUATION)
    ours = epochs(hr.DataLoader(dataset, 8, num_workers=1, multiprocessing_context="spawn"), 1)
    assert_alike(ours, epochs(data.DataLoader(dataset, 8), 1))
    assert not any(images.is_shared() for images, _ in ours)


def test_subsets_and_concatenations_are_native_and_stay_unchanged(photos):
    tensors = v2.Compose([v2.ToImage(), v2.Resize((32, 32)), v2.ToDtype(torch.float32, scale=True)])
    timms = timm_data.ImageDataset(str(photos), transform=EVALUATION)
    parts = [datasets.ImageFolder(photos, EVALUATION), timms, datasets.ImageFolder(photos, tensors)]
    dataset, _ = data.random_split(data.Subset(data.ConcatDataset(parts), range(3, 70)), [0.7, 0.3])
    before = pickle.dumps(dataset)
    for workers in (0, 2):
        ours, theirs = both(dataset, 1, batch_size=6, shuffle=True, num_workers=workers)
        assert_alike(ours, theirs)
        assert not any(images.is_shared() for images, _ in ours)
    loader = hr.DataLoader(dataset, 6)
    assert loader.explain().startswith("Native")
    assert loader.dataset is dataset
    assert pickle.dumps(dataset) == before


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("seeded_by", ["manual_seed", "generator"])
def test_a_seed_decides_the_augmentation(photos, workers, seeded_by):
    dataset = data.Subset(datasets.ImageFolder(photos, TRAINING), [0] * 8)

    def run(seed):
        torch.seed()
        generator = torch.Generator().manual_seed(seed) if seeded_by == "generator" else None
        if generator is None:
            torch.manual_seed(seed)
        loader = hr.DataLoader(dataset, 4, num_workers=workers, generator=generator)
        return torch.cat([images for images, _ in epochs(loader)])

    first = run(1)
    assert torch.equal(first, run(1))
    assert len(torch.cat([first, run(2)]).unique(dim=0)) == 32


def test_a_transform_that_is_changed_between_epochs_takes_effect(photos):
    dataset = datasets.ImageFolder(photos, tv.Compose([tv.CenterCrop(16), tv.ToTensor()]))
    loader = hr.DataLoader(dataset, 24)
    assert next(iter(loader))[0].shape[-1] == 16
    dataset.transform.transforms[0].size = (20, 20)
    assert next(iter(loader))[0].shape[-1] == 20


def set_small_crop(_):
    data.get_worker_info().dataset.transform = tv.Compose([tv.CenterCrop(8), tv.ToTensor()])


def test_worker_init_fn_gets_the_users_data_set(photos):
    loader = hr.DataLoader(datasets.ImageFolder(photos), 24, num_workers=1, worker_init_fn=set_small_crop)
    images, _ = next(iter(loader))
    assert images.shape == (24, 3, 8, 8)
    assert not images.is_shared()


class Inverted(datasets.ImageFolder):
    def __getitem__(self, index):
        image, label = super().__getitem__(index)
        return 1 - image, label


def test_loading_that_is_overridden_is_the_users_own(photos):
    def grey(path):
        return datasets.folder.pil_loader(path).convert("L")

    for dataset in (Inverted(photos, EVALUATION), datasets.ImageFolder(photos, EVALUATION, loader=grey)):
        torch.testing.assert_close(*both(dataset, 1, batch_size=8), atol=0, rtol=0)
        assert hr.DataLoader(dataset).explain().startswith("Not native")


class TwoViews:
    def __call__(self, image):
        return [EVALUATION(image), EVALUATION(image.rotate(90))]


@pytest.mark.parametrize(
    "transform",
    [
        TwoViews(),
        tv.Compose([tv.Resize(40), tv.FiveCrop(16), lambda crops: torch.stack([*map(tv.ToTensor(), crops)])]),
        tv.Compose([tv.Resize(40), lambda image: image.rotate(90), tv.CenterCrop(32), tv.ToTensor()]),
        tv.Compose([EVALUATION, tv.Lambda(lambda tensor: tensor.flip(0)), tv.Normalize(0.5, 2)]),
    ],
    ids=["own", "five", "on-pil", "on-tensor"],
)
def test_steps_without_an_equivalent_run_as_they_are(photos, transform):
    assert_alike(*both(datasets.ImageFolder(photos, transform), 1, batch_size=7, num_workers=1))


def test_images_of_unequal_size_fail_as_under_pytorch(photos):
    with pytest.raises(RuntimeError, match="stack expects each tensor to be equal size"):
        next(iter(hr.DataLoader(datasets.ImageFolder(photos, tv.ToTensor()), 4)))


@pytest.mark.parametrize("workers", [0, 1])
def test_untransformed_images_come_as_pil_images(photos, workers):
    ours, theirs = both(datasets.ImageFolder(photos), 1, batch_size=9, num_workers=workers, collate_fn=list)
    assert ours == theirs


def test_a_loader_pickles_after_use(photos):
    loader = hr.DataLoader(datasets.ImageFolder(photos, EVALUATION), 8, num_workers=1, threads=3)
    first = epochs(loader, 1)
    torch.testing.assert_close(epochs(pickle.loads(pickle.dumps(loader)), 1), first, atol=0, rtol=0)


def test_the_loader_takes_a_type_argument(photos):
    class Mine(hr.DataLoader[tuple]):
        pass

    assert len(list(Mine(datasets.ImageFolder(photos, EVALUATION), 8))) == 3


def test_a_data_set_is_not_cleaned_up_after_an_epoch(photos):
    deleted = []

    class Temporary(datasets.ImageFolder):
        def __del__(self):
            deleted.append(self.root)

    loader = hr.DataLoader(Temporary(photos, EVALUATION), 24)
    epochs(loader)
    gc.collect()
    assert not deleted


def test_explain_looks_at_what_the_loader_would_load(photos):
    def explained(dataset, **options):
        return hr.DataLoader(dataset, **options).explain()

    whole, native = datasets.ImageFolder(photos, tv.ToTensor()), datasets.ImageFolder(photos, EVALUATION)
    assert explained(whole, batch_size=1).startswith("Native")
    assert explained(datasets.ImageFolder(photos), collate_fn=list).startswith("Native")
    assert explained({"a": 1}, sampler=["a"]).startswith("No image")
    assert explained([]).endswith("there are none")
    assert "CenterCrop" in explained(whole, num_workers=1, worker_init_fn=set_small_crop)
    mixed = explained(native + Inverted(photos, EVALUATION))
    assert mixed.startswith("Partly native")
    assert "loader=hr.open_image" in mixed


def test_explain_names_the_line_within_a_class_of_several_views(photos):
    text = hr.DataLoader(datasets.ImageFolder(photos, TwoViews())).explain()
    assert "return [EVALUATION(image)" in text.partition("T.convert")[2]
