"""Does the loader's memory grow from epoch to epoch?

headrace run benchmarks/loader_memory.py --data photos --rounds 3
"""

from pathlib import Path

import headrace as hr
from headrace import transforms as T


@hr.benchmark
def loader_memory(
    state: hr.State, data: Path, epochs: int = hr.workload(2, 50), workers: int = hr.knob(4)
) -> None:
    """Compare the memory column between the workloads."""
    recipe = [T.RandomResizedCrop(224), T.RandomHorizontalFlip(), T.ToTensor(), T.ImageNetNormalize()]
    with hr.Loader(data, recipe, batch_size=32, shuffle=True, workers=workers) as loader:
        batches = (batch for _ in range(epochs) for batch in loader)
        state.one_pass(batches, count=lambda batch: len(batch[1]), item="image")
