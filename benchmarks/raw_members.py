"""How fast do raw members come from a cached tar, beside a bare `pread` loop?

headrace run benchmarks/raw_members.py
"""

import os
import random
import tarfile
import tempfile
from io import BytesIO
from pathlib import Path

import headrace as hr


def write_shard(path: Path, members: int, kilobytes: int) -> list[tuple[int, int]]:
    """Returns each member's size and offset. Sizes vary as photos' do."""
    rng = random.Random(0)
    noise = rng.randbytes(kilobytes * 1500)
    with tarfile.open(path, "w") as shard:
        for number in range(members):
            member = tarfile.TarInfo(f"{number:06}.jpg")
            member.size = rng.randrange(kilobytes * 500, kilobytes * 1500)
            shard.addfile(member, BytesIO(noise))
    with tarfile.open(path) as shard:
        return [(member.size, member.offset_data) for member in shard]


@hr.benchmark
def raw_members(
    state: hr.State,
    members: int = hr.workload(3000),
    kilobytes: int = hr.workload(110),
    batch_size: int = hr.workload(32),
    reader: str = hr.knob("pread", "headrace"),
) -> None:
    """The loop knows every offset beforehand, checks nothing and keeps nothing."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "shard.tar")
        extents = write_shard(path, members, kilobytes)
        nbytes = sum(size for size, _ in extents)
        with path.open("rb") as file, hr.Loader(path, fields=("jpg",), batch_size=batch_size) as loader:
            descriptor = file.fileno()

            def with_pread() -> None:
                for size, offset in extents:
                    os.pread(descriptor, size, offset)

            def with_headrace() -> None:
                for _batch in loader:
                    pass

            state.check(sum(len(raw) for (raws,) in loader for raw in raws) == nbytes, "bytes are missing")
            state.measure(with_pread if reader == "pread" else with_headrace, nbytes=nbytes)
