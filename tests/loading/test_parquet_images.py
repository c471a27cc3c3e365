import json
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headrace import Loader, SampleError, scan


@pytest.fixture
def files(jpeg):
    return [jpeg(16, 16, seed=n) for n in range(12)]


@pytest.fixture
def save(tmp_path):
    def write(columns, name="data/train-0.parquet", classes=None):
        features = {c: {"_type": "ClassLabel", "names": names} for c, names in (classes or {}).items()}
        table = pa.table(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})
        (tmp_path / name).parent.mkdir(exist_ok=True)
        pq.write_table(table, tmp_path / name, row_group_size=4, write_page_checksum=True)
        return tmp_path / name

    return write


def cells(files):
    return [{"bytes": file, "path": f"{n}.jpg"} for n, file in enumerate(files)]


def test_a_hugging_face_data_set(save, files, pillow, tmp_path):
    for part in (0, 1):
        rows = slice(6 * part, 6 * part + 6)
        columns = {
            "img": cells(files)[rows],
            "label": [0, 1, 1] * 2,
            "Caption": list("abcdefghijkl")[rows],
        }
        save(columns, f"data/train-{part}.parquet", {"label": ["cat", "dog"]})
    (tmp_path / "README.md").write_text("A data set")
    for source in (tmp_path, tmp_path / "data/train-*.parquet"):
        loader = Loader(source, fields=("image", "label", "key", "caption", "encoded"))
        ((images, labels, keys, captions, encoded),) = loader
        np.testing.assert_array_equal(images, [pillow(file) for file in files])
        assert (labels.tolist(), loader.classes, len(loader)) == ([0, 1, 1] * 4, ["cat", "dog"], 1)
        assert (keys[7], "".join(captions), encoded) == ("7.jpg", "abcdefghijkl", files)


def test_ambiguous_columns_are_refused_until_they_are_named(save, files):
    classes = {"fine": list("abcdefghijkl"), "coarse": ["all"]}
    path = save({"photo": files, "mask": files[::-1], "fine": range(12), "coarse": [0] * 12}, classes=classes)
    with pytest.raises(ValueError, match="the image could be photo or mask"):
        Loader(path)
    with pytest.raises(ValueError, match="the label could be fine or coarse"):
        Loader(path, columns={"image": "mask"})
    with pytest.raises(ValueError, match="no column 'txt', only photo, mask"):
        Loader(path, fields=("txt",), columns={"image": "mask"})
    loader = Loader(path, fields=("encoded", "label", "key"), columns={"image": "mask", "label": "coarse"})
    ((encoded, labels, keys),) = loader
    assert (encoded, set(labels), loader.classes, keys[5]) == (files[::-1], {0}, ["all"], "train-0.parquet/5")


def test_labels_may_be_text_or_vectors_and_null_is_no_label(save, files):
    samples = scan(save({"image": files, "label": ["dog", None, "cat"] * 4}))
    assert (samples.labels.tolist(), samples.classes) == ([1, 0] * 4, ["cat", "dog"])
    loader = Loader(samples, fields=("encoded",), on_error="skip")
    assert list(loader) == [([file for n, file in enumerate(files) if n % 3 != 1],)]
    assert [error.member for error in loader.errors] == ["row 1", "row 4", "row 7", "row 10"]
    vectors = np.arange(24, dtype=np.float32).reshape(12, 2)
    ((_, labels),) = Loader(save({"image": files, "labels": list(vectors)}))
    np.testing.assert_array_equal(labels, vectors, strict=True)


def test_a_test_set_has_classes_and_no_labels(save, files):
    samples = scan(save({"image": files, "label": [-1] * 12}, classes={"label": ["cat", "dog"]}))
    assert (len(samples), samples.labels, samples.classes) == (12, None, ["cat", "dog"])


def test_partition_folders_are_columns(files, tmp_path):
    table = pa.table({"image": files, "kind": ["cat"] * 6 + ["dog"] * 6, "fold": [0, 0, 0, 1, 1, 1] * 2})
    pq.write_to_dataset(table, tmp_path, partition_cols=["kind", "fold"])
    with pytest.raises(ValueError, match="the label could be fold"):
        Loader(tmp_path)
    ((encoded, labels, folds),) = Loader(
        tmp_path, fields=("encoded", "label", "fold"), columns={"label": "kind"}
    )
    assert (encoded, labels.tolist(), folds.tolist()) == (files, [0] * 6 + [1] * 6, table["fold"].to_pylist())


def test_other_columns_come_alike_in_every_batch(save, files):
    vectors = pa.FixedSizeListArray.from_arrays(pa.array(range(24), pa.int16()), 2)
    gaps, floats = [*range(11), None], pa.array([None] * 4 + [0.5] * 8, pa.float32())
    path = save({"image": files, "id": range(12), "vector": vectors, "gaps": gaps, "float": floats})
    loader = Loader(path, batch_size=3, fields=("key", "vector", "gaps", "float"), columns={"key": "id"})
    keys, got_vectors, got_gaps, got_floats = zip(*loader, strict=True)
    assert (keys[1], got_gaps[0], got_gaps[3]) == (["3", "4", "5"], [0, 1, 2], [9, 10, None])
    np.testing.assert_array_equal(
        np.concatenate(got_vectors), np.int16(range(24)).reshape(12, 2), strict=True
    )
    np.testing.assert_array_equal(
        np.concatenate(got_floats), np.float32([np.nan] * 4 + [0.5] * 8), strict=True
    )


