"""`shuffle=True` on sorted data. Budgets are scaled down, so that small files outgrow the buffer."""

import os
import resource
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from headrace._loading.order import Shards
from headrace._loading.order.mixing import FILES, ROWS, Budget, choose_mixing
from headrace._loading.order.ranks import Ranks
from headrace._loading.order.streamed import Streamed

MIB = 2**20


def mixed(labels, everything, size):
    """The classes in a batch, as a share of those that a permutation gives."""

    def classes(values):
        return np.mean(
            [len(set(values[at : at + size].tolist())) for at in range(0, len(values) - size + 1, size)]
        )

    return classes(np.asarray(labels)) / classes(np.random.default_rng(0).permutation(everything))


def column(loader, name=0):
    return np.concatenate([batch[name] for batch in loader])


@pytest.fixture
def small_buffer(monkeypatch):
    """Of 100 samples or 2,000 rows, with the usual room for open shards."""
    monkeypatch.setattr(hr.Loader, "_budget", Budget(400 * MIB, 4 * MIB))
    monkeypatch.setattr(hr.TableLoader, "_budget", Budget(2000 * 2**16, 2**16))


@pytest.fixture
def sorted_shards(tar):
    def write(classes, each, shards):
        names = [f"{label:03}/{i}.jpg" for label in range(classes) for i in range(each)]
        return [
            tar(dict.fromkeys(part.tolist(), b"x"), mode="w:gz") for part in np.array_split(names, shards)
        ]

    return write


