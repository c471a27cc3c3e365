"""Rows that go through the slots, against a shuffle buffer of plain numbers."""

from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_equal

import headrace as hr
from headrace._loading import _native
from headrace._loading.order.shuffle_buffer import ShuffleBuffer
from headrace._loading.random_keys import keys, state_before

ROWS = 7001


@pytest.mark.parametrize("count", [1, 2, 3, 1000, 2**16, 100_000, 2**32 - 1])
def test_slots_are_exact_remainders(count):
    slots = np.empty(50_000, np.uint32)
    _native.draw_slots(slots, count, state_before(0, 3, 4))
    assert_equal(slots, keys(np.arange(len(slots)), 3, 4) % np.uint64(count))


@pytest.mark.parametrize("size", [0, 1, 40, 500])
@pytest.mark.parametrize("count", [None, 250, 300])
@pytest.mark.parametrize("delivered", [0, 7, 280])
def test_moves_give_the_order_of_pushes(size, count, delivered):
    pushed, moved = (ShuffleBuffer(size, 1, 2, first=5, count=count, delivered=delivered) for _ in "ab")
    expected = [*pushed.push(np.arange(300)).due, *pushed.finish().due]
    arrivals, held, order = iter(range(300)), {}, []
    for move in [*(move for part in (3, 100, 150, 47) for move in moved.moves(part)), *moved.last_moves()]:
        for row in range(move.rows):
            item = next(arrivals) if move.arrives else None
            if move.slots is not None:
                item, held[move.slots[row]] = held.get(move.slots[row]), item
            order += [item] if move.due else []
    assert order == expected


@pytest.mark.parametrize("skipped", [0, 11])
@pytest.mark.parametrize("shuffle", [False, True])
def test_cells_of_every_width_and_text_stay_with_their_rows(tmp_path, shuffle, skipped):
    rng = np.random.default_rng(0)
    columns = {"n": np.arange(ROWS)}
    for kind, count in {"i1": 3, "i2": 3, "f4": 23, "f8": 10}.items():
        columns |= {f"{kind}_{i}": rng.integers(-100, 100, ROWS).astype(kind) for i in range(count)}
    columns["gaps"] = pa.array(np.arange(ROWS, dtype="i4"), mask=rng.random(ROWS) < 0.3)
    columns["kind"] = rng.choice(np.array(["a", "é", "", None]), ROWS)
    columns["text"] = [None if n % 7 == 0 else f"{n}ü" * (n % 300) for n in range(ROWS)]
    columns["text"][1] = "long" * 2**19
    pq.write_table(table := pa.table(columns), path := tmp_path / "wide.parquet", 2501)
    options = {"batch_size": 301, "shuffle": shuffle, "shuffle_buffer": 900}
    with hr.TableLoader(path, **options) as first, hr.TableLoader(path, **options) as resumed:
        batches = list(islice(first, skipped))
        resumed.load_state_dict(first.state_dict())
        batches += resumed
    order = np.argsort(np.concatenate([batch["n"] for batch in batches]))
    for name in columns:
        assert_equal(np.concatenate([batch[name] for batch in batches])[order], table[name].to_numpy())


def test_text_that_is_not_utf8_makes_a_bad_row(tmp_path):
    text = pa.array([b"one", b"\xff", b"three"]).view(pa.string())
    pq.write_table(pa.table({"text": text}), path := tmp_path / "text.parquet")
    with hr.TableLoader(path, on_error="skip") as loader:
        assert [batch["text"].tolist() for batch in loader] == [["one", "three"]]
        assert "not UTF-8" in str(loader.errors[0])
