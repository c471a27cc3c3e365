"""What a command line comes to, and what is refused."""

import json

import pytest

from headrace._harness.worker.failure import RefusalError
from headrace._suites.storage import room

N5 = {"dimensions": [64, 64], "blockSize": [8, 8], "dataType": "uint8", "compression": {"type": "raw"}}


def spec(**changes):
    return json.dumps({"driver": "n5", "kvstore": "memory://abc/", "metadata": N5} | changes)


@pytest.fixture(autouse=True)
def _libraries():
    for name in ("tensorstore", "zarrs", "h5py"):
        pytest.importorskip(name)


def test_ts_benchmarks_flags_alone_mean_what_they_meant_there(planned, configs):
    assert planned(alsologtostderr="true")["rounds"] == 1
    [config] = configs(alsologtostderr="true")
    assert (config.library, config.store_format, config.codec, config.store) == (
        "tensorstore",
        "n5",
        "raw",
        "memory",
    )
    assert (config.shape, config.dtype, config.stored_chunks) == (
        (1024, 1024, 1024, 1),
        "uint8",
        (64, 64, 64, 1),
    )
    assert (config.strategy, config.box, config.phases) == ("random", (128, 128, 128, 1), ["read"])
    assert (config.repeat_reads, config.count("read")) == (1, 512)


def test_totals_are_rounded_up_to_boxes_and_the_box_wins_over_its_bytes(configs):
    [config] = configs(
        chunk_shape="100,0", chunk_bytes=1, total_read_bytes=-10, total_write_bytes=1, repeat_writes=1
    )
    assert (config.box, config.stored_chunks) == ((100, 1024, 1024, 1), (64, 64, 64, 1))
    assert (config.count("read"), config.count("write")) == (103, 1)


def test_no_flags_race_every_library_and_plain_flags_race_on_disk(planned, configs, tmp_path):
    assert {config.library for config in configs()} == {"tensorstore", "zarr", "zarrs", "h5py"}
    assert len(configs(folder=tmp_path)) == len(configs())
    assert planned(shape="64,64")["rounds"] is None
    assert {(config.store, config.cache) for config in configs(shape="64,64", library="all")} == {
        ("disk", "warm")
    }


def test_syncing_is_on_unless_the_context_or_the_flag_says_otherwise(configs, tmp_path):
    flags = {
        "tensorstore_spec": spec(kvstore=f"file://{tmp_path}"),
        "total_write_bytes": 1,
        "repeat_writes": 1,
    }
    off = '{"file_io_sync": false}'
    found = [
        configs(**flags, **more)[0].sync
        for more in ({}, {"context_spec": off}, {"context_spec": off, "sync": "true"})
    ]
    assert found == [True, False, True]


def test_what_a_library_lacks_is_a_skipped_row(planned):
    cases = planned(library="all", store_format="zarr3", store="memory", cache_size=1000)["cases"]
    assert [case["skip"] for case in cases] == [
        None,
        "has no chunk cache",
        "has no store in memory",
        "has only --store-format hdf5",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"tensorstore_spec": "{driver"}, "not valid JSON"),
        ({"tensorstore_spec": spec(driver="n6")}, '"n6" is not a registered'),
        ({"tensorstore_spec": spec(metadata={})}, "none can be made"),
        (
            {"tensorstore_spec": '{"driver": "array", "array": [1], "dtype": "uint8"}'},
            "memory:// and file://",
        ),
        ({"tensorstore_spec": spec(), "codec": "zstd"}, "does not go with --codec"),
        ({"context_spec": '{"cache_pol": {}}'}, "--context_spec"),
        ({"strategy": "zigzag"}, "random | sequential"),
        ({"chunk_shape": "2000,1"}, "larger than the array"),
        ({"chunk_shape": "1,1,1,1,1"}, "has 5 dimensions"),
        ({"chunk_bytes": 0}, "must give the box"),
        ({"box": "1,1", "chunk_shape": "1,1"}, "does not go with --chunk_shape"),
        ({"total_read_bytes": 0}, "both 0"),
        ({"total_read_bytes": 0, "total_write_bytes": -1}, "needs --repeat_writes"),
        ({"store": "memory", "cache": "cold"}, "store is in memory"),
        ({"data": "/no/such/array"}, "no such file"),
        ({"folder": "/no/such/folder"}, "no such folder"),
    ],
)
def test_bad_input_gets_one_clear_message(planned, flags, message):
    with pytest.raises(RefusalError) as refusal:
        planned(**flags)
    assert message in str(refusal.value)
    assert "source locations" not in str(refusal.value)


def test_what_would_not_fit_is_refused(configs, tmp_path):
    [config] = configs(shape="100000,100000,100000", store="memory")
    with pytest.raises(ValueError, match="1,001 TB of memory"):
        room.check_memory(config)
    with pytest.raises(ValueError, match="1,000 TB on the disk"):
        room.check_disks([(tmp_path / "new", config.layout.nbytes)])
