import gzip
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr

PATHS = [f"{'ab'[n % 2]}/{n}.jpg" for n in range(6)]
PETS = ["dog", "cat", "dog", "eel", "cat", "dog"]
NUMBERS = [1, 0, 1, 2, 0, 1]


@pytest.fixture
def files(jpeg):
    return [jpeg(16, 16, seed=n) for n in range(6)]


@pytest.fixture
def root(folder, files, monkeypatch):
    monkeypatch.chdir(root := folder(dict(zip(PATHS, files, strict=True))))
    return root


@pytest.fixture
def datasets():
    return pytest.importorskip("datasets")


def batch(source, *fields, **options):
    (only,) = hr.Loader(source, fields=fields, **options)
    return only


def saved(name, write):
    def save(columns):
        write(pd.DataFrame(columns), name)
        return name

    return save


class Stream:
    """As Polars does, it has only the Arrow interface, and its text is views."""

    def __init__(self, columns):
        table = pa.table(columns)
        views = [(f.name, pa.string_view() if f.type == pa.string() else f.type) for f in table.schema]
        self.table = table.cast(pa.schema(views))

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


def in_chunks(columns):
    table = pa.concat_tables([pa.table(columns)] * 2)
    return pa.concat_tables([table.slice(6, 1), table.slice(1, 0), table.slice(1, 5)])


IN_MEMORY = {
    "dictionary": dict,
    "pandas": pd.DataFrame,
    "objects": lambda columns: pd.DataFrame(columns).astype(object),
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow": in_chunks,
    "stream": Stream,
}
WITH_VECTORS = IN_MEMORY | {
    "parquet": saved("t.parquet", pd.DataFrame.to_parquet),
    "jsonl": saved("t.jsonl", lambda frame, name: frame.to_json(name, orient="records", lines=True)),
}
KINDS = WITH_VECTORS | {
    "csv": saved("t.csv", pd.DataFrame.to_csv),
    "tsv": saved("t.tsv.gz", lambda frame, name: frame.to_csv(name, sep="\t", index=False)),
    "excel": saved("t.csv", lambda f, name: f.to_csv(name, sep=";", decimal=",", encoding="utf-8-sig")),
}


def each_of(kinds):
    return pytest.mark.parametrize("make", kinds.values(), ids=list(kinds))


@each_of(KINDS)
def test_every_kind_of_table_gives_the_same_samples(make, root, files, pillow):
    ages = [0.5, 1.5, 2.0, 3.25, 4.0, 5.0]
    table = make({"file": PATHS, "Label": PETS, "age": ages, "note": list("uvwxyz")})
    samples = pickle.loads(pickle.dumps(hr.scan(table)))
    os.chdir("/")
    assert (samples.keys, samples.classes) == (PATHS, ["cat", "dog", "eel"])
    images, labels, got_ages, notes, paths = batch(samples, "image", "label", "age", "NOTE", "file")
    np.testing.assert_array_equal(images, [pillow(file) for file in files])
    assert (labels.tolist(), labels.dtype, got_ages.tolist()) == (NUMBERS, np.int64, ages)
    assert (notes, paths) == (list("uvwxyz"), PATHS)


@each_of(KINDS)
@pytest.mark.parametrize("labels", [[3, None, 0, 1, None, 2], ["d", None, "a", "b", None, "c"]])
def test_a_missing_label_is_a_bad_sample(make, labels, root):
    table = make({"image": PATHS, "label": labels})
    with pytest.raises(hr.SampleError, match=r"1\.jpg: it has no label"):
        hr.Loader(table)
    _, got = batch(table, "key", "label", on_error="skip")
    assert (got.tolist(), got.dtype) == ([3, 0, 1, 2], np.int64)
    assert batch(table, "key") == (PATHS,)


