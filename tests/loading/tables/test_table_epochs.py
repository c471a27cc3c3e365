import json
import re
import subprocess
import sys
import threading
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_equal

import headrace as hr

ROWS = 1000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, n = tmp_path_factory.mktemp("tables"), np.arange(ROWS)
    triples = pa.FixedSizeListArray.from_arrays(n.repeat(3).astype("f4"), 3)
    table = pa.table({"n": n, "short": n.astype("i2"), "odd": n % 2 > 0, "text": n.astype(str), "v": triples})
    (folder / "_temporary").mkdir()
    for name, part in {"0": table[:700], "1": table[700:], ".0": table, "_temporary/0": table}.items():
        pq.write_table(part, folder / f"{name}.parquet", 90)
    return folder


def numbers(batches):
    return [batch["n"].tolist() for batch in batches]


@pytest.mark.parametrize("pattern", ["", "**", "**/*.parquet", "*.parquet", "{0..1}.parquet"])
def test_without_shuffling_rows_come_in_order(folder, pattern):
    loader = hr.TableLoader(folder / pattern, ["text", "n"], batch_size=300)
    assert numbers(loader) == [list(range(at, min(at + 300, ROWS))) for at in range(0, ROWS, 300)]
    assert (len(loader), list(next(iter(loader)))) == (4, ["text", "n"])


@pytest.mark.parametrize("seed", range(25))
def test_ranks_share_each_row_once_and_resume_anywhere(folder, whole, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    world_size, batch_size = int(rng.integers(1, 4)), int(rng.integers(1, 200))
    options = {"batch_size": batch_size, "shuffle": True, "shuffle_buffer": int(1500 ** rng.random())}
    options |= {"seed": seed, "world_size": world_size, "repeat_samples": False}
    shares = [whole(folder, rank=rank, **options) for rank in range(world_size)]
    assert sorted(n for share in shares for n in share["n"]) == list(range(ROWS))
    n = shares[0]["n"]
    assert_equal(shares[0], {"n": n, "short": n, "odd": n % 2, "text": n.astype(str), "v": np.c_[n, n, n]})

    monkeypatch.setattr("headrace._loading.tables.pool._STEP_ROWS", int(rng.integers(5, 90)))
    first, second = (hr.TableLoader(folder, rank=0, workers=workers, **options) for workers in (1, 3))
    before = numbers(islice(first, int(rng.integers(len(first)))))
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert [row for batch in before + numbers(second) for row in batch] == n.tolist()


def test_a_table_within_the_buffer_is_permuted_in_full_and_anew_each_epoch(folder, whole):
    loader = hr.TableLoader(folder, shuffle=True)
    first, second = whole(loader)["n"], whole(loader)["n"]
    assert np.abs(np.corrcoef([first, second, np.arange(ROWS)]) - np.eye(3)).max() < 0.1


def test_changing_a_batch_changes_no_other(folder):
    seen = []
    for batch in hr.TableLoader(folder, shuffle=True, shuffle_buffer=50):
        seen += batch["n"].tolist()
        batch["n"][:] = -1
    assert sorted(seen) == list(range(ROWS))


def test_closing_during_an_epoch_ends_the_threads(folder):
    before = set(threading.enumerate())
    with hr.TableLoader(folder, shuffle_buffer=10) as loader:
        batches = iter(loader)
        next(batches)
    assert set(threading.enumerate()) <= before


def test_output_converts_numbers_and_leaves_text(folder):
    torch = pytest.importorskip("torch")
    batch = next(iter(hr.TableLoader(folder, batch_size=2, output="torch")))
    assert torch.equal(batch["v"], torch.tensor([[0.0] * 3, [1.0] * 3]))
    assert (batch["odd"].dtype, batch["text"].tolist()) == (torch.bool, ["0", "1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["Text"]}, "no column 'Text'.*did you mean 'text'"),
        ({"columns": "n"}, "columns must be a list"),
        ({"dtypes": {"m": "f4"}}, "dtypes names 'm'"),
        ({"dtypes": {"n": "U3"}}, "must be str, object"),
        ({"delimiter": ";;"}, "delimiter must be one"),
        ({"decimal": ";"}, "decimal must be"),
        ({"encoding": "nonesuch"}, "encoding must be"),
        ({"header": 0}, "header must be at least 1"),
    ],
)
def test_a_wrong_argument_is_named(folder, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hr.TableLoader(folder, **options)


def test_without_pyarrow_the_error_gives_the_install_command():
    code = "import sys; sys.modules['pyarrow'] = None; import headrace as hr; hr.Loader; hr.TableLoader('x')"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "`pip install pyarrow`" in result.stderr


def test_the_manuals_example_runs(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[3] / "docs/guides/layout.md").read_text()
    (tmp_path / "trips").mkdir()
    (tmp_path / "trips/may.csv").write_text("city;distance;fare\nKöln;1,5;7\nBonn;12,25;31\n")
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"## Rows of features\n.*?```py\n(.*?)```", page, re.DOTALL)[1], {})
    assert "(2,) float32 19.0" in capsys.readouterr().out