@pytest.mark.parametrize("held", [0, 5])
def test_a_row_may_hold_only_a_path(held, save, files):
    path = save({"image": [c if n < held else c | {"bytes": None} for n, c in enumerate(cells(files))]})
    for n in range(held, 12):
        (path.parent / f"{n}.jpg").write_bytes(files[n])
    assert list(Loader(path, fields=("encoded",))) == [(files,)]


def test_masks_as_bytes_are_not_taken_for_the_images(save, files):
    path = save({"file": [f"{n}.jpg" for n in range(12)], "mask": files[::-1]})
    for n, file in enumerate(files):
        (path.parent / f"{n}.jpg").write_bytes(file)
    assert list(Loader(path, fields=("encoded", "mask"))) == [(files, files[::-1])]


def test_a_large_row_group_is_read_by_the_page(tmp_path):
    rows = np.random.default_rng(0).integers(0, 256, (80_000, 500), np.uint8)
    pq.write_table(pa.table({"image": list(map(bytes, rows))}), tmp_path / "t.parquet")
    samples = scan(tmp_path / "t.parquet")[5::7]
    encoded, before = [], pa.total_allocated_bytes()
    for (each,) in Loader(samples, batch_size=500, fields=("encoded",)):
        assert pa.total_allocated_bytes() - before < rows.nbytes / 3
        encoded += each
    assert encoded == list(map(bytes, rows[5::7]))


def test_a_damaged_file_is_reported_by_the_loader(save, files):
    good, bad = (save({"image": files}, f"data/{n}.parquet") for n in range(2))
    bad.write_bytes(bad.read_bytes()[:-20])
    samples = scan(good.parent)
    assert len(samples) == 12
    with pytest.raises(SampleError, match=r"1\.parquet: its Parquet data is damaged"):
        Loader(samples)


def test_ranks_shuffle_and_resume(save, files):
    path = save({"image": cells(files), "label": range(12)})
    options = {"shuffle": True, "shuffle_buffer": 3, "batch_size": 2, "world_size": 2}
    epochs = [list(Loader(path, rank=rank, **options)) for rank in (0, 1)]
    order = [label for epoch in epochs for _, labels in epoch for label in labels]
    assert sorted(order) == list(range(12)) != order
    first, second = Loader(path, rank=1, **options), Loader(path, rank=1, **options)
    list(islice(first, 2))
    second.load_state_dict(first.state_dict())
    np.testing.assert_equal(list(second), epochs[1][2:])


def test_bad_rows_and_damaged_groups_follow_on_error(save, files):
    column = cells(files)
    column[0], column[1]["bytes"], column[2]["bytes"] = None, None, b"no picture"
    path = save({"image": column, "label": range(12)})
    content = bytearray(path.read_bytes())
    content[pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset + 300] ^= 1
    path.write_bytes(content)
    with pytest.raises(SampleError, match=r"train-0\.parquet: row 0: its image is null"):
        list(Loader(path))
    loader = Loader(path, on_error="skip")
    assert next(iter(loader))[1].tolist() == [3, 8, 9, 10, 11]
    assert "only the path 1.jpg" in loader.errors[1].cause
    assert ["damaged" in error.cause for error in loader.errors[3:]] == [True] * 4


def test_a_state_of_version_1_resumes_into_its_own_batches():
    order = {"seed": 3, "shuffle": True, "shuffle_buffer": 5, "batch_size": 4}
    place = {
        "version": 1,
        "epoch": 0,
        "batch": 2,
        "drop_last": False,
        "world_size": 1,
        "repeat_samples": False,
    }
    loader = Loader(Path(__file__).with_name("rows.parquet"), fields=("encoded", "label", "key"), **order)
    loader.load_state_dict(order | place | {"samples": 24, "data": "866f7a37d3117833"})
    rest = [22, 23, 7, 12, 16, 15, 13, 14, 17, 1, 0, 5, 3, 21, 4, 2]
    assert [key for *_, keys in loader for key in keys] == [
        f"rows.parquet/{n}" if n % 2 else f"{n}.jpg" for n in rest
    ]


def test_a_state_does_not_fit_a_file_of_the_same_name_and_size(files, tmp_path):
    pq.write_table(pa.table({"image": files, "label": [1] * 12}), path := tmp_path / "t.parquet")
    state, size = Loader(path).state_dict(), path.stat().st_size
    pq.write_table(pa.table({"image": files, "label": [2] * 12}), path)
    assert path.stat().st_size == size
    with pytest.raises(ValueError, match="another loader"):
        Loader(path).load_state_dict(state)