@each_of(KINDS)
def test_a_missing_file_or_path_is_a_bad_sample_that_keeps_its_row(make, root, files):
    samples = hr.scan(make({"image": [None, "gone.jpg", *PATHS[2:]], "n": range(6)}), labels=np.arange(6) * 2)
    loader = hr.Loader(samples, batch_size=1, fields=("encoded", "label", "index"), on_error="skip")
    assert [(e[0], y[0], i[0]) for e, y, i in loader] == [(files[n], 2 * n, n) for n in range(2, 6)]
    assert (loader.errors[0].member, loader.errors[1].path) == ("row 0", str(root / "gone.jpg"))


@each_of(WITH_VECTORS)
def test_labels_may_be_vectors(make, root):
    vectors = np.arange(24).reshape(6, 2, 2) / 4 + 0.125
    boxes = [[1] * n for n in range(6)]
    table = make({"image": PATHS, "labels": vectors.tolist(), "boxes": boxes})
    labels, got = batch(table, "label", "boxes")
    np.testing.assert_array_equal(labels, vectors, strict=True)
    assert got == boxes
    with pytest.raises(ValueError, match="boxes holds neither numbers, text nor vectors of one length"):
        hr.Loader(table, columns={"label": "boxes"})


@pytest.mark.parametrize("dtype", ["float16", "float32", "uint8", "bool"])
def test_vectors_keep_their_dtype(dtype, root):
    vectors = (np.arange(18).reshape(6, 3) % 4).astype(dtype)
    fixed = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), 3)
    for table in (
        {"image": PATHS, "label": vectors},
        pd.DataFrame({"image": PATHS, "label": list(vectors)}),
        pa.table({"image": PATHS, "label": fixed}),
    ):
        np.testing.assert_array_equal(hr.scan(table).labels, vectors, strict=True)


def test_columns_may_be_tensors(root):
    labels = pytest.importorskip("torch").arange(12.0, requires_grad=True).reshape(6, 2)
    for column in (labels, list(labels.detach())):
        got = hr.scan({"image": np.array(PATHS), "label": column}).labels
        np.testing.assert_array_equal(got, labels.detach().numpy(), strict=True)


@pytest.mark.parametrize("make", [pd.DataFrame, lambda columns: pa.table(pd.DataFrame(columns))])
@pytest.mark.parametrize(
    ("categories", "ordered", "classes"),
    [
        (["low", "high", "unused"], True, ["low", "high", "unused"]),
        (["low", "high", "unused"], False, ["high", "low", "unused"]),
        ([10, 2], False, ["2", "10"]),
    ],
)
def test_categoricals_become_classes(make, categories, ordered, classes, root):
    values = categories[:2] * 3
    samples = hr.scan(make({"image": PATHS, "label": pd.Categorical(values, categories, ordered)}))
    assert samples.classes == classes
    assert [classes[label] for label in samples.labels] == list(map(str, values))


def test_an_unclear_label_is_asked_for_and_never_guessed(root):
    table = {"image": PATHS, "digit": NUMBERS, "fold": [0] * 6}
    with pytest.raises(ValueError, match=r'digit or fold; choose with columns={"label": "digit"}'):
        hr.Loader(table)
    assert batch(table, "label", columns={"label": "digit"})[0].tolist() == NUMBERS
    assert batch(table, "digit")[0].tolist() == NUMBERS
    pd.DataFrame({"image": PATHS}).to_csv("t.csv")
    for unlabelled in ("t.csv", pd.read_csv("t.csv"), {"image": PATHS, "label": [None] * 6}):
        assert hr.scan(unlabelled).labels is None


def test_spelling_makes_no_classes(root):
    assert hr.scan({"image": PATHS[:2], "label": ["caf\u00e9", "cafe\u0301"]}).labels.tolist() == [0, 0]
    Path("t.csv").write_text("image,label\na/0.jpg,0.5\nb/1.jpg,about 2\na/2.jpg,1.75\n")
    with pytest.raises(ValueError, match="holds decimal numbers, but also 'about 2'"):
        hr.Loader("t.csv")


