"""Diagnose loops that are made of known sleeps, and print each finding beside the truth.

python benchmarks/diagnose_accuracy.py [SECONDS]
"""

import sys
import time

from torch.utils.data import DataLoader, Dataset

import headrace as hr


class Sleepy(Dataset):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __len__(self) -> int:
        return 100_000

    def __getitem__(self, index: int) -> int:
        time.sleep(self.seconds)
        return index


STEP = 0.02
seconds = float(sys.argv[1]) if sys.argv[1:] else 2.0

print("load ms  workers  input_wait  truth  headroom  truth")
for load, workers in [(0.01, 0), (0.06, 0), (0.01, 1), (0.03, 1), (0.08, 2)]:
    loader = DataLoader(Sleepy(load), batch_size=None, num_workers=workers)
    found = hr.diagnose(loader, lambda batch: time.sleep(STEP), seconds=seconds)
    loop = max(load / workers, STEP) if workers else load + STEP
    wait, headroom = (
        f"{found.input_wait:10.1%} {1 - STEP / loop:6.1%}",
        f"{found.headroom:8.2f} {loop / STEP:6.2f}",
    )
    print(f"{load * 1000:7.0f}  {workers:7}  {wait}  {headroom}")
print(f"\n{found}")
