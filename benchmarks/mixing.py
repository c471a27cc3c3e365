"""How well shuffle=True mixes sorted data, and what that costs. It writes 3 GB to a temporary folder."""

import gzip
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import headrace as hr

CLASSES = 100


def write_shards(folder: Path) -> None:
    """200 shards of 60 files of 110 kB, two shards to a class."""
    content = np.random.default_rng(0).bytes(110_000)
    packed = gzip.compress(content + bytes(-len(content) % 512))
    folder.mkdir()
    for shard in range(2 * CLASSES):
        with (folder / f"{shard:03}.tar.gz").open("wb") as file:
            for number in range(60):
                header = tarfile.TarInfo(f"{shard // 2:03}/{shard}-{number}.jpg")
                header.size = len(content)
                file.write(gzip.compress(header.tobuf()) + packed)
            file.write(gzip.compress(bytes(1024)))


def table(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    features = {f"x{i}": random.random(rows, np.float32) for i in range(6)}
    return pa.table({"label": np.arange(rows) * CLASSES // rows, **features})


def write(folder: Path) -> None:
    write_shards(folder / "shards")
    pq.write_table(large := table(20_000_000), folder / "small-groups.parquet", 131_072)
    pq.write_table(large, folder / "large-groups.parquet", 1_048_576)
    pyarrow.csv.write_csv(table(5_000_000), folder / "table.csv")


def measure(source: Path) -> None:
    if source.is_dir():
        size = 256
        loader = hr.Loader(source, fields=("label", "encoded"), batch_size=size, shuffle=True)
        batches = (labels for labels, _ in loader)
    else:
        size = 1024
        batches = (batch["label"] for batch in hr.TableLoader(source, batch_size=size, shuffle=True))
    started = time.process_time()
    labels = [next(batches).astype(np.uint8)]
    first = time.process_time() - started
    labels += (batch.astype(np.uint8) for batch in batches)
    epoch = time.process_time() - started
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
    classes = np.mean([len(np.unique(batch)) for batch in labels if len(batch) == size])
    share = classes / (CLASSES * (1 - (1 - 1 / CLASSES) ** size))
    print(f"{source.name}: {share:.0%}, first batch {first:.2f} s, epoch {epoch:.2f} s, {memory} MB")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        {"write": write, "measure": measure}[sys.argv[1]](Path(sys.argv[2]))
    else:
        with (
            tempfile.TemporaryDirectory() as folder
        ):  # Each step has a process, and a peak of memory, of its own.
            subprocess.run([sys.executable, __file__, "write", folder], check=True)
            for source in sorted(Path(folder).iterdir()):
                subprocess.run([sys.executable, __file__, "measure", source], check=True)
