"""Masks, boxes and points from every kind of source, and what makes them bad."""

import io
import json
import tarfile

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import transforms as T

MASK = np.arange(6 * 8, dtype=np.uint8).reshape(6, 8)
FLIP = T.RandomHorizontalFlip(1)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    if format == "npy":
        np.save(file, image)
    else:
        (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def palette(values):
    image = Image.fromarray(values)
    image.putpalette(np.random.default_rng(0).permutation(768).astype(np.uint8).tobytes())
    return image


PICTURE = saved(np.zeros((6, 8, 3), np.uint8))


def load(source, *fields, steps=FLIP, **options):
    with hr.Loader(source, steps, fields=("image", *fields), workers=2, **options) as loader:
        [(_, *values)] = loader
    return values


def cells(**columns):
    return {"image": [PICTURE] * len(next(iter(columns.values()))), **columns}


DEEP, SIGNED = MASK.astype(np.uint16) * 1301, MASK.astype(np.int32) * 70001 - 1
STORED = {
    "grey": (saved(MASK), MASK),
    "palette": (saved(palette(MASK)), MASK),
    "4-bit palette": (saved(palette(MASK % 16), bits=4), MASK % 16),
    "transparent palette": (saved(palette(MASK), transparency=3), MASK),
    "1 bit": (saved(MASK % 3 == 0), MASK % 3 == 0),
    "16 bits": (saved(DEEP), DEEP),
    "16-bit TIFF": (saved(DEEP, "TIFF"), DEEP),
    "32-bit TIFF": (saved(SIGNED, "TIFF"), SIGNED),
    "1-bit BMP": (saved(MASK % 3 == 0, "BMP"), MASK % 3 == 0),
    "palette BMP": (saved(palette(MASK), "BMP"), MASK),
    "npy": (saved(np.asfortranarray(SIGNED.astype(np.int64)), "npy"), SIGNED),
    "struct": ({"bytes": saved(DEEP), "path": None}, DEEP),
    "array": (SIGNED, SIGNED),
    "lists": (MASK.tolist(), MASK),
    "PIL image": (palette(MASK), MASK),
}


@pytest.mark.parametrize("kind", STORED)
def test_a_mask_keeps_its_stored_integers(kind):
    cell, values = STORED[kind]
    [masks] = load(cells(mask=[cell, cell]), hr.Mask("mask"))
    assert masks.dtype == np.int64
    np.testing.assert_array_equal(masks, [values[:, ::-1]] * 2)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (saved(np.zeros((6, 8, 3), np.uint8)), "an RGB picture"),
        (saved(MASK[:5]), "is 8x5, but the image is 8x6"),
        (saved(MASK.T.copy()), "exif_orientation=True"),
        (saved(MASK)[:-25], "its mask mask: "),
        (b"nonsense", "is no file of"),
        (saved(MASK / 2, "npy"), "it holds 0.5"),
        (saved(MASK, "npy")[:-1], "its mask mask: "),
        (None, "it is null"),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("python", [False, True])
def test_a_bad_mask_is_a_bad_sample(cell, cause, python):
    table, steps = cells(mask=[cell, saved(MASK), saved(MASK + 1)]), [T.Photometric(np.copy)] * python
    with pytest.raises(hr.SampleError, match=cause):
        load(table, hr.Mask("mask"), steps=steps)
    [masks] = load(table, hr.Mask("mask"), steps=steps, on_error="skip")
    np.testing.assert_array_equal(masks, [MASK, MASK + 1])


def test_damaged_mask_files_never_crash():
    random, files = np.random.default_rng(0), []
    for kind in ["palette", "16 bits", "1 bit", "npy"] * 50:
        file = bytearray(STORED[kind][0])
        file[random.integers(len(file))] = random.integers(256)
        files.append(bytes(file))
    table = cells(mask=[saved(MASK), *files])
    [masks] = load(table, hr.Mask("mask"), on_error="skip", batch_size=201)
    assert 1 <= len(masks) < 201
    np.testing.assert_array_equal(masks[0], MASK[:, ::-1])


@pytest.mark.parametrize("archive", [False, True])
def test_members(tmp_path, archive):
    members = {
        "png": PICTURE,
        "seg.png": saved(palette(MASK)),
        "json": json.dumps({"boxes": [[1, 2, 3, 4]], "labels": [7]}).encode(),
        "npy": saved(np.array([[[1.0, 2.0]], [[0.0, 5.0]]]), "npy"),
    }
    (folder := tmp_path / "data").mkdir()
    with tarfile.open(tmp_path / "data.tar", "w") as tar:
        for name, content in ((f"{key}.{ending}", members[ending]) for key in "ab" for ending in members):
            (folder / name).write_bytes(content)
            tar.add(folder / name, name)
    fields = hr.Mask("seg.png"), hr.Boxes("json"), hr.Points("npy"), "json", "size"
    masks, boxes, points, raw, sizes = load(tmp_path / "data.tar" if archive else folder, *fields)
    np.testing.assert_array_equal(masks, [MASK[:, ::-1]] * 2)
    assert type(boxes) is list
    assert [each.tolist() for each in boxes] == [[[5, 2, 7, 4]]] * 2
    assert points[1].tolist() == [[[6, 2]], [[7, 5]]]
    assert raw[0]["boxes"] == [[1, 2, 3, 4]]
    assert (sizes.tolist(), sizes.dtype) == ([[6, 8]] * 2, np.int64)


@pytest.mark.parametrize("form", ["csv", "scanned", "parquet", "parquet of bytes", "metadata"])
def test_columns_of_files(tmp_path, form):
    pa, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    (folder := tmp_path / "train").mkdir()
    for number in range(3):
        (folder / f"{number}.png").write_bytes(PICTURE)
        (folder / f"m{number}.mask").write_bytes(saved(MASK + number))
    paths = [f"m{number}.mask" for number in range(3)]
    if "parquet" in form:
        images = [PICTURE] * 3 if "bytes" in form else ["0.png", "1.png", "2.png"]
        table = pa.table({"image": images, "mask": paths, "boxes": [[[1.0, 2, 3, 4]], [], None]})
        parquet.write_table(table, source := folder / "table.parquet")
    else:
        first, name = ("file_name", "metadata.csv") if form == "metadata" else ("image", "table.csv")
        rows = [f"{first},mask,boxes", '0.png,m0.mask,"[[1, 2, 3, 4]]"', "1.png,m1.mask,[]", "2.png,m2.mask,"]
        (source := folder / name).write_text("\n".join(rows))
        source = {"metadata": folder, "scanned": hr.scan(source)}.get(form, source)
    masks, boxes, sizes = load(source, hr.Mask("mask"), hr.Boxes("boxes"), "size")
    np.testing.assert_array_equal(masks, [MASK[:, ::-1] + number for number in range(3)])
    assert [each.shape for each in boxes] == [(1, 4), (0, 4), (0, 4)]
    assert boxes[0].tolist() == [[5, 2, 7, 4]]
    assert sizes.tolist() == [[6, 8]] * 3


def test_a_null_among_boxes_of_one_shape_is_empty():
    [boxes] = load(cells(boxes=[[[1.0, 2, 30, 4]], None]), hr.Boxes("boxes"))
    assert [each.tolist() for each in boxes] == [[[0, 2, 7, 4]], []]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("[[5, 5, 2, 2]]", "width, height"), ("[[1, 2, 3]]", r"not \(n, 4\)"), ("{}", "key"), ("[", "be read")],
)
def test_bad_boxes_are_a_bad_sample(cell, cause):
    table = cells(boxes=["[]", cell, "[1, 1, 2, 2]"])
    with pytest.raises(hr.SampleError, match=cause):
        load(table, hr.Boxes("boxes"))
    [boxes] = load(table, hr.Boxes("boxes"), on_error="skip")
    assert [each.tolist() for each in boxes] == [[], [[6, 1, 7, 2]]]


