"""Run a torchvision VGG's convolutions through Headrace: the same output, sooner.

    python examples/vgg.py [--model vgg16] [--batch-size 8] [--size 224]

The weights are random, so nothing is downloaded. PyTorch runs channels-last, its fastest layout on a CPU,
both as it is and with oneDNN's weights packed beforehand, and the faster of the two is the baseline.
"""

import argparse
import copy
import ctypes
import statistics
import sys
import time

import torch
import torchvision

import headrace as hr

TOLERANCE = 1e-4
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4


class HeadraceConv(torch.nn.Module):
    """Stands in for a `torch.nn.Conv2d` at inference."""

    def __init__(self, conv: torch.nn.Conv2d) -> None:
        super().__init__()
        self.layer = hr.Conv2d(conv.weight.detach(), conv.bias.detach(), conv.stride, conv.padding)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.layer(images)


class PackedConv(torch.nn.Module):
    """What torch.compile makes of a frozen convolution."""

    def __init__(self, conv: torch.nn.Conv2d) -> None:
        super().__init__()
        self.conv, self.packed = conv, None

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        conv, mkldnn = self.conv, torch.ops.mkldnn
        window = conv.padding, conv.stride, conv.dilation, conv.groups
        if self.packed is None:
            self.packed = mkldnn._reorder_convolution_weight(conv.weight, *window, images.shape)
        return mkldnn._convolution_pointwise(images, self.packed, conv.bias, *window, "none", [], "")


def with_convolutions(features: torch.nn.Sequential, kind: type[torch.nn.Module]) -> torch.nn.Sequential:
    layers = copy.deepcopy(features)
    return torch.nn.Sequential(
        *(kind(each) if isinstance(each, torch.nn.Conv2d) else each for each in layers)
    )


def reuse_freed_memory() -> None:
    """For both sides: page faults on each layer's fresh output would otherwise blur the comparison."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_MAX, 0)
        mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="vgg16", choices=["vgg11", "vgg13", "vgg16", "vgg19"])
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if min(options.batch_size, options.rounds) < 1 or options.size < 32:
        parser.error("--batch-size and --rounds must be at least 1, and --size at least 32")

    reuse_freed_memory()
    torch.manual_seed(0)
    with torch.device("meta"):  # The classifier is not used, and is slow to initialise.
        features = torchvision.models.get_model(options.model).features
    features = features.to_empty(device="cpu").eval().to(memory_format=torch.channels_last)
    for conv in features:
        if isinstance(conv, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(conv.weight)
            torch.nn.init.normal_(conv.bias, std=0.1)
    images = torch.randn(options.batch_size, 3, options.size, options.size)
    images = images.contiguous(memory_format=torch.channels_last)

    models = {"headrace": with_convolutions(features, HeadraceConv), "torch": features}
    if torch.backends.mkldnn.is_available():
        models["torch, packed"] = with_convolutions(features, PackedConv)
    outputs = {name: model(images) for name, model in models.items()}  # Also the warm-up.
    difference = (outputs["headrace"] - outputs["torch"]).norm() / outputs["torch"].norm()

    times = {name: [] for name in models}
    for _ in range(options.rounds):
        for name, model in models.items():
            start = time.perf_counter()
            model(images)
            times[name].append(time.perf_counter() - start)
    seconds = {name: statistics.median(taken) for name, taken in times.items()}

    print(f"{options.model}'s features on {options.batch_size} images of {options.size}×{options.size}")
    for name, median in seconds.items():
        print(f"  {name:<14}{median * 1000:9,.1f} ms")
    ours = seconds.pop("headrace")
    print(f"speed-up: {min(seconds.values()) / ours:.2f}×, with ReLU and pooling in PyTorch on both sides")
    print(f"relative difference of the outputs: {difference:.1e}")
    if not difference < TOLERANCE:
        sys.exit(f"the outputs differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
