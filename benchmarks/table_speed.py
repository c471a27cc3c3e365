"""How do shuffled batches compare with pyarrow's scan? Does memory grow?

headrace run benchmarks/table_speed.py::speed
headrace run benchmarks/table_speed.py::memory --rounds 1
"""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet as pq

import headrace as hr

Shape = Literal["floats", "mixed", "embeddings", "text"]

GROUP_ROWS = {"floats": 1 << 17, "mixed": 1 << 17, "embeddings": 1 << 13, "text": 1 << 15}


def row_group(shape: Shape, number: int) -> pa.Table:
    rng, rows = np.random.default_rng(number), GROUP_ROWS[shape]
    columns: dict[str, object] = {"id": np.arange(rows) + number * rows}
    words = np.array([rng.bytes(4).hex() for _ in range(1000)], object)
    if shape == "floats":
        columns |= {f"x{i}": rng.standard_normal(rows, np.float32) for i in range(28)}
    elif shape == "mixed":
        columns |= {f"price{i}": rng.gamma(2, 9, rows).round(2) for i in range(6)}
        columns |= {
            f"count{i}": pa.array(rng.poisson(40, rows), mask=rng.random(rows) < i / 20) for i in range(6)
        }
        columns |= {f"kind{i}": rng.choice(words[:50], rows) for i in range(2)}
        columns["time"] = rng.integers(16 * 10**14, 17 * 10**14, rows).astype("datetime64[us]")
    elif shape == "embeddings":
        columns["vector"] = pa.FixedSizeListArray.from_arrays(
            rng.standard_normal(rows * 256, np.float32), 256
        )
    else:
        columns["text"] = [" ".join(row) for row in rng.choice(words, (rows, 30))]
    return pa.table(columns)


def write(path: Path, shape: Shape, groups: int) -> str:
    """With pyarrow's defaults, which for Parquet are Snappy and dictionaries."""
    open_writer = pq.ParquetWriter if path.suffix == ".parquet" else pyarrow.csv.CSVWriter
    with open_writer(path, row_group(shape, 0).schema) as writer:
        for number in range(groups):
            writer.write_table(row_group(shape, number))
    return str(path)


@hr.benchmark
def speed(
    state: hr.State,
    shape: Shape = hr.workload(),
    groups: int = hr.workload(16),
    batch_size: int = hr.workload(1024),
    shuffle_buffer: int = hr.workload(100_000),
    reader: Literal["read_table", "iter_batches", "scanner", "headrace"] = hr.knob(),
) -> None:
    """pyarrow's three scans use all cores and their own batch sizes, and neither shuffle nor convert."""
    path, rows = state.prepared[f"{shape}-{groups}"], groups * GROUP_ROWS[shape]
    with hr.TableLoader(path, batch_size=batch_size, shuffle=True, shuffle_buffer=shuffle_buffer) as loader:
        scans: dict[str, Callable[[], int]] = {
            "read_table": lambda: len(pq.read_table(path)),
            "iter_batches": lambda: sum(map(len, pq.ParquetFile(path).iter_batches())),
            "scanner": lambda: sum(map(len, pyarrow.dataset.dataset(path).to_batches())),
            "headrace": lambda: sum(len(batch["id"]) for batch in loader),
        }
        state.measure(scans[reader], items=rows, item="row", iterations=5)
        state.check(scans[reader]() == rows, "rows are missing")
        if reader == "headrace":
            ids = np.concatenate([batch["id"] for batch in loader])
            state.check(np.array_equal(np.sort(ids), np.arange(rows)), "rows are lost or doubled")


@speed.prepare
def _write_shapes(run: hr.Preparation) -> dict[str, str]:
    wanted = {f"{case['shape']}-{case['groups']}": (case["shape"], case["groups"]) for case in run.cases}
    return {name: write(run.scratch / f"{name}.parquet", *table) for name, table in wanted.items()}


@hr.benchmark
def memory(
    state: hr.State, format: Literal["parquet", "csv"] = hr.workload(), groups: int = hr.workload(4, 16, 160)
) -> None:
    """Compare the memory of the larger sizes: the smallest does not fill the read-ahead."""
    with hr.TableLoader(
        state.prepared[f"{groups}.{format}"], batch_size=1024, shuffle=True, shuffle_buffer=100_000
    ) as loader:
        state.one_pass(loader, count=lambda batch: len(batch["id"]), item="row")


@memory.prepare
def _write_sizes(run: hr.Preparation) -> dict[str, str]:
    wanted = {f"{case['groups']}.{case['format']}": case["groups"] for case in run.cases}
    return {name: write(run.scratch / name, "mixed", groups) for name, groups in wanted.items()}