def test_the_image_column_is_asked_for_unless_it_is_clear(root, files):
    table = {"photo": PATHS, "mask": PATHS[::-1], "name": list("uvwxyz")}
    with pytest.raises(ValueError, match="the image could be photo or mask"):
        hr.scan(table)
    assert batch(table, "encoded", "mask") == (files, PATHS[::-1])
    samples = hr.scan(table, columns={"image": "mask", "key": "name"})
    assert batch(samples, "encoded", "key") == (files[::-1], list("uvwxyz"))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ({"name": ["x"], "n": [1]}, {}, "no column of image files, paths or URLs among name, n"),
        ({"image": PATHS}, {"columns": {"label": "kind"}}, "no column 'kind', only image"),
        ({"image": PATHS}, {"fields": ("image", "age")}, "no column 'age', only image"),
        ({"image": PATHS, "label": [1]}, {}, "6 values in 'image', but 1 in 'label'"),
        ({"image": []}, {}, "has no rows"),
        ({"image": [7]}, {}, "holds int, not the paths"),
        ({"image": [""]}, {}, "no row of the dictionary can be loaded"),
        ({"train": "a"}, {}, "must hold columns"),
        ({"image": ["0.jpg"]}, {}, r"do not exist, such as /.*/0\.jpg .* give root="),
        ({"image": ["a/0"]}, {}, r'lack their extension, so add "\.jpg"'),
        ({"image": ["C:\\a\\0.jpg"]}, {}, "make its paths relative"),
        (pd.DataFrame([["a/0.jpg"] * 2], columns=["image"] * 2), {}, "two columns called 'image'"),
    ],
)
def test_a_table_that_cannot_be_used_says_why(table, options, message, root):
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        hr.Loader(table, **options)


def test_paths_may_be_objects_absolute_or_from_windows(root, files):
    paths = [Path(PATHS[0]), root / PATHS[1], "a\\2.jpg", ".\\b\\3.jpg", str(root / PATHS[4]), "./b/5.jpg"]
    os.chdir("/")
    assert batch(hr.scan({"path": paths}, root=root), "encoded", "key") == (files, list(map(str, paths)))
    (root / "a\\2.jpg").write_bytes(files[0])
    assert batch(hr.scan({"path": ["a\\2.jpg"]}, root=root), "encoded") == (files[:1],)


def test_a_column_is_a_list_of_paths_and_an_index_is_a_column(root):
    frame = pd.DataFrame({"path": PATHS, "label": NUMBERS, "type": PETS, "dtype": PETS})
    assert len(hr.scan(frame["path"])) == 6
    assert hr.scan(frame.set_index("path")).keys == PATHS


@each_of(IN_MEMORY)
def test_a_column_may_mix_bytes_and_paths(make, root, files, pillow):
    cells = [
        {"bytes": files[n] if n in (0, 1, 4) else None, "path": (n and PATHS[n]) or None} for n in range(6)
    ]
    loader = hr.Loader(hr.scan(make({"img": cells})), batch_size=2, fields=("image", "encoded", "key"))
    images, encoded, keys = ([each for part in parts for each in part] for parts in zip(*loader, strict=True))
    np.testing.assert_array_equal(images, [pillow(file) for file in files])
    assert (encoded, keys) == (files, ["0", *PATHS[1:]])


def test_a_state_fits_only_its_own_table(files):
    first, same, other = (hr.Loader({"image": each}, batch_size=2) for each in (files, files, files[::-1]))
    next(iter(first))
    same.load_state_dict(first.state_dict())
    assert len(list(same)) == 2
    with pytest.raises(ValueError, match="another loader"):
        other.load_state_dict(first.state_dict())


def test_later_changes_to_the_table_do_not_reach_the_samples(root):
    table = {"image": list(PATHS), "label": np.array(NUMBERS), "note": list("uvwxyz")}
    samples = hr.scan(table)
    table["image"][0], table["label"][0], table["note"][0] = "", 9, ""
    keys, labels, notes = batch(samples, "key", "label", "note")
    assert (keys[0], labels[0], notes[0]) == (PATHS[0], 1, "u")


