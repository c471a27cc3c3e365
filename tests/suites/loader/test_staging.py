"""From `--data` and `--samples` to the samples that all contenders read."""

import errno
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import headrace as hr
from headrace._harness.messages import MetricAdded, NoteAdded
from headrace._note import from_json
from headrace._suites.loader.contenders import CONTENDERS
from headrace._suites.loader.data import staging


@pytest.fixture
def said():
    """The notes and metrics of the run, as one line each."""
    return []


@pytest.fixture
def stage(tmp_path, said):
    def hear(message):
        if isinstance(message, NoteAdded):
            said.append(from_json(message.note))
        elif isinstance(message, MetricAdded):
            said.append(message.name)

    (tmp_path / "scratch").mkdir()
    run = hr.Preparation([], tmp_path / "scratch", True, hear)
    return lambda data, samples, *names: staging.stage(run, data, samples, {n: CONTENDERS[n] for n in names})


def originals(dataset):
    return [Path(file).resolve() for file in dataset.listing()[0]]


def test_fewer_samples_are_the_same_subset_every_time(stage, photos):
    first, second = (originals(stage(photos, 5)[0]) for _ in range(2))
    assert first == second
    assert len(set(first)) == 5
    assert first != sorted(photos.glob("*/*"))[:5]


def test_more_samples_repeat_every_file_evenly_and_keep_its_class(stage, photos, said):
    dataset, _ = stage(photos, 30)
    assert Counter(Counter(originals(dataset)).values()) == {2: 12, 3: 2}
    classes = {
        (file.parent.name, label)
        for file, label in zip(originals(dataset), dataset.listing()[1], strict=True)
    }
    assert classes == {("cat", 0), ("dog", 1), ("eel", 2)}
    assert "repeated to make 30 samples" in said[0]


def test_images_that_the_rivals_would_clip_to_white_are_not_raced(stage, tmp_path):
    (data := tmp_path / "data").mkdir()
    ramp = np.linspace(0, 65535, 4096).reshape(64, 64)
    Image.fromarray(ramp.astype("uint16")).save(data / "a.png")
    Image.fromarray(ramp.astype("float32")).save(data / "b.tiff")
    with pytest.raises(ValueError, match=r"2 deep grey or float \(a\.png"):
        stage(data, 2)


def test_a_shortage_of_descriptors_leaves_no_good_image_out(stage, photos, monkeypatch):
    def refuse(_):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(Image, "open", refuse)
    with pytest.raises(ValueError, match="Too many open files"):
        stage(photos, 5)


def test_strays_among_jpegs_are_left_out_and_named(stage, photos, photo_files, tmp_path, said):
    data = shutil.copytree(photos, tmp_path / "data")
    shutil.copytree(photos, data / "more")
    (data / "cat" / "cut.jpg").write_bytes(photo_files[1].read_bytes()[:9000])
    (data / "cat" / "gone.jpg").symlink_to("nowhere")
    (data / "cat" / "README.txt").write_text("no sample at all")
    Image.open(photo_files[1]).convert("CMYK").save(data / "dog" / "print.jpg")
    Image.open(photo_files[1]).save(data / "dog" / "really a png.JPEG", "PNG")
    dataset, _ = stage(data, 100)
    assert dataset.formats == ("JPEG",)
    assert len(set(originals(dataset))) == 28
    assert (
        "1 CMYK JPEG (dog/print.jpg); 1 PNG (dog/really a png.JPEG); 2 unreadable (cat/cut.jpg, …)" in said[1]
    )


def test_a_broken_file_is_made_up_for_from_the_rest(stage, photos, tmp_path):
    data = shutil.copytree(photos, tmp_path / "data")
    for number in range(30):
        (data / "cat" / f"empty-{number}.jpg").touch()
    assert len(set(originals(stage(data, 10)[0]))) == 10


def test_each_colour_mode_is_among_the_probes(stage, photos):
    _, probes = stage(photos, 14)
    assert probes.listing()[1] == list(range(12))
    assert {Image.open(file).mode for file in originals(probes)} == {"L", "RGB"}


