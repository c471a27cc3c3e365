"""How fast a new process's first epoch is, without an index cache and on one that another process filled.

headrace run benchmarks/index_cache.py --data photos
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import headrace as hr

FILL = "import sys, headrace; all(headrace.Loader(sys.argv[1], batch_size=1, index_cache=sys.argv[2]))"


@hr.benchmark
def index_cache(state: hr.State, data: Path, cache: str = hr.knob("none", "warm"), repeats: int = 6) -> None:
    from headrace import transforms as T

    recipe = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]
    with TemporaryDirectory() as folder:
        if cache == "warm":
            subprocess.run([sys.executable, "-c", FILL, data, folder], check=True)
        shared = folder if cache == "warm" else None
        with hr.Loader([data] * repeats, recipe, shuffle=True, index_cache=shared) as loader:
            for name in ("first epoch", "second epoch"):
                state.one_pass((len(labels) for _, labels in loader), name=name, count=float, item="image")
