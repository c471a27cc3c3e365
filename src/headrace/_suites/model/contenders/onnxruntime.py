"""ONNX Runtime, with all graph optimisations, fixed shapes, and its inputs and outputs bound beforehand."""

import json
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from headrace._suites.model.accuracy import Outputs, joined
from headrace._suites.model.layers import Step, median_run, step_of_node
from headrace._suites.model.runner import SPLIT, WHOLE, Problem, Runner, Way
from headrace._suites.model.staged import BATCH
from headrace._suites.offline import import_onnxruntime

ort = import_onnxruntime()

_FATAL_ONLY = 4
_UNPROFILED_RUNS = 2  # It plans its memory in the first, and allocates that in the second.


class OnnxRuntime(Runner):
    """With `split`, each thread takes single images through a session that has no threads of its own."""

    def __init__(self, problem: Problem, split: bool) -> None:
        super().__init__(problem)
        self._parts = np.split(problem.images, len(problem.images)) if split else [problem.images]
        self._pool = ThreadPoolExecutor(problem.threads) if split else None
        self._session: Any = None
        self._bindings: list[Any] = []

    def set_up(self, profile_in: str = "") -> None:
        options, batch_size = ort.SessionOptions(), len(self._parts[0])
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = 1 if self._pool else self.problem.threads
        options.log_severity_level = _FATAL_ONLY
        options.add_free_dimension_override_by_name(BATCH, batch_size)
        options.enable_profiling, options.profile_file_prefix = bool(profile_in), f"{profile_in}/profile"
        self._bindings, self._session = [], None  # First, so that its threads end.
        file = self.problem.model.onnx[batch_size]
        self._session = ort.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        self._bindings = list(map(self._bound, self._parts))

    def _bound(self, images: Any) -> Any:
        binding = self._session.io_binding()
        binding.bind_cpu_input(self._session.get_inputs()[0].name, images)
        for output in self._session.get_outputs():  # The first run allocates it, and later ones reuse it.
            binding.bind_output(output.name)
        return binding

    def run(self) -> None:
        apply = self._pool.map if self._pool else map
        list(apply(self._session.run_with_iobinding, self._bindings))

    def outputs(self) -> Outputs:
        return joined([binding.copy_outputs_to_cpu() for binding in self._bindings])

    def profile(self, runs: int) -> list[Step]:
        with tempfile.TemporaryDirectory() as folder:
            self.set_up(profile_in=folder)
            for _ in range(_UNPROFILED_RUNS + runs):
                self.run()
                self.problem.progress()
            events = json.loads(Path(self._session.end_profiling()).read_text())
        starts = sorted(event["ts"] for event in events if event["name"] == "model_run")
        warm = starts[_UNPROFILED_RUNS * len(self._parts)]
        steps = [
            step_of_node(
                event["name"], event["args"]["op_name"], event["dur"] / 1e6, self.problem.model.layers
            )
            for event in events
            if event["cat"] == "Node" and event["name"].endswith("_kernel_time") and event["ts"] >= warm
        ]
        return median_run(steps, runs)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        del self._bindings, self._session


def ways(problem: Problem) -> list[Way]:
    whole = Way(WHOLE, partial(OnnxRuntime, problem, split=False))
    return [whole, Way(SPLIT, partial(OnnxRuntime, problem, split=True))] if problem.can_split else [whole]
