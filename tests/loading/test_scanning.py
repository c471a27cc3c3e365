"""How `scan` settles the medium, splits names and copes with the locale."""

import os
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import headrace as hr
from headrace._loading.samples import scanning
from headrace._loading.samples.rules.name_parts import NameParts

IN_THE_C_LOCALE = """
import headrace as hr
for source in "rows.jsonl", {"image": ["caf\\u00e9.png"]}, "all.zip":
    print(*(texts for _, texts in hr.Loader(source, fields=("image", "txt"))))
"""


@given(st.lists(st.text("ab./é\udcff", max_size=5), max_size=12))
def test_names_agree_in_a_part_just_where_their_texts_do(names):
    folders = [name[: name.rfind("/") + 1] for name in names]
    cuts = [name.rpartition("/")[2].partition(".") for name in names]
    keys = [folder + stem for folder, (stem, _, _) in zip(folders, cuts, strict=True)]
    for places, texts in zip(NameParts.of(names), (folders, keys, [cut[2] for cut in cuts]), strict=True):
        assert places.tolist() == [texts.index(text) for text in texts]


def test_what_is_wrong_with_a_source_of_videos_is_not_hidden(folder):
    source = folder({"a.mp4": b"", "metadata.jsonl": b'{"file_name": "a.mp4"}'})
    assert hr.scan(source).keys == ["a.mp4"]
    with pytest.raises(ValueError, match="species"):
        hr.scan(source, columns={"label": "species"})
    with pytest.raises(FileNotFoundError, match="root="):
        hr.scan({"path": ["elsewhere.mp4"]})


@pytest.mark.parametrize("pattern", ["", "*/*.mp4", "*", "{cat,dog}/1.mp4"])
def test_videos_are_found_without_being_asked_for(folder, pattern):
    samples = hr.scan(folder({"cat/1.mp4": b"", "dog/1.mp4": b""}) / pattern)
    assert repr(samples).startswith("2 videos")


def test_videos_that_are_named_one_by_one_are_videos(folder):
    source = folder({"cat/1.mp4": b"", "dog/1.mp4": b""})
    assert repr(hr.scan(sorted(source.glob("*/*")))).startswith("2 videos")


def test_classes_match_folders_whose_accents_macos_has_split_off(folder):
    samples = hr.scan(folder({"cafe\u0301/1.png": b"", "tea/1.png": b""}), classes=["tea", "caf\u00e9"])
    assert samples.labels.tolist() == [1, 0]


@pytest.mark.parametrize("gap", [float("nan"), None, ""])
def test_a_gap_in_a_list_of_text_labels_is_no_class(folder, gap):
    samples = hr.scan(folder({f"{i}.png": b"" for i in range(3)}), labels=["dog", gap, "cat"])
    assert (samples.classes, samples.keys) == (["cat", "dog"], ["0.png", "2.png"])


def test_printing_says_when_either_of_two_files_could_be_the_image(folder):
    source = folder({f"{i}.{ending}": b"" for i in range(3) for ending in ("jpg", "png", "txt")})
    assert "could be its .jpg or its .png" in repr(hr.scan(source))


def test_a_refusal_of_images_takes_one_scan(tar, monkeypatch):
    scans, catalog_of = [], scanning.catalog_of
    monkeypatch.setattr(scanning, "catalog_of", lambda *given: scans.append(given) or catalog_of(*given))
    with pytest.raises(ValueError, match="holds no images"):
        hr.scan([tar({"1.png": b""}), tar({"notes.txt": b""})])
    assert len(scans) == 1


def test_a_tar_of_tars_is_refused_with_a_remedy_that_works(tar, folder):
    inner = {f"{name}.tar": tar({f"{name}_1.JPEG": b""}).read_bytes() for name in ("n01", "n02")}
    with pytest.raises(ValueError, match=r'holds archives, such as n01\.tar.*unpack.*labels="archive"'):
        hr.scan(tar(inner))
    assert hr.scan(folder(inner), labels="archive").classes == ["n01", "n02"]


def test_names_beyond_ascii_load_in_the_c_locale(tmp_path):
    Image.fromarray(np.zeros((4, 4), np.uint8)).save(tmp_path / "café.png")
    (tmp_path / "café.txt").write_text("found")
    (tmp_path / "rows.jsonl").write_bytes('{"image": "café.png"}'.encode())
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name in "café.png", "café.txt":
            archive.write(tmp_path / name, name)
    settings = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0"}
    command = [sys.executable, "-c", IN_THE_C_LOCALE]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["['found']"] * 3, done.stderr
