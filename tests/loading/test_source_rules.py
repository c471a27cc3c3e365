"""Which files are samples and which folders are classes, wherever they lie."""

import io
import tarfile
import zipfile

import pytest
from PIL import Image

import headrace as hr


def grey(level, format="PNG"):
    file = io.BytesIO()
    Image.new("L", (4, 4), level).save(file, format)
    return file.getvalue()


@pytest.fixture(params=["folder", "tar", "tar.gz", "zip"])
def pack(request, folder, tar, tmp_path_factory):
    """Writes the files in each form in turn."""

    def write(files):
        if request.param == "folder":
            return folder(files)
        if request.param != "zip":
            return tar(files, tarfile.GNU_FORMAT, "w" if request.param == "tar" else "w:gz")
        path = tmp_path_factory.mktemp("zips") / "data.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path

    return write


def records(members, count=3):
    return {f"{i}.{ending}": content for i in range(count) for ending, content in members.items()}


def levels(source, *fields, **options):
    return [
        int(image[0, 0, 0])
        for batch in hr.Loader(source, fields=("image", *fields), **options)
        for image in batch[0]
    ]


def labels(source, **options):
    return [label for (batch,) in hr.Loader(source, fields=("label",), **options) for label in batch.tolist()]


@pytest.mark.parametrize("others", [{}, {"cls": b"1"}, {"txt": b"a"}])
@pytest.mark.parametrize(("photo", "other"), [("rgb.png", "depth.png"), ("bmp", "png")])
def test_where_two_files_could_be_the_image_the_user_chooses(pack, photo, other, others):
    source = pack(records({other: grey(200), photo: grey(10)} | others))
    for opened in (source, hr.scan(source)):
        with pytest.raises(ValueError, match=r'could be .* columns=\{"image": '):
            hr.Loader(opened)
        assert levels(opened, other) == [10] * 3
        assert [batch[1] for batch in hr.Loader(opened, fields=("image", other))] == [[grey(200)] * 3]
        assert levels(opened, photo) == [200] * 3
    assert levels(source, columns={"image": photo}, on_error="raise") == [10] * 3
    assert sorted(levels(source, columns={"image": "*"})) == [10] * 3 + [200] * 3


def test_a_key_ends_at_the_first_dot(tar):
    source = tar(records({"depth.png": grey(200), "rgb.png": grey(10), "cls": b"1"}))
    assert hr.scan(source).keys == ["0", "1", "2"]
    for opened in (source, hr.scan(source)):
        [(_, keys, _)] = hr.Loader(opened, fields=("image", "key", "depth.png"))
        assert keys == ["0", "1", "2"]


def test_masks_beside_their_photos_are_no_samples_and_the_user_is_told(pack):
    source = pack(records({"png": grey(10), "mask.png": grey(200)}))
    with pytest.warns(UserWarning, match=r'field "mask\.png" gives: 3, such as 0\.mask\.png'):
        assert levels(source) == [10] * 3
    assert levels(source, "mask.png") == [10] * 3


@pytest.mark.parametrize("fields", [(), ("mask.png",)])
def test_a_mask_that_has_lost_its_photo_is_a_bad_sample(pack, fields):
    source = pack(records({"png": grey(10), "mask.png": grey(200), "txt": b""}) | {"9.mask.png": grey(200)})
    with pytest.raises(hr.SampleError, match=r"9\.mask\.png: other samples have such a file beside"):
        levels(source, *fields)
    assert levels(source, *fields, on_error="skip") == [10] * 3


@pytest.mark.parametrize(
    "names",
    [
        ["cat.1.png", "cat.2.png", "dog.1.png", "dog.2.png"],
        ["cat.1.png", "cat.1.txt", "cat.2.png", "cat.2.txt", "cat.csv"],
        ["a.png", "john.doe.png", "john.smith.png"],
        [f"{pet}/St. {name}.png" for pet in ("cat", "dog") for name in ("Bernard", "Tropez")],
        ["a.bmp", "a.png", "b.png", "c.png"],
        ["a.edited.png", "a.edited.txt", "a.png", "a.txt", "b.png", "b.txt"],
    ],
)
def test_dots_that_are_part_of_names_hide_no_picture(pack, names):
    pictures = [name for name in names if name.endswith(("png", "bmp"))]
    source = pack({name: grey(pictures.index(name)) if name in pictures else b"" for name in names})
    assert levels(source) == list(range(len(pictures)))


def test_cls_members_are_the_labels_whatever_their_names(pack):
    assert labels(pack(records({"png": b"", "cls": b"4\r\n"}))) == [4] * 3
    assert labels(pack(records({"input.png": b"", "output.cls": b"5"}))) == [5] * 3
    two = pack(records({"png": b"", "coarse.cls": b"1", "fine.cls": b"17"}))
    with pytest.raises(ValueError, match=r"coarse\.cls or fine\.cls; choose with columns"):
        labels(two)
    assert labels(two, columns={"label": "fine.cls"}) == [17] * 3


