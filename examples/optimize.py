"""Make a torchvision model faster in one line: the same output, sooner.

    python examples/optimize.py [--model resnet18] [--batch-size 8] [--size 224] [--explain]

The weights are random, so nothing is downloaded. `headrace run model` makes a careful race of it.
"""

import argparse
import statistics
import sys
import time

import torch
import torchvision

import headrace as hr

TOLERANCE = 1e-4
ROUNDS = 5


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--model",
        default="resnet18",
        choices=torchvision.models.list_models(torchvision.models),
        metavar="NAME",
    )
    parser.add_argument("--batch-size", type=int, default=8)
    parser.add_argument("--size", type=int, default=224)
    parser.add_argument("--explain", action="store_true", help="print what runs where")
    options = parser.parse_args()

    # Channels-last is PyTorch's fastest layout on a CPU.
    model = torchvision.models.get_model(options.model).eval().to(memory_format=torch.channels_last)
    images = torch.randn(options.batch_size, options.size, options.size, 3).permute(0, 3, 1, 2)

    fast = hr.optimize(model, images)

    print(fast.explain() if options.explain else fast.explain().partition("\n")[0])
    expected = model(images)
    difference = (fast(images) - expected).norm() / expected.norm()
    times = {"PyTorch": [], "Headrace": []}
    for _ in range(ROUNDS):
        for taken, each in zip(times.values(), (model, fast), strict=True):
            start = time.perf_counter()
            each(images)
            taken.append(time.perf_counter() - start)
    for name, taken in times.items():
        print(f"{name:<10}{statistics.median(taken) * 1000:9,.1f} ms")
    print(f"relative difference of the outputs: {difference:.1e}")
    if not difference < TOLERANCE:
        sys.exit(f"the outputs differ by more than {TOLERANCE}")


if __name__ == "__main__":
    main()
