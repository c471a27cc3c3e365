"""`hr.optimize`, through its public API."""

from functools import partial

import torch
import torch._dynamo  # Now, since imports are in no contender's set-up time.

from headrace import optimize
from headrace._suites.model.contenders.torch_runner import TorchRunner
from headrace._suites.model.layers import Step, median_run
from headrace._suites.model.runner import Problem, Way


class Optimized(TorchRunner):
    def set_up(self) -> None:
        self.module = optimize(self.module, self.images)

    def profile(self, runs: int) -> list[Step]:
        layers = {layer.name: layer for layer in self.problem.model.layers}
        with torch.inference_mode():
            entries = [entry for _ in range(runs) for entry in self.module.profile(self.images)]
        return median_run([Step(each.kind, each.seconds, layers.get(each.name)) for each in entries], runs)


def ways(problem: Problem) -> list[Way]:
    return [Way("is optimised", partial(Optimized, problem))]
