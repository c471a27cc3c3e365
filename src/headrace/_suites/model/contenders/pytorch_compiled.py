"""`torch.compile` with inductor and freezing, which folds batch norms and packs weights for oneDNN."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch
import torch._inductor.compile_fx  # Now, since imports are in no contender's set-up time.
from torch._inductor import config

from headrace._suites.model.contenders.torch_runner import TorchRunner
from headrace._suites.model.runner import Problem, Way

_SECONDS_BETWEEN_LOOKS = 5


class Compiled(TorchRunner):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._cache = problem.model.folder.parent / "inductor"  # For all the trials of the run.
        self._is_compiled = False

    def set_up(self) -> None:
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(self._cache)
        config.freezing = True
        config.size_asserts = config.alignment_asserts = False  # Checks in Python after each layer.
        config.compile_threads = 1  # A pool's processes would still be starting during the timing.
        config.cpp.enable_kernel_profile = True  # Its own kernels then show in a profile.
        self.module = torch.compile(self.module.to(memory_format=self.layout), dynamic=False)

    def run(self) -> None:
        if self._is_compiled:
            super().run()
            return
        with _progress_while_growing(self._cache, self.problem.progress):
            super().run()
        self._is_compiled = True

    def close(self) -> None:
        torch.compiler.reset()  # Past some number of models, it would stop compiling.
        super().close()


@contextmanager
def _progress_while_growing(folder: Path, progress: Callable[[], None]) -> Iterator[None]:
    """Holds off the timeout for as long as the folder gains files: a large model compiles for minutes."""
    done = threading.Event()

    def watch() -> None:
        known = 0
        while not done.wait(_SECONDS_BETWEEN_LOOKS):
            if (count := sum(len(files) for _, _, files in os.walk(folder))) != known:
                known = count
                progress()

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def ways(problem: Problem) -> list[Way]:
    return [Way("is compiled", partial(Compiled, problem))]
