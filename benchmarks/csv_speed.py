"""How does making a loader of CSV files compare with reading them with pandas?

headrace run benchmarks/csv_speed.py
"""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import headrace as hr

CSV_SHAPES = {"wide": (1, 400, 5000), "many": (500, 20, 8), "long": (1, 250_000, 8)}
"""Files, rows in each, and columns."""


@hr.benchmark
def making(
    state: hr.State,
    shape: Literal["wide", "many", "long"] = hr.workload(),
    reader: Literal["pandas", "headrace"] = hr.knob(),
) -> None:
    """Making a loader, which sees every cell of its CSV files, may take 5 times as long as pandas' read."""
    folder, (files, rows, _) = Path(state.prepared[shape]), CSV_SHAPES[shape]

    def with_loader() -> int:
        with hr.TableLoader(folder, batch_size=1, workers=1) as loader:
            return len(loader)

    def with_pandas() -> int:
        return sum(len(pd.read_csv(path)) for path in folder.iterdir())

    count = with_pandas if reader == "pandas" else with_loader
    state.measure(count, items=files * rows, item="row", iterations=3)
    state.check(count() == files * rows, "rows are missing")


@making.prepare
def _write_csv_files(run: hr.Preparation) -> dict[str, str]:
    return {
        shape: write_csv(run.scratch / shape, *CSV_SHAPES[shape]) for shape in {c["shape"] for c in run.cases}
    }


def write_csv(folder: Path, files: int, rows: int, columns: int) -> str:
    """Half of the columns hold floats, a quarter integers, and an eighth each words and dates."""
    rng = np.random.default_rng(0)
    kinds: list[Callable[[], object]] = [
        *[lambda: rng.standard_normal(rows).round(4), lambda: rng.poisson(40, rows)] * 2,
        *[lambda: rng.gamma(2, 9, rows).round(2)] * 2,
        lambda: rng.choice(["oak", "ash", "birch"], rows),
        lambda: rng.integers(15_000, 20_000, rows).astype("datetime64[D]"),
    ]
    folder.mkdir()
    for number in range(files):
        table = pa.table({f"c{column}": kinds[column % len(kinds)]() for column in range(columns)})
        pyarrow.csv.write_csv(table, folder / f"{number}.csv")
    return str(folder)