@pytest.mark.parametrize(
    ("budget", "shards", "each", "sample_bytes", "open_bytes", "classes", "world_size"),
    [
        (FILES, 1000, 300, 110_000, MIB // 4, 1000, 1),
        (FILES, 1000, 300, 110_000, MIB // 4, 100, 4),
        (FILES, 100, 150, 110_000, MIB // 4, 100, 8),
        (FILES, 3000, 5, 110_000, MIB, 1000, 1),
        (FILES, 750, 100, 50_000, 5 * MIB, 101, 1),
        (ROWS, 2000, 100, 10_000, MIB, 1000, 1),
        (ROWS, 3, 100_000, 2000, 8 * MIB, 10, 1),
    ],
)
def test_the_default_budgets_mix_data_of_real_sizes(
    budget, shards, each, sample_bytes, open_bytes, classes, world_size
):
    sizes, labels = np.full(shards, each), np.arange(shards * each) * classes // (shards * each)
    mixing = choose_mixing(
        Shards(sizes, lambda: sample_bytes, open_bytes, can_split=budget is ROWS), budget, None, world_size
    )
    assert mixing.buffer * sample_bytes <= budget.buffer_bytes
    assert mixing.lanes * open_bytes <= 512 * MIB
    order = Streamed(sizes, 0, mixing).preview(Ranks(world_size - 1, world_size, False), len(labels))
    assert mixed(labels[order], labels, 256) > 0.8


@pytest.mark.parametrize("is_local", [False, True])
def test_the_buffer_is_bounded_in_bytes_unless_a_number_is_given(is_local):
    scans = Shards(np.array([1200]), lambda: 3 * MIB, is_local=is_local)
    assert 80 < choose_mixing(scans, FILES, None, 1).buffer <= 170
    assert choose_mixing(scans, FILES, 1000, 1).buffer == 1000


@pytest.mark.parametrize("rows_in_a_group", [20, 5000])
def test_sorted_parquet_images_are_mixed(tmp_path, rows_in_a_group):
    labels = np.arange(10_000) // 50
    pq.write_table(
        pa.table({"image": [b"x"] * len(labels), "label": labels}), tmp_path / "a.parquet", rows_in_a_group
    )
    for ranks in {}, {"rank": 1, "world_size": 4}:
        assert (
            mixed(
                column(hr.Loader(tmp_path, fields=("label",), shuffle=True, batch_size=256, **ranks)),
                labels,
                256,
            )
            > 0.9
        )


@pytest.mark.parametrize(("each", "world_size"), [(40, 1), (10, 4)])
def test_many_sorted_shards_are_mixed_alike_for_any_fields_and_resume(
    small_buffer, sorted_shards, each, world_size
):
    shards, options = sorted_shards(40, each, 40), {"shuffle": True, "rank": 0, "world_size": world_size}
    first, second = (
        hr.Loader(shards, fields=("label", "key", "encoded"), batch_size=32, **options) for _ in "ab"
    )
    batches = list(islice(first, 2))
    second.load_state_dict(first.state_dict())
    batches += second
    assert mixed(column(batches), np.arange(40).repeat(each), 32) > 0.8
    other = hr.Loader(shards, fields=("key",), batch_size=7, workers=1, **options)
    assert column(other).tolist() == column(batches, 1).tolist()


def test_one_large_sorted_shard_is_refused_with_remedies_that_work(small_buffer, sorted_shards, tar):
    [shard], labels = sorted_shards(20, 50, 1), np.arange(20).repeat(50)
    with pytest.raises(ValueError, match=r"cannot mix.*plain \.tar.*random order.*shuffle_buffer=1000 "):
        hr.Loader(shard, shuffle=True)
    names = (
        np.random.default_rng(0).permutation([f"{label}/{i}.jpg" for i, label in enumerate(labels)]).tolist()
    )
    for source, options in [
        (shard, {"shuffle_buffer": 1000}),
        (tar(dict.fromkeys(sorted(names), b"x")), {}),
        (tar(dict.fromkeys(names, b"x"), mode="w:gz"), {}),
    ]:
        assert mixed(column(hr.Loader(source, fields=("label",), shuffle=True, **options)), labels, 32) > 0.9
    assert len(column(hr.Loader(shard, fields=("label",), shuffle=True, shuffle_buffer=5))) == 1000


def write_sorted_table(path, rows, rows_in_a_part):
    n = np.arange(rows)
    if path.suffix == ".parquet":
        text = np.where(n % 5, n.astype(str), None)
        pq.write_table(pa.table({"n": n, "text": text, "kind": (n % 3).astype(str)}), path, rows_in_a_part)
        return path
    for part in np.split(n, rows // rows_in_a_part):
        lines = (f"{i},{i if i % 5 else ''},{i % 3}\n" for i in part)
        path.with_stem(f"{part[0]:09}").write_text("n,text,kind\n" + "".join(lines))
    return path.parent


@pytest.mark.parametrize(
    ("name", "rows", "rows_in_a_part", "world_size"),
    [
        ("t.parquet", 40_000, 1000, 1),
        ("t.parquet", 40_000, 10_000, 1),
        ("t.parquet", 8000, 8000, 3),
        ("t.csv", 40_000, 2000, 1),
    ],
)
def test_sorted_tables_are_mixed_alike_for_any_columns_and_resume(
    small_buffer, tmp_path, name, rows, rows_in_a_part, world_size
):
    source, options = (
        write_sorted_table(tmp_path / name, rows, rows_in_a_part),
        {"shuffle": True, "rank": 0, "world_size": world_size},
    )
    first, second = (
        hr.TableLoader(source, batch_size=256, dtypes={"text": str, "kind": str}, **options) for _ in "ab"
    )
    batches = list(islice(first, len(first) // 2))
    second.load_state_dict(first.state_dict())
    batches += second
    n = column(batches, "n")
    assert len(set(n)) == len(n) == -(-rows // world_size)
    assert mixed(n * 16 // rows, np.arange(rows) * 16 // rows, 256) > 0.8
    assert column(batches, "text").tolist() == [str(i) if i % 5 else None for i in n]
    assert column(batches, "kind").tolist() == [str(i % 3) for i in n]
    assert (
        column(hr.TableLoader(source, ["n"], batch_size=999, workers=3, **options), "n").tolist()
        == n.tolist()
    )


def test_bad_rows_keep_their_places_when_shards_take_turns(small_buffer, tmp_path):
    def rows(**options):
        loaders = [
            hr.TableLoader(tmp_path, shuffle=True, rank=r, world_size=2, repeat_samples=False, **options)
            for r in (0, 1)
        ]
        return [int(n) for loader in loaders for n in column(loader, "n") if n != "x"]

    for part in np.split(np.arange(6000), 6):
        (tmp_path / f"{part[0]}.csv").write_text("n\n" + "".join(f"{n}\n" if n % 7 else "x\n" for n in part))
    skipping = rows(dtypes={"n": int}, on_error="skip")
    assert skipping == rows(dtypes={"n": str})
    assert sorted(skipping) == [n for n in range(6000) if n % 7]


def test_the_order_is_the_same_with_too_few_descriptors_for_all_shards(small_buffer, tmp_path):
    n = np.arange(12_000)
    pq.write_table(pa.table({"n": n, "wide": [str(i) * 30 for i in n]}), tmp_path / "t.parquet", 120)
    loader = hr.TableLoader(tmp_path, shuffle=True, workers=1)
    expected, limits = column(loader, "n"), resource.getrlimit(resource.RLIMIT_NOFILE)
    loader.set_epoch(0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("headrace._loading.samples.tables.parquet._SPARING_PIECE_BYTES", 1000)
        resource.setrlimit(resource.RLIMIT_NOFILE, (len(os.listdir("/dev/fd")) + 30, limits[1]))  # noqa: PTH208
        try:
            assert column(loader, "n").tolist() == expected.tolist()
        finally:
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
