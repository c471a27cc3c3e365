"""`hr.scan` and `Samples`: looking, labelling, splitting and loading."""

import gzip
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headrace as hr
from headrace import transforms as T


def loaded(source, *fields, **options):
    """Each field's values, over all batches."""
    batches = list(hr.Loader(source, fields=fields, batch_size=5, **options))
    return [[value for batch in batches for value in batch[place]] for place in range(len(fields))]


def test_a_loader_of_a_source_is_a_loader_of_its_scan(photos):
    options = {"fields": ("image", "label", "key"), "shuffle": True, "batch_size": 5}
    direct, scanned = (hr.Loader(s, T.RandomResizedCrop(16), **options) for s in (photos, hr.scan(photos)))
    np.testing.assert_equal(list(direct), list(scanned))
    assert direct.state_dict() == scanned.state_dict()
    assert direct.classes == scanned.classes == ["a", "b", "c"]


def test_printing_says_what_was_found_and_passed_over(folder):
    names = ["cat/1.jpg", "cat/1.txt", "cat/2.jpg", "dog/3.jpg", "dog/4.dng", "cover\x1b.png", "README"]
    root = folder(dict.fromkeys(names, b""))
    with pytest.warns(UserWarning, match="cover"):
        samples = hr.scan(root)
    assert str(samples).replace(str(root), "DATA").splitlines() == [
        "3 images in DATA",
        "  Labels       int64, from the class folders",
        "  Classes      2: cat (2), dog (1)",
        "  Fields       txt",
        "  Passed over  images beside the class folders: 1, such as DATA/cover\\x1b.png",
        "  Passed over  other files: 1, such as README",
        "  Bad          1, such as DATA/dog/4.dng: .dng files are not supported; convert them",
    ]
    assert str(samples[:1]).startswith("1 of the 3 images")


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int32, np.float16, np.float64])
@pytest.mark.parametrize("shape", [(), (3,), (2, 2)])
def test_labels_of_any_dtype_and_shape_stay_with_their_samples(numbered, dtype, shape):
    labels = np.random.default_rng(0).uniform(0, 2, (12, *shape)).round().astype(dtype)
    samples = hr.scan(numbered(12, bad={4}), labels=labels)
    keys, _, got = loaded(samples, "key", "image", "label", shuffle=True, on_error="skip")
    assert (len(keys), np.array(got).dtype) == (11, dtype)
    np.testing.assert_array_equal(got, labels[list(map(int, keys))])


def test_text_labels_become_classes_and_classes_pins_their_numbers(numbered):
    source, names = numbered(4), ["dog", "cat", "dog", "eel"]
    assert hr.scan(source, names).labels.tolist() == [1, 0, 1, 2]
    pinned = hr.scan(source, names, classes=["eel", "ant", "dog", "cat"])
    assert (pinned.labels.tolist(), hr.Loader(pinned).classes) == ([2, 3, 2, 0], ["eel", "ant", "dog", "cat"])
    assert hr.scan(source, classes=["w", "x", "y", "z"]).labels.tolist() == [0, 1, 2, 3]
    with pytest.raises(hr.SampleError, match=r"1\.png: its label is missing"):
        hr.Loader(hr.scan(source, ["dog", None, "dog", "eel"]))


def test_a_validation_folder_takes_the_classes_of_training(folder):
    train = hr.scan(folder({f"{name}/1.jpg": b"" for name in ("ant", "cat", "dog")}))
    assert hr.scan(folder({"dog/1.jpg": b"", "junk/.keep": b""}), classes=train.classes).labels.tolist() == [
        2
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"labels": [1, 2]}, "one entry for each of the 4 samples, not 2"),
        ({"labels": 3}, "one entry for each"),
        ({"labels": [[1], [2, 3], [4], [5]]}, "numbers of one shape"),
        ({"labels": "target"}, r"columns=\{.label.: 'target'\}"),
        ({"labels": list("abca"), "classes": ["a", "b"]}, "the class 'c', which is not in classes"),
        ({"classes": ["a", "b"]}, "the label 2, but classes has only 2"),
        ({"classes": ["a", "a"]}, "distinct names"),
        ({"columns": {"label": "fine.cls"}}, r"has a \.fine\.cls member"),
        ({"columns": {"image": "jpg"}}, "no file ends in jpg"),
        ({"root": "."}, "root is for a table"),
        ({"medium": "sound"}, "medium must be"),
    ],
)
def test_wrong_arguments_are_named(numbered, arguments, message):
    with pytest.raises(ValueError, match=message):
        hr.scan(numbered(4), **arguments)


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize(
    "index",
    [slice(2, 9, 3), slice(None, None, -1), [7, 1, 1, -1], np.arange(10) % 3 == 0, np.int64(4), range(3)],
    ids=str,
)
def test_indexing_chooses_as_numpy_does(numbered, compressed, index):
    chosen = hr.scan(numbered(10, compressed=compressed))[index]
    expected = np.atleast_1d(np.arange(10)[index]).tolist()
    assert (len(chosen), chosen.labels.tolist(), chosen.keys) == (
        len(expected),
        expected,
        list(map(str, expected)),
    )
    images, texts, places = loaded(pickle.loads(pickle.dumps(chosen)), "image", "txt", "index")
    assert [image[0, 0, 0] for image in images] == list(map(int, texts)) == expected
    assert places == list(range(len(expected)))


