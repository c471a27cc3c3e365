"""What do start-up time and memory come to with many samples?

python benchmarks/loader_scale.py folder 1300000

It writes one folder or WebDataset shard of 10,000 tiny samples and names it many times. The loader lists and
holds each copy anew, so only the disk is spared.
"""

import argparse
import io
import tarfile
import tempfile
import time
from pathlib import Path

import psutil
from PIL import Image

from headrace import Loader

PART = 10_000


def write_part(kind: str, root: Path) -> tuple[Path, int]:
    """Returns the source and the bytes in each sample's name, which is like ImageNet's."""
    names = [f"n{number % 100:08}/n{number % 100:08}_{number:05}" for number in range(PART)]
    image = io.BytesIO()
    Image.new("RGB", (8, 8)).save(image, "JPEG")
    if kind == "folder":
        for name in names:
            (root / name).parent.mkdir(exist_ok=True)
            (root / f"{name}.jpg").write_bytes(image.getvalue())
    else:
        with tarfile.open(root / f"shard.{kind}", "w:gz" if kind == "tar.gz" else "w") as shard:
            for name in names:
                for extension, content in (("jpg", image.getvalue()), ("cls", b"7")):
                    member = tarfile.TarInfo(f"{name}.{extension}")
                    member.size = len(content)
                    shard.addfile(member, io.BytesIO(content))
    return root, len(f"{names[0]}.jpg")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["folder", "tar", "tar.gz"])
    parser.add_argument("samples", type=int)
    arguments = parser.parse_args()
    copies = max(arguments.samples // PART, 1)
    with tempfile.TemporaryDirectory() as root:
        source, name_bytes = write_part(arguments.kind, Path(root))
        before, started = psutil.Process().memory_info().rss, time.process_time()
        with Loader([source] * copies, shuffle=True) as loader:
            batches = iter(loader)
            next(batches)
            seconds, grown = time.process_time() - started, psutil.Process().memory_info().rss - before
    samples = copies * PART
    print(
        f"{samples:,} samples: first batch after {seconds:.1f} s of CPU, "
        f"{seconds / samples * 1e6:.1f} µs each; "
        f"{grown / samples - name_bytes:.0f} bytes each beside {name_bytes} of name"
    )


if __name__ == "__main__":
    main()
