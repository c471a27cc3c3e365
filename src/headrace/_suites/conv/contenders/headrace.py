"""Our engine, through its public API."""

import headrace as hr
from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats


class Headrace(Convolver):
    def __init__(self, problem: ConvProblem) -> None:
        super().__init__(problem)
        self._layer = hr.Conv2d(
            problem.weight,
            problem.bias,
            problem.layer.stride,
            problem.layer.padding,
            dilation=problem.layer.dilation,
            groups=problem.layer.groups,
            algorithm=problem.method.algorithm,
            threads=problem.threads,
            keep_kernel=problem.method.keeps_kernel,
        )
        self._outputs: list[Floats] = []

    def run(self) -> None:
        self._outputs.clear()  # First, so that the new output can have its memory.
        self._outputs.append(self._layer(self.problem.images))

    def output(self) -> Floats:
        return self._outputs[0]

    def phases(self) -> dict[str, float]:
        return self._layer.phases

    def choice(self) -> str | None:
        return self._layer.algorithm if self.problem.method.algorithm == "auto" else None


CONVOLVER = Headrace
