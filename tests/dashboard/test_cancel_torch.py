"""Cancel while PyTorch's DataLoader has worker processes, which keep batches and locks in /dev/shm."""

import importlib.util
import time
from pathlib import Path

import psutil
import pytest

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="torch is not installed")

BENCHMARK = """
import multiprocessing, os, pathlib
import headrace as hr

def start_worker(number):
    "The first sends batches as named files. The second as descriptors, and is caught making one."
    import torch

    torch.multiprocessing.set_sharing_strategy(["file_system", "file_descriptor"][number])
    if number:
        os.open(f"/dev/shm/torch_{os.getpid()}_0_0", os.O_CREAT | os.O_EXCL)

@hr.benchmark
def train(state: hr.State):
    import torch

    lock = multiprocessing.get_context("spawn").Lock()  # As in the queues of spawned workers.
    images = torch.utils.data.TensorDataset(torch.zeros(1, 3, 64, 64).expand(10**7, -1, -1, -1))
    batches = iter(torch.utils.data.DataLoader(images, 16, num_workers=2, worker_init_fn=start_worker))
    held = [next(batches), next(batches)]
    pathlib.Path("loading").symlink_to(f"/dev/shm/sem.{lock._semlock.name[1:]}")
    state.one_pass(batches)
"""


def test_cancel_leaves_no_process_and_no_shared_memory(serve, tmp_path):
    (tmp_path / "train.py").write_text(BENCHMARK)
    server, semaphore = serve("train.py", folder=tmp_path, suites=False), tmp_path / "loading"
    job, deadline = server.start("train.py"), time.monotonic() + 120
    while not semaphore.exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    processes = psutil.Process(server.pid).children(recursive=True)

    def owners_of_batches():
        return [process for process in processes if any(Path("/dev/shm").glob(f"torch_{process.pid}_*"))]

    assert (len(owners_of_batches()), semaphore.exists()) == (2, True)
    server.api.delete(f"/api/jobs/{job['id']}")
    assert server.wait_for(job)["state"] == "cancelled"
    assert [process for process in processes if process.is_running()] == []
    assert (owners_of_batches(), semaphore.exists()) == ([], False)
