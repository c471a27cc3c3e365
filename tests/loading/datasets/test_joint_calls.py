"""Images with masks, boxes and points. The reference is torchvision v2."""

import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")

from torchvision import tv_tensors  # noqa: E402

FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
VOID = {tv_tensors.Mask: 255, "others": 0}


class Scenes(torch.utils.data.Dataset):
    def __init__(self, paths, transform, open_image, format="XYXY"):
        self.paths, self.transform, self.open_image, self.format = paths, transform, open_image, format

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image = self.open_image(self.paths[index])
        canvas = image.height, image.width
        masks = torch.zeros(2, *canvas, dtype=torch.uint8)
        masks[0, 20:70, 30:80], masks[1, :3, :3] = 7, 1
        corners = torch.tensor([[30.0, 20, 80, 70], [0, 0, 3, 3]])
        boxes = v2.functional.convert_bounding_box_format(corners, "XYXY", self.format)
        target = {
            "boxes": tv_tensors.BoundingBoxes(boxes, format=self.format, canvas_size=canvas),
            "masks": tv_tensors.Mask(masks),
            "labels": torch.tensor([4, 9]),
            "points": tv_tensors.KeyPoints([[40.0, 50.0]], canvas_size=canvas),
            "name": "scene",
        }
        return self.transform(image, target)


def samples(loader_class, dataset, workers=1):
    return next(iter(loader_class(dataset, len(dataset), num_workers=workers, collate_fn=list)))


@pytest.mark.parametrize(
    ("steps", "is_native", "format"),
    [
        ([v2.RandomHorizontalFlip(1), v2.Resize(64), *FLOATS], True, "XYWH"),
        ([v2.Pad(9, fill=VOID), v2.RandomVerticalFlip(1), *FLOATS, v2.ToPureTensor()], True, "CXCYWH"),
        ([v2.CenterCrop(70), *FLOATS, v2.SanitizeBoundingBoxes()], True, "XYXY"),
        (
            [
                v2.ToImage(),
                v2.ToDtype(
                    {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, True
                ),
            ],
            True,
            "XYXY",
        ),
        ([v2.Pad(4, fill=VOID), v2.Pad(5), *FLOATS], False, "XYWH"),
        ([v2.CenterCrop(70), lambda image, target: (image.rotate(180), target), *FLOATS], False, "CXCYWH"),
    ],
    ids=["resize", "pad", "sanitize", "dtypes", "two-fills", "own-step"],
)
def test_a_joint_call_gives_what_v2_gives(photos, steps, is_native, format):
    paths, transform = sorted(photos.glob("a/*"))[:2], v2.Compose(steps)
    theirs = Scenes(paths, transform, lambda path: Image.open(path).convert("RGB"), format)
    ours = Scenes(paths, T.convert(transform), hr.open_image, format)
    batch = samples(hr.DataLoader, ours)
    for (image, target), (wanted_image, wanted) in zip([*batch, ours[0]], [*theirs, theirs[0]], strict=True):
        assert type(image) is type(wanted_image)
        torch.testing.assert_close(image, wanted_image, atol=2.01 / 255, rtol=0)
        assert [type(each) for each in target.values()] == [type(each) for each in wanted.values()]
        assert target.pop("name") == wanted.pop("name")
        torch.testing.assert_close(target, wanted, atol=1e-3, rtol=0)
    assert hr.DataLoader(ours, collate_fn=list).explain().startswith("Native" if is_native else "Partly")


@pytest.mark.parametrize("converted", [True, False])
def test_random_steps_move_image_mask_and_boxes_together(tmp_path, converted):
    picture = Image.new("RGB", (120, 100))
    picture.paste("white", (30, 20, 80, 70))
    picture.save(path := tmp_path / "square.png")
    torch.manual_seed(0)
    kind = v2 if converted else T
    steps = [kind.RandomResizedCrop(48, (0.5, 1)), kind.RandomHorizontalFlip(), kind.ToImage()]
    transform = T.convert(v2.Compose(steps)) if converted else T.Compose(steps)
    batch = samples(hr.DataLoader, Scenes([path] * 12, transform, hr.open_image))
    assert len({tuple(target["boxes"][0].tolist()) for _, target in batch}) == 12
    for image, target in batch:
        is_white, is_masked = image[0] > 127, target["masks"][0] == 7
        assert (is_white != is_masked).float().mean() < 0.08  # A pixel along two of the edges.
        rows, columns = is_white.nonzero().T
        found = torch.stack([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        assert (found - target["boxes"][0]).abs().max() <= 1
        assert target["boxes"].canvas_size == (48, 48)


def test_own_steps_refuse_a_mask_of_another_size(photos):
    image, mask = hr.open_image(next(photos.glob("a/*"))), tv_tensors.Mask(torch.zeros(5, 5))
    with pytest.raises(TypeError, match="differ in size"):
        T.CenterCrop(4)(image, mask)