def test_a_label_that_is_not_wanted_is_not_judged(pack):
    source = pack(records({"png": b"", "cls": b"3\n7"}))
    for opened in (source, hr.scan(source)):
        assert list(hr.Loader(opened, fields=("cls",))) == [([b"3\n7"] * 3,)]
    with pytest.raises(hr.SampleError, match="not a class number"):
        labels(source)
    with pytest.raises(ValueError, match="not a class number"):
        labels(hr.scan(source))


@pytest.mark.parametrize("lacking", [{"9.png": b""}, {"9.png": b"", "9.cls": b"-1"}, {"9.cls": b"2"}])
def test_minus_one_never_stands_among_real_labels(pack, lacking):
    source = pack(records({"png": b"", "cls": b"1"}) | lacking)
    for opened in (source, hr.scan(source)):
        with pytest.raises(hr.SampleError, match=r"9\.(png|cls)"):
            labels(opened)
        assert labels(opened, on_error="skip") == [1] * 3


def test_a_source_without_classes_gives_no_labels_to_one_with_them(folder):
    sources = [folder({"cat/1.png": b"", "dog/1.png": b""}), folder({"2.png": b""})]
    with pytest.raises(hr.SampleError, match=r"2\.png: it has no label"):
        labels(sources)
    assert len(hr.scan(sources, labels=False)) == 3


def test_a_few_pictures_beside_the_classes_are_passed_over_and_many_are_asked_about(pack):
    classes = {f"{name}/{i}.png": b"" for name in ("cat", "dog") for i in range(2)}
    with pytest.warns(UserWarning, match=r"beside the class folders: 1, such as .*cover\.png"):
        assert labels(pack(classes | {"cover.png": b""})) == [0, 0, 1, 1]
    photos = pack({f"{i}.png": grey(i) for i in range(6)} | {"thumbnails/0.png": grey(9)})
    with pytest.raises(ValueError, match=r"6 images, such as .*0\.png, lie beside folders"):
        labels(photos)
    assert len(levels(photos)) == 7


@pytest.mark.parametrize("top", ["", "train/", "data/v2/train/"])
def test_folders_above_the_classes_are_none(pack, top):
    files = {f"{top}{name}": b"" for name in ("ant/.keep", "cat/1.png", "dog/old/2.png", "eel/notes.txt")}
    samples = hr.scan(pack(files | ({"docs/README": b""} if top else {})))
    assert (samples.classes, samples.labels.tolist()) == (["ant", "cat", "dog", "eel"], [1, 2])


def test_archives_with_top_folders_of_their_own(tar):
    def shards(*listings):
        return [tar({f"{name}/1.png": b"" for name in names.split()}) for names in listings]

    assert hr.scan(shards("part0/cat part0/dog", "part1/dog")).classes == ["cat", "dog"]
    assert hr.scan(shards("cat", "dog")).classes == ["cat", "dog"]
    assert hr.scan(shards("cat/images", "dog/images")).classes == ["cat", "dog"]
    assert hr.scan(shards("cat/a cat/b", "cat/b dog/a", "dog/a dog/b")).classes == ["cat", "dog"]
    unclear = shards("pets/cat pets/dog", "wild/eel wild/fox")
    with pytest.raises(ValueError, match="such as pets, or the folders within those, such as cat"):
        hr.Loader(unclear)
    assert hr.scan(unclear, classes=["wild", "pets"]).labels.tolist() == [1, 1, 0, 0]
    assert hr.scan(unclear, classes=["cat", "dog", "eel", "fox"]).labels.tolist() == [0, 1, 2, 3]


def test_splits_are_not_taken_for_classes(pack):
    source = pack({f"{split}/{name}/1.png": grey(1) for split in ("train", "val") for name in ("cat", "dog")})
    with pytest.raises(ValueError, match="train and val look like splits"):
        labels(source)
    assert len(levels(source)) == 4
    assert hr.scan(source, classes=["val", "train"]).labels.tolist() == [1, 1, 0, 0]


def test_a_tar_for_each_class(tar, tmp_path):
    for name in ("n02.tar", "n01.tar.gz"):
        tar({"1.png": b"", "2.png": b""}, mode="w:gz" if "gz" in name else "w").rename(tmp_path / name)
    samples = hr.scan(tmp_path, labels="archive")
    assert (samples.classes, samples.labels.tolist()) == (["n01", "n02"], [0, 0, 1, 1])


def test_a_tar_that_is_named_after_its_one_folder_has_no_classes(tar, tmp_path):
    assert hr.scan(tar({"photos/1.png": b""}).rename(tmp_path / "photos.tar")).labels is None


def test_listed_files_keep_their_folders(folder):
    root = folder({"cat/1.png": b"", "dog/1.png": b""})
    samples = hr.scan([root / "dog/1.png", root / "cat/1.png"])
    assert (samples.keys, samples.labels.tolist()) == (["dog/1.png", "cat/1.png"], [1, 0])


def test_a_photo_that_cannot_be_decoded_is_not_passed_over(pack):
    source = pack({"cat/1.png": grey(1), "cat/1.CR2": b"", "dog/2.jxl": b"", "dog/3.png": grey(3)})
    with pytest.raises(hr.SampleError, match=r"2\.jxl: \.jxl files are not supported"):
        levels(source)
    assert levels(source, on_error="skip") == [1, 3]