def test_samples_in_another_order_read_a_compressed_shard_once(numbered, monkeypatch):
    order = np.random.default_rng(0).permutation(60)
    samples, opened, gzip_open = hr.scan(numbered(60, per_shard=30, compressed=True)), [], gzip.open
    monkeypatch.setattr(gzip, "open", lambda file: opened.append(file) or gzip_open(file))
    assert list(map(int, loaded(samples[order], "txt")[0])) == order.tolist()
    assert len(opened) == 2
    monkeypatch.setattr("headrace._loading.fetch.held._MOST_BYTES", 1000)
    with pytest.raises(ValueError, match="index them with sorted integers"):
        hr.Loader(samples[order])


@pytest.mark.parametrize(
    ("index", "error"), [([10], IndexError), ([True], IndexError), ("3", TypeError), ([0.5], TypeError)]
)
def test_a_wrong_index_is_refused(numbered, index, error):
    with pytest.raises(error):
        hr.scan(numbered(10))[index]


@settings(max_examples=60)
@given(
    sizes=st.lists(st.integers(1, 30), min_size=2, max_size=6),
    share=st.floats(0.3, 0.7),
    seed=st.integers(0, 9),
)
def test_a_split_gives_each_sample_once_and_each_class_its_share(unlabelled, sizes, share, seed):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    samples = hr.scan(unlabelled[: len(labels)], labels=labels)
    first, second = samples.split(share, seed=seed)
    assert len(first) == round(share * len(samples))
    assert sorted(first.keys + second.keys, key=int) == samples.keys
    assert first.keys == sorted(first.keys, key=int) == samples.split(share, seed=seed)[0].keys
    counts = Counter(first.labels.tolist())
    assert all(abs(counts[label] - share * size) < 1.5 for label, size in enumerate(sizes))


@pytest.fixture(scope="module")
def unlabelled(numbered):
    return hr.scan(numbered(180, per_shard=90), labels=False)


def test_splits_are_random_and_may_have_several_parts(unlabelled):
    parts = unlabelled.split((0.5, 0.3, 0.2), seed=1)
    assert list(map(len, parts)) == [90, 54, 36]
    assert 30 < sum(int(key) < 90 for key in parts[0].keys) < 60
    assert parts[0].keys != unlabelled.split(0.5, seed=2)[0].keys
    for share in (0, 1, 80, (0.5, 0.4), "0.8", 0.001):
        with pytest.raises(ValueError, match="share"):
            unlabelled.split(share)


def test_a_state_tells_the_parts_of_a_split_apart(unlabelled):
    first, second = unlabelled.split(0.5)
    with pytest.raises(ValueError, match="another loader"):
        hr.Loader(second).load_state_dict(hr.Loader(first).state_dict())


@pytest.mark.parametrize("options", [{}, {"drop_last": True, "on_error": "skip"}, {"on_error": "skip"}])
def test_a_dictionary_of_fields_gives_dictionaries(numbered, options):
    source = numbered(9, bad={2} if options else ())
    fields = {"pixel_values": "image", "labels": "label", "Caption": "txt", "row": "index"}
    batches = list(hr.Loader(source, fields=fields, batch_size=4, **options))
    tuples = hr.Loader(source, fields=tuple(fields.values()), batch_size=4, **options)
    np.testing.assert_equal(batches, [dict(zip(fields, batch, strict=True)) for batch in tuples])
    assert all(batch["row"].tolist() == batch["labels"].tolist() for batch in batches)


def test_labels_cannot_be_changed_behind_a_loaders_back(numbered):
    labels = np.arange(4)
    samples = hr.scan(numbered(4), labels=labels)
    labels[:] = 9
    next(iter(hr.Loader(samples)))[1][:] = 9
    with pytest.raises(ValueError, match="read-only"):
        samples.labels[0] = 9
    assert loaded(samples, "label") == [[0, 1, 2, 3]]
