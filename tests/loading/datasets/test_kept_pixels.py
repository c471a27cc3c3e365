"""`hr.DataLoader(pixel_cache=...)` against the same loader without it."""

import pytest

import headrace as hr

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
transforms = torchvision.transforms


@pytest.mark.parametrize("workers", [0, 1])
def test_one_file_under_two_transforms_is_kept_for_each(photos, workers):
    def folder(*steps):
        return torchvision.datasets.ImageFolder(photos, transforms.Compose([*steps, transforms.ToTensor()]))

    dataset = folder(transforms.Resize(30), transforms.RandomCrop(24)) + folder(transforms.Resize((24, 24)))

    def epochs(**options):
        generator = torch.Generator().manual_seed(0)
        loader = hr.DataLoader(dataset, 4, shuffle=True, num_workers=workers, generator=generator, **options)
        return [batch for _ in range(2) for batch in loader], loader._decoder.pool.counters()

    (ours, counters), (expected, _) = epochs(pixel_cache="1GB"), epochs()
    torch.testing.assert_close(ours, expected, rtol=0, atol=0)
    assert counters["pixel_cache_hits"] == len(dataset)
