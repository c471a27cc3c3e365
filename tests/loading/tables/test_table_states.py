"""A table's state holds for its own files alone, and through bad rows."""

import shutil
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr


def write(path, numbers):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".csv":
        path.write_text("n\n" + "".join(f"{n}\n" for n in numbers))
    else:
        pq.write_table(pa.table({"n": list(numbers)}), path, compression="none", use_dictionary=False)
    return path


def numbers(batches):
    return [batch["n"].tolist() for batch in batches]


@pytest.mark.parametrize("name", ["part.csv", "part.parquet"])
def test_a_state_is_refused_for_other_files_of_the_same_name_and_size(tmp_path, name):
    may, june = write(tmp_path / "may" / name, range(10, 20)), write(tmp_path / "june" / name, range(20, 30))
    assert may.stat().st_size == june.stat().st_size
    loader = hr.TableLoader([may, june], batch_size=10)
    next(iter(loader))
    with pytest.raises(ValueError, match="from another loader"):
        hr.TableLoader([june, may], batch_size=10).load_state_dict(loader.state_dict())
    moved = hr.TableLoader([shutil.copy(may, tmp_path), june], batch_size=10)
    moved.load_state_dict(loader.state_dict())
    assert numbers(moved) == [list(range(20, 30))]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"drop_last": True},
        {"rank": 0, "world_size": 2},
        {"rank": 0, "world_size": 2, "repeat_samples": True},
        {"rank": 1, "world_size": 2, "shuffle": True, "shuffle_buffer": 20},
        {"rank": 0, "world_size": 2, "shuffle": True, "shuffle_buffer": 20, "drop_last": True},
    ],
)
def test_an_epoch_with_bad_rows_resumes_exactly_from_every_batch(tmp_path, options):
    path = write(
        tmp_path / "t.csv", ("x" if 30 <= n < 75 or n % 17 == 16 or 130 <= n < 170 else n for n in range(200))
    )

    def make():
        return hr.TableLoader(path, dtypes={"n": int}, batch_size=8, on_error="skip", workers=1, **options)

    unbroken = numbers(make())
    for stop in range(1, len(unbroken)):
        first, second = make(), make()
        before = numbers(islice(first, stop))
        second.load_state_dict(first.state_dict())
        assert before + numbers(second) == unbroken


def test_a_version_1_state_resumes_into_its_batch(tmp_path):
    state = {
        "version": 1,
        "epoch": 0,
        "batch": 3000,
        "seed": 0,
        "shuffle": True,
        "shuffle_buffer": 50,
        "batch_size": 4,
        "drop_last": False,
        "world_size": 1,
        "repeat_samples": False,
        "samples": 25000,
        "data": "a54dd6763c54a15c",
    }
    (tmp_path / "t.csv").write_text("n,text\n" + "".join(f"{n},{'x' * 90}\n" for n in range(25_000)))
    loader = hr.TableLoader(tmp_path, batch_size=4, shuffle=True, shuffle_buffer=50)
    loader.load_state_dict(state)
    assert numbers(islice(loader, 1)) == [[22971, 22936, 22912, 22938]]
