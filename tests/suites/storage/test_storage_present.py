"""The row for the user's present layout is stored just as their array is."""

import numpy as np
import pytest

import headrace as hr
from headrace._suites import files

h5py, zarr = pytest.importorskip("h5py"), pytest.importorskip("zarr")
pytestmark = pytest.mark.usefixtures("ts")

VALUES = np.random.default_rng(0).integers(0, 1000, (3, 200, 300)).astype("int32")
OVERSIZED = (64, 100, 100)


def hdf5(path, values=VALUES, **settings):
    with h5py.File(path / "a.h5", "w") as file:
        file.create_dataset("a", data=values, **settings)
    return path / "a.h5"


def zarr_array(path, **settings):
    zarr.create_array(path / "a.zarr", data=VALUES, **settings)
    return path / "a.zarr"


@pytest.fixture
def present(raced_here, planned):
    """The metrics of the one trial that stands for the present layout."""

    def present(data, **flags):
        knobs = planned(data=data, box="0,0,0")["cases"][0]["knobs"]
        own = {"stored_chunks": ",".join(map(str, knobs["stored_chunks"])), "codec": knobs["codec"]}
        [trial] = raced_here(data=data, box="0,0,0", **own, **flags).trials
        metrics = {name: metric["value"] for name, metric in trial.metrics.items()}
        assert metrics["is_present_layout"] == 1
        return metrics

    return present


@pytest.mark.parametrize(
    "settings",
    [
        {"chunks": OVERSIZED, "maxshape": (None,) * 3},
        {"chunks": (3, 100, 100), "compression": "gzip", "compression_opts": 9, "shuffle": True},
        {"chunks": (3, 100, 100), "compression": "lzf"},
        {"chunks": (3, 100, 100), "scaleoffset": 0},
        {"values": VALUES.astype(">i4")},
    ],
    ids=["oversized", "shuffled", "lzf", "scaled", "unchunked"],
)
def test_hdf5_takes_the_room_of_the_real_file(present, tmp_path, settings):
    data = hdf5(tmp_path, **settings)
    assert present(data)["size_on_disk"] == pytest.approx(data.stat().st_size, abs=8192)


@pytest.mark.parametrize("library", ["tensorstore", "zarr"])
@pytest.mark.parametrize(
    "settings",
    [
        {"chunks": OVERSIZED, "compressors": None},
        {"chunks": (4, 50, 50), "shards": (64, 400, 400), "compressors": None},
        {"chunks": (3, 200, 300), "zarr_format": 2, "order": "F", "compressors": {"id": "bz2", "level": 1}},
        {"chunks": (3, 200, 300), "compressors": {"name": "gzip", "configuration": {"level": 0}}},
    ],
    ids=["oversized", "shards", "bz2", "level"],
)
def test_zarr_takes_the_room_of_the_real_folder(present, tmp_path, settings, library):
    data = zarr_array(tmp_path, **settings)
    size = present(data, library=library)["size_on_disk"]
    assert size == pytest.approx(files.size_on_disk(data), abs=8192)


@pytest.mark.parametrize("library", ["tensorstore", "zarr", "h5py"])
def test_oversized_chunks_count_in_the_amplification_and_in_memory(present, tmp_path, library):
    if library == "h5py":
        data = hdf5(tmp_path, chunks=OVERSIZED, maxshape=(None,) * 3)
    else:
        data = zarr_array(tmp_path, chunks=OVERSIZED, compressors=None)
    metrics = present(data, library=library, store="memory")
    assert metrics["read_amplification"] == pytest.approx(64 / 3)
    assert metrics["size_in_memory"] == pytest.approx(VALUES.nbytes * 64 / 3, rel=0.01)


def test_an_external_datasets_file_is_never_written(present, tmp_path, snapshot):
    (folder := tmp_path / "theirs").mkdir()
    data = hdf5(folder, external=[(folder / "values.bin", 0, VALUES.nbytes)])
    before = snapshot(folder)
    present(data, total_write_bytes=-1, repeat_writes=1)
    assert snapshot(folder) == before


def test_resume_goes_on_with_the_same_array_and_refuses_another(tmp_path):
    def race(rounds):
        axes = {"data": tmp_path / "a.h5", "folder": tmp_path, "stored_chunks": (1, 200, 300), "codec": "raw"}
        return hr.run("storage", axes, quick=True, rounds=rounds, output=tmp_path / "run.json", resume=True)

    hdf5(tmp_path)
    race(1)
    (tmp_path / "unrelated").write_text("in --folder")
    assert len(race(2).cases[0].trials) == 2
    hdf5(tmp_path, VALUES + 1)
    with pytest.raises(ValueError, match=r"a\.h5 .* has changed"):
        race(3)