def test_targets_describe_the_upright_image():
    exif = Image.Exif()
    exif[0x0112] = 6
    stored = np.rot90(MASK).copy()
    masks = [saved(MASK), saved(stored, exif=exif)]
    table = {"image": [saved(stored, exif=exif)] * 2, "mask": masks}
    fields = ("image", hr.Mask("mask"), "size")
    with hr.Loader(table, FLIP, fields=fields, exif_orientation=True) as loader:
        [(images, masks, sizes)] = loader
    np.testing.assert_array_equal(masks, [MASK[:, ::-1]] * 2)
    np.testing.assert_array_equal(masks, images[..., 0])
    assert sizes.tolist() == [[6, 8]] * 2


def test_a_column_named_size_or_matrix_wins():
    sizes, matrices = load(cells(size=["large"]), "size", "matrix")
    assert sizes == ["large"]
    assert matrices.tolist() == [[[-1, 0, 8], [0, 1, 0], [0, 0, 1]]]


@pytest.mark.parametrize("field", [hr.Mask("mask"), hr.Boxes("boxes"), "matrix"])
@pytest.mark.parametrize("steps", [[np.fliplr], [T.Photometric(np.copy), FLIP], T.Views([FLIP, np.fliplr])])
def test_targets_refuse_steps_that_they_cannot_follow(field, steps):
    with pytest.raises(ValueError, match=r"cannot follow.*T\.Photometric"):
        load(cells(mask=[MASK], boxes=["[]"]), field, steps=steps)


def test_targets_pass_photometric_steps():
    count = 70  # Python steps take a batch in several parts.
    table = cells(mask=[MASK + n for n in range(count)], boxes=[[[0, 0, 1, n / 20]] for n in range(count)])
    steps = [FLIP, T.Photometric(lambda image, rng: image + 1), T.ColorJitter(0.1), T.ToTensor()]
    masks, boxes = load(table, hr.Mask("mask"), hr.Boxes("boxes"), steps=steps, batch_size=count)
    np.testing.assert_array_equal(masks, [MASK[:, ::-1] + n for n in range(count)])
    np.testing.assert_allclose(boxes, [[[7, 0, 8, n / 20]] for n in range(count)], atol=1e-5)
    with pytest.raises(ValueError, match="Photometric turned"):
        load(table, hr.Mask("mask"), steps=T.Photometric(lambda image: image[1:]))


def test_targets_need_an_image():
    with pytest.raises(ValueError, match='must hold "image"'):
        hr.Loader(cells(mask=[MASK]), fields=(hr.Mask("mask"),))


def test_videos_take_neither_targets_nor_views(tmp_path):
    pytest.importorskip("av")
    with pytest.raises(ValueError, match="follows only images"):
        hr.VideoLoader(tmp_path, frames=2, fields=("clip", hr.Boxes("json")))
    with pytest.raises(ValueError, match="takes no Views"):
        hr.VideoLoader(tmp_path, T.Views([FLIP]), frames=2)