def test_dictionaries_and_pandas_need_no_pyarrow(root):
    program = f"""
import sys
sys.modules["pyarrow"] = None
import headrace as hr
table = {{"image": [open({PATHS[0]!r}, "rb").read(), *{PATHS[1:]}], "label": {PETS}}}
print(next(iter(hr.Loader(table)))[1].tolist(), {{"pandas", "torch", "datasets"}} & set(sys.modules))
import pandas
print(next(iter(hr.Loader(pandas.DataFrame(table))))[1].tolist())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == f"{NUMBERS} set()\n{NUMBERS}\n", done.stderr


def test_several_files_each_start_from_their_own_folder(root, files):
    Path("a/t.csv").write_text("image,label\n0.jpg,5\n2.jpg,6\n")
    Path("b/t.jsonl").write_text('{"image": "1.jpg", "label": 7, "n": 1}\n\n[1]\n{"image": \n')
    Path("b/cut.csv.gz").write_bytes(gzip.compress(b"image,label\n3.jpg,8\n")[:-9])
    loader = hr.Loader(
        ["a/t.csv", "b/t.jsonl", "b/cut.csv.gz"], fields=("encoded", "label", "n"), on_error="skip"
    )
    ((encoded, labels, numbers),) = loader
    assert (encoded, labels.tolist(), numbers) == ([files[0], files[2], files[1]], [5, 6, 7], [None, None, 1])
    assert [error.member for error in loader.errors] == ["line 3", "line 4", None]


def test_partition_folders_are_columns(root):
    pq.write_to_dataset(pa.table({"image": PATHS, "label": PETS}), "table", partition_cols=["label"])
    samples = hr.scan("table", root=root)
    assert dict(zip(samples.keys, samples.labels, strict=True)) == dict(zip(PATHS, NUMBERS, strict=True))


def test_a_csv_column_that_nobody_wants_cannot_stop_it(root):
    Path("t.csv").write_text("ID,Image,taken,label\n007,a/0.jpg,01/02/2024,1\n1e3,b/1.jpg,03/04/2024,0\n")
    keys, labels, taken = batch(hr.scan("t.csv", columns={"key": "id"}), "key", "label", "taken")
    assert (keys, labels.tolist(), taken) == (["007", "1e3"], [1, 0], ["01/02/2024", "03/04/2024"])


def test_a_dataset_gives_its_own_rows_undecoded(datasets, root, files, pillow):
    features = datasets.Features(
        img=datasets.Image(), kind=datasets.ClassLabel(names=["z", "y", "x"]), n=datasets.Value("int32")
    )
    cells = [{"bytes": file, "path": None} for file in files[:4]] + [str(root / path) for path in PATHS[4:]]
    whole = datasets.Dataset.from_dict({"img": cells, "kind": NUMBERS, "n": range(6)}, features)
    dataset = whole.shuffle(seed=1).filter(lambda n: n != 2, input_columns="n").select(range(1, 5))
    before = dataset.format, dataset.features.copy()
    samples = pickle.loads(pickle.dumps(hr.scan(dataset)))
    images, labels, numbers = batch(samples, "image", "label", "n")
    np.testing.assert_array_equal(images, [np.asarray(row["img"]) for row in dataset])
    assert (labels.tolist(), numbers.tolist()) == (list(dataset["kind"]), list(dataset["n"]))
    assert (samples.classes, numbers.dtype) == (["z", "y", "x"], np.int32)
    assert (dataset.format, dataset.features) == before


def test_a_dataset_on_disk_is_not_copied(datasets, tmp_path, files):
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=["no", "yes"]))
    padded = [{"bytes": file + bytes(1 << 18), "path": None} for file in files]
    dataset = datasets.Dataset.from_dict({"image": padded, "label": [0, -1, 1, 1, 0, 1]}, features)
    dataset.save_to_disk(tmp_path / "saved", num_shards=2)
    dataset = datasets.load_from_disk(tmp_path / "saved").shuffle(seed=0)
    before = pa.total_allocated_bytes()
    samples = hr.scan(dataset)
    assert max(pa.total_allocated_bytes() - before, len(pickle.dumps(samples))) < 1 << 16
    assert samples.labels.tolist() == [label for label in dataset["label"] if label != -1]


def test_splits_and_streams_of_hugging_face_are_refused(datasets):
    dataset = datasets.Dataset.from_dict({"image": PATHS})
    with pytest.raises(TypeError, match=r'choose one, as in dataset\["train"\]'):
        hr.scan(datasets.DatasetDict(train=dataset))
    with pytest.raises(TypeError, match="without streaming=True"):
        hr.Loader(dataset.to_iterable_dataset())


METADATA = {
    "csv": lambda frame, name: frame.to_csv(name, index=False),
    "jsonl": lambda frame, name: frame.to_json(name, orient="records", lines=True),
    "parquet": pd.DataFrame.to_parquet,
}


@pytest.mark.parametrize("packing", [None, "tar", "gztar", "zip"])
@pytest.mark.parametrize("ending", METADATA)
def test_metadata_gives_a_folder_or_archive_its_columns(ending, packing, root, files, tmp_path):
    for name, rows in {
        "a": ["4.jpg", "./0.jpg", "gone.jpg"],
        "b": ["1.jpg", "..\\a\\2.jpg", "3.jpg"],
    }.items():
        frame = pd.DataFrame({"file_name": rows, "label": [f"{name}{n}" for n in range(3)], "text": rows})
        METADATA[ending](frame, f"{name}/metadata.{ending}")
    source = shutil.make_archive(f"{tmp_path}/all", packing) if packing else root
    with pytest.warns(UserWarning, match=r"no row of the metadata names: 1, such as .*b/5\.jpg"):
        loader = hr.Loader(source, fields=("encoded", "label", "text"), on_error="skip")
    ((encoded, labels, texts),) = loader
    got = {
        files.index(e): (loader.classes[y], t[-5:]) for e, y, t in zip(encoded, labels, texts, strict=True)
    }
    assert got == {n: (label, f"{n}.jpg") for n, label in enumerate(["a1", "b0", "b1", "b2", "a0"])}
    assert ["a/gone.jpg" in error.cause for error in loader.errors] == [True]


@pytest.mark.parametrize("packing", [None, "gztar"])
def test_metadata_without_labels_keeps_the_classes_and_may_repeat_a_file(packing, root, files, tmp_path):
    rows = [{"file_name": path, "n": n} for n, path in enumerate([*PATHS, PATHS[0]])]
    Path("metadata.jsonl").write_text("\n".join(map(json.dumps, rows)))
    source = shutil.make_archive(f"{tmp_path}/all", packing) if packing else root
    got = sorted(zip(*batch(source, "n", "label", "encoded"), strict=True))
    assert got == [(n, n % 2, files[n % 6]) for n in range(7)]


def test_each_folder_has_its_own_metadata(folder, files):
    roots = [folder({"0.jpg": files[n], "metadata.csv": b"file_name,label\n0.jpg,%d\n" % n}) for n in (3, 4)]
    encoded, labels = batch(roots, "encoded", "label")
    assert (encoded, labels.tolist()) == (files[3:5], [3, 4])


@pytest.mark.parametrize("content", [b"", b"camera,label\nx,1\n", b"\xff\0\1", b"note,n\nfile_name,1\n"])
def test_metadata_that_names_no_files_is_just_a_file(content, root):
    Path("metadata.csv").write_bytes(content)
    assert hr.scan(root).labels.tolist() == [0, 0, 0, 1, 1, 1]


def test_the_example_of_the_manual(folder, files, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/guides/layout.md").read_text()
    _, table, _, code, *_ = page.partition("## Images listed in a table")[2].split("```")
    monkeypatch.chdir(folder({"images/cats/1.jpg": files[0], "images/dogs/1.jpg": files[1]}))
    Path("train.csv").write_text(table.removeprefix("csv\n"))
    exec(code.removeprefix("py"), {})
    assert f"# {capsys.readouterr().out}" in code
