"""Our engine, through its public API."""

import headrace as hr
from headrace._suites.conv.convolver import Convolver, ConvProblem, Floats


class Headrace(Convolver):
    def __init__(self, job: ConvProblem) -> None:
        super().__init__(job)
        self._layer = hr.Conv2d(
            job.weight,
            job.bias,
            job.layer.stride,
            job.layer.padding,
            algorithm=job.method.algorithm,
            threads=job.threads,
            keep_kernel=job.method.keeps_kernel,
        )
        self._outputs: list[Floats] = []

    def run(self) -> None:
        self._outputs.clear()  # First, so that the new output can have its memory.
        self._outputs.append(self._layer(self.job.images))

    def output(self) -> Floats:
        return self._outputs[0]

    def phases(self) -> dict[str, float]:
        return self._layer.phases

    def choice(self) -> str | None:
        return self._layer.algorithm if self.job.method.algorithm == "auto" else None


CONVOLVER = Headrace
