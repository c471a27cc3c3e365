"""Which folders a spec may write to, decided without running a trial."""

import json

import pytest

from headrace._harness.worker.failure import RefusalError
from headrace._suites.storage import ownership
from headrace._suites.storage.preparing import _location

N5 = {"dimensions": [64, 64], "blockSize": [32, 32], "dataType": "uint8", "compression": {"type": "raw"}}


def n5(kvstore, **more):
    return {"driver": "n5", "kvstore": kvstore, "metadata": N5, **more}


@pytest.fixture
def theirs(ts, tmp_path):
    """An array with only its first row of chunks."""
    ts.open(n5(f"file://{tmp_path}/theirs"), create=True).result()[:32] = 200
    return tmp_path / "theirs"


@pytest.fixture
def write_to(configs, tmp_path):
    def write_to(spec, **flags):
        [config] = configs(tensorstore_spec=json.dumps(spec), total_write_bytes=-1, repeat_writes=1, **flags)
        return _location(config, tmp_path)

    return write_to


def test_an_existing_array_is_recognised_however_the_spec_names_it(theirs, tmp_path, write_to, snapshot):
    (tmp_path / "link").symlink_to(theirs)
    before, modes = snapshot(theirs), {"create": True, "delete_existing": True}
    for spec in (
        n5(f"file://{theirs}", **modes),
        n5({"driver": "file", "path": str(tmp_path / "link")}, **modes),
        {"driver": "cast", "dtype": "uint16", "base": n5(f"file://{tmp_path}", path="theirs", **modes)},
    ):
        with pytest.raises(ValueError, match="--overwrite"):
            write_to(spec)
        assert write_to(spec, overwrite=True).kind == "theirs"
    assert snapshot(theirs) == before


def test_a_missing_folder_is_no_way_into_an_array(theirs, tmp_path, write_to):
    with pytest.raises(RefusalError, match=r"has '\.\.' in it"):
        write_to(n5(f"file://{tmp_path}/new/", path="../theirs"))
    with pytest.raises(RefusalError, match="lies inside the array"):
        write_to(n5(f"file://{theirs}/1"), overwrite=True)
    with pytest.raises(FileExistsError), ownership.claimed(tmp_path / "new/../theirs"):
        pass


def test_a_folder_of_other_files_is_refused_even_with_overwrite(theirs, tmp_path, write_to):
    with pytest.raises(RefusalError, match="is not empty"):
        write_to(n5(f"file://{tmp_path}"), overwrite=True)


def test_an_array_with_no_chunks_is_filled_only_with_overwrite(ts, tmp_path, configs, write_to):
    ts.open(spec := n5(f"file://{tmp_path}/array"), create=True).result()
    with pytest.raises(ValueError, match="has no chunks"):
        _location(*configs(tensorstore_spec=json.dumps(spec)), tmp_path)
    assert write_to(spec, overwrite=True).is_empty


def test_the_marker_of_a_run_that_crashed_vouches_for_nothing(tmp_path):
    with ownership.claimed(tmp_path):
        (tmp_path / "0").write_text("a chunk")
        unsealed = (tmp_path / ownership.MARKER).read_text()
        assert ownership.is_ours(tmp_path)
    assert ownership.is_ours(tmp_path)
    (tmp_path / ownership.MARKER).write_text(unsealed)
    assert not ownership.is_ours(tmp_path)


def test_a_link_that_was_added_to_our_store_makes_it_theirs(theirs, tmp_path):
    with ownership.claimed(ours := tmp_path / "ours"):
        pass
    (ours / "0").symlink_to(theirs / "0")
    assert not ownership.is_ours(ours)


def test_replacing_our_array_spares_what_was_put_beside_it(ts, tmp_path):
    with ownership.claimed(tmp_path):
        ts.open(n5(f"file://{tmp_path}"), create=True).result()[...] = 1
        (tmp_path / "notes.txt").write_text("mine")
        ownership.clear(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {ownership.MARKER, "notes.txt"}
