import json
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headrace import Loader, SampleError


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
            "label": [0, 1, None] * 2,
            "Caption": list("abcdefghijkl")[rows],
        }
        save(columns, f"data/train-{part}.parquet", {"label": ["cat", "dog"]})
    (tmp_path / "README.md").write_text("A data set")
    for source in (tmp_path, tmp_path / "data/train-*.parquet"):
        loader = Loader(source, fields=("image", "label", "key", "caption", "encoded"))
        ((images, labels, keys, captions, encoded),) = loader
        np.testing.assert_array_equal(images, [pillow(file) for file in files])
        assert (labels.tolist(), loader.classes, len(loader)) == ([0, 1, -1] * 4, ["cat", "dog"], 1)
        assert (keys[7], "".join(captions), encoded) == ("7.jpg", "abcdefghijkl", files)


def test_ambiguous_columns_are_refused_until_they_are_named(save, files):
    classes = {"fine": list("abcdefghijkl"), "coarse": ["all"]}
    path = save({"photo": files, "mask": files[::-1], "fine": range(12), "coarse": [0] * 12}, classes=classes)
    with pytest.raises(ValueError, match="the image could be photo or mask"):
        Loader(path)
    with pytest.raises(ValueError, match="the label could be fine or coarse"):
        Loader(path, columns={"image": "mask"})
    with pytest.raises(ValueError, match="no column 'txt', only photo, mask"):
        Loader(path, fields=("txt",))
    loader = Loader(path, fields=("encoded", "label", "key"), columns={"image": "mask", "label": "coarse"})
    ((encoded, labels, keys),) = loader
    assert (encoded, set(labels), loader.classes, keys[5]) == (files[::-1], {0}, ["all"], "train-0.parquet/5")


def test_labels_that_are_text_are_refused_with_a_way_to_get_them(save, files):
    path = save({"image": files, "label": ["cat"] * 12})
    with pytest.raises(ValueError, match="holds string, not class numbers"):
        Loader(path)
    assert (
        next(iter(Loader(path, fields=("image", "target"), columns={"target": "label"})))[1] == ["cat"] * 12
    )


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
