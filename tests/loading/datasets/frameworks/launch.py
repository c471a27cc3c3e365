"""Run by test_frameworks.py: `launch.py PHOTOS RESULTS [PROGRAM ...]`.

Runs each program as written for PyTorch and as written for Headrace, in one process and on two ranks. Saves
what it returns, or its traceback, as `RESULTS/PROGRAM-LIBRARY-PROCESSES-RANK.pickle`. The processes are
forked, because importing the frameworks takes as long as all the programs.
"""

import gc
import multiprocessing
import os
import pickle
import sys
import traceback
from datetime import timedelta
from pathlib import Path

import torch
import under_accelerate
import under_lightning
import under_timm
import under_trainer
from setups import LIBRARIES, Setup

MODULES = (under_lightning, under_accelerate, under_trainer, under_timm)
PROGRAMS = {program.__name__: program for module in MODULES for program in module.PROGRAMS}


def join_group(rank, processes, results):
    """Sets what torchrun would. The ranks meet through a file, so nothing listens beyond the loopback."""
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
    os.environ.update(WORLD_SIZE=str(processes), LOCAL_WORLD_SIZE=str(processes), GLOO_SOCKET_IFNAME="lo")
    os.environ["ACCELERATE_TORCH_DEVICE"] = "cpu"  # A copy to "cpu:0" would hide that a batch was shared.
    meeting = (results / "meeting").as_uri()
    torch.distributed.init_process_group("gloo", meeting, timedelta(seconds=60), processes, rank)


def run(rank, processes, photos, results, names):
    if processes > 1:
        join_group(rank, processes, results)
    for name in names:
        for library in LIBRARIES:
            stem = f"{name}-{library.name}-{processes}"
            torch.manual_seed(0)
            try:
                result = PROGRAMS[name](Setup(library, photos, results / stem, processes))
            except Exception:
                result = RuntimeError(traceback.format_exc())
            (results / f"{stem}-{rank}.pickle").write_bytes(pickle.dumps(result))
    if processes > 1:
        torch.distributed.destroy_process_group()


def main():
    arguments = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:] or list(PROGRAMS)
    gc.freeze()  # Or each collection in a forked process copies the frameworks' pages.
    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=run, args=(*place, *arguments)) for place in [(0, 1), (0, 2), (1, 2)]]
    for child in children:
        child.start()
    for child in children:
        child.join()
    sys.exit(any(child.exitcode for child in children))


if __name__ == "__main__":
    main()
