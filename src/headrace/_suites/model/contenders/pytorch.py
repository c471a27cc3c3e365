"""PyTorch without a compiler: channels-last, in inference mode, with batch norms folded by `torch.fx`."""

from functools import partial

from torch.fx.experimental.optimization import fuse
from torch.nn import BatchNorm2d

from headrace._suites.model.contenders.torch_runner import TorchRunner
from headrace._suites.model.runner import Problem, Way


class Eager(TorchRunner):
    def set_up(self) -> None:
        self.module = self.module.to(memory_format=self.layout)


class Folded(Eager):
    def set_up(self) -> None:
        if any(type(module) is BatchNorm2d for module in self.module.modules()):
            self.module = fuse(self.module, inplace=True)
        super().set_up()


def ways(problem: Problem) -> list[Way]:
    unfolded = "has no batch norm folded, since torch.fx cannot trace the model faithfully"
    return [
        Way("has its batch norms folded", partial(Folded, problem)),
        Way(unfolded, partial(Eager, problem), is_fallback=True),
    ]
