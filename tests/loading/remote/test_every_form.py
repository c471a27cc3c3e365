"""A folder, its tar, its zip and their copies in a bucket hold the same samples, with the same labels."""

import os
import shutil
import tarfile
import warnings

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import headrace as hr

FOLDERS = st.lists(st.sampled_from(["cat", "Dog", "cat-like", "é 猫", "_other", ".cache"]), max_size=2)
STEMS = st.sampled_from(["1", "2", "10", "img.1", "img.2", "a b", "._1"])
ENDINGS = st.sampled_from(
    [
        ("jpg",),
        ("jpg",),
        ("PNG",),
        ("jpg", "txt"),
        ("jpg", "seg.png", "txt"),
        ("jpg", "png"),
        ("md",),
        ("jxl",),
    ]
)
TREES = st.builds(
    lambda top, groups, has_labels: {
        "/".join([*top, *folders, f"{stem}.{ending}"])
        for folders, stem, endings in groups
        for ending in (*endings, *["cls"] * (has_labels and stem != "10"))
    },
    st.sampled_from([(), (), ("train",)]),
    st.lists(st.tuples(FOLDERS, STEMS, ENDINGS), min_size=1, max_size=12),
    st.sampled_from([False, False, True]),
)


def found(source, fields, **options):
    """What a loader gives, in an order of its own, or the kind of its refusal. Each file holds its name."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            hr.Loader(source, fields=fields, on_error="skip", **options) as loader,
        ):
            rows = sorted(row for batch in loader for row in zip(*map(list, batch), strict=True))
            return rows, loader.classes, len(loader.errors)
    except (ValueError, FileNotFoundError):
        return "refused"


@settings(max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(names=TREES, member=st.sampled_from([(), (), ("txt",), ("png",)]))
def test_every_form_of_a_random_tree_gives_the_same(minio, folder, tmp_path_factory, names, member):
    root = folder({name: b"%d" % len(name) if name.endswith("cls") else name.encode() for name in names})
    packed, fields = tmp_path_factory.mktemp("packed"), ("encoded", "label", *member)
    forms = [shutil.make_archive(packed / "data", kind, root) for kind in ("tar", "gztar", "zip")]
    expected = found(root, fields)
    for form in forms:
        assert found(form, fields) == expected, form
    in_bucket = {"storage_options": minio.options}
    assert found(minio.publish(root), fields, **in_bucket) == expected
    url = minio.publish(packed)
    assert found(f"{url}/data.zip", fields, **in_bucket) == expected
    if expected != "refused" and not member:
        for name in ("data.tar", "data.tar.gz"):
            with warnings.catch_warnings(action="ignore"):
                scanned = hr.scan(f"{url}/{name}", **in_bucket)
            assert found(scanned, fields) == expected, name


@settings(max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    tree=st.dictionaries(
        st.sampled_from(["ant", "Bee", "cat", "cat-like", "é"]),
        st.sets(st.sampled_from(["1.jpg", "10.JPEG", "2.png", "old/3.jpg", "old/x/4.jpg", "notes.txt"])),
        min_size=2,
    ).filter(lambda tree: sum(any("txt" not in name for name in names) for names in tree.values()) > 1),
    shards=st.integers(1, 3),
    top=st.sampled_from(["", "train/"]),
)
def test_class_folders_give_imagefolders_labels_however_they_are_packed(
    web, folder, tmp_path_factory, tree, shards, top
):
    datasets = pytest.importorskip("torchvision.datasets")
    files = {
        f"{kind}/{name}": f"{kind}/{name}".encode()
        for kind, names in tree.items()
        for name in [".keep", *names]
    }
    root, packed = folder(files), tmp_path_factory.mktemp("shards")
    reference = datasets.ImageFolder(root, allow_empty=True)
    rows = sorted((os.path.relpath(path, root).encode(), label) for path, label in reference.samples)
    pictures = sorted(name.decode() for name, _ in rows)
    for shard in range(shards := min(shards, len(pictures))):
        with tarfile.open(packed / f"{shard}.tar", "w") as archive:
            for name in sorted({*pictures[shard::shards], *files.keys() - pictures}):
                archive.add(root / name, top + name)
    for source in (root, packed, web.publish(packed)):
        assert found(source, ("encoded", "label")) == (rows, reference.classes, 0), source