def test_pictures_that_hide_their_crops_are_not_used_as_probes(stage, tmp_path, said):
    data = tmp_path / "boards"
    data.mkdir()
    for cell in range(2, 14):
        board = (np.indices((300, 400)) // cell).sum(axis=0) % 2
        Image.fromarray((255 * board).astype(np.uint8)).save(data / f"{cell}.jpg")
    _, probes = stage(data, 12)
    assert not any(file.is_relative_to(data) for file in originals(probes))
    assert "Pixels are checked on generated photos" in said[1]


@pytest.mark.parametrize(("name", "mode"), [("set.tar", "w"), ("set.tar.gz", "w:gz"), ("shards/0.tar", "w")])
def test_a_tar_is_unpacked(stage, photos, tmp_path, said, name, mode):
    (tmp_path / "shards").mkdir()
    with tarfile.open(tmp_path / name, mode) as tar:
        tar.add(photos, "set")
    dataset, _ = stage(tmp_path / Path(name).parts[0], 14)
    assert {file.read_bytes() for file in originals(dataset)} == {f.read_bytes() for f in photos.glob("*/*")}
    assert sorted(Counter(dataset.listing()[1]).values()) == [3, 4, 7]
    assert said[0].startswith("Images were copied")


def classes_by_content(dataset):
    return {Path(file).read_bytes(): label for file, label in zip(*dataset.listing(), strict=True)}


@pytest.mark.parametrize("form", ["zip", "csv", "parquet", "metadata", "pattern"])
def test_every_source_of_a_scan_gives_the_samples_and_classes_of_the_folder(stage, photos, tmp_path, form):
    data = shutil.copytree(photos, tmp_path / "data")
    files = sorted(data.glob("*/*"))
    rows = "".join(f"{file.relative_to(data)},{file.parent.name}\n" for file in files)
    if form == "zip":
        source = Path(shutil.make_archive(tmp_path / "set", "zip", data))
    elif form == "csv":
        (source := data / "train.csv").write_text(f"image,label\n{rows}")
    elif form == "parquet":
        table = pa.table({"image": [f.read_bytes() for f in files], "label": [f.parent.name for f in files]})
        pq.write_table(table, source := tmp_path / "set.parquet")
    elif form == "metadata":
        (source := tmp_path / "flat").mkdir()
        for file in files:
            shutil.copy(file, source)
        rows = "".join(f"{file.name},{file.parent.name}\n" for file in files)
        (source / "metadata.csv").write_text(f"file_name,label\n{rows}")
    else:
        source = data / "*" / "*.jpg"
    expected = {file.read_bytes(): ["cat", "dog", "eel"].index(file.parent.name) for file in files}
    assert classes_by_content(stage(source, 14)[0]) == expected


@pytest.mark.parametrize(("column", "note"), [("label", "no classes"), ("a,b", "could be a or b")])
def test_labels_that_the_rivals_cannot_take_are_left_out(stage, photos, tmp_path, said, column, note):
    cell = "0.5" if column == "label" else "1,2"
    rows = "".join(f"{file},{cell}\n" for file in photos.glob("*/*"))
    (tmp_path / "train.csv").write_text(f"image,{column}\n{rows}")
    assert stage(tmp_path / "train.csv", 14)[0].listing()[1] == [0] * 14
    assert note in said[0]


def test_a_key_that_names_another_file_is_not_taken_for_the_sample(stage, photo_files, tmp_path):
    shutil.copy(photo_files[0], tmp_path / "a.jpg")
    table = pa.table({"image": [photo_files[1].read_bytes()], "key": ["a.jpg"]})
    pq.write_table(table, tmp_path / "set.parquet")
    assert list(classes_by_content(stage(tmp_path / "set.parquet", 1)[0])) == [photo_files[1].read_bytes()]


def test_a_tar_that_is_cut_off_races_on_what_is_whole_and_says_so(stage, photos, tmp_path, said):
    whole = Path(shutil.make_archive(tmp_path / "set", "tar", photos))
    whole.write_bytes(whole.read_bytes()[: whole.stat().st_size // 2])
    assert 0 < len(classes_by_content(stage(whole, 14)[0])) < 14
    assert "cut off" in said[0]


def test_a_tar_is_packed_only_on_demand_in_the_listings_order_and_timed(stage, photos, said):
    assert not stage(photos, 20, "pillow")[0].tar.exists()
    dataset, _ = stage(photos, 20, "pillow", "turboloader")
    with tarfile.open(dataset.tar) as tar:
        packed = [tar.extractfile(member).read() for member in tar]
    assert packed == [file.read_bytes() for file in originals(dataset)]
    assert said[-1].startswith("packing 20 samples")


def test_synthetic_data_does_without_a_cache_that_cannot_be_written(stage, tmp_path, said):
    (tmp_path / "cache").write_text("a file in the folder's place")
    assert len(set(originals(stage(None, 3)[0]))) == 3
    assert "set XDG_CACHE_HOME" in said[0]
