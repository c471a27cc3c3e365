"""Checks `hr.optimize` against PyTorch on full-size networks, and on a pretrained model's predictions.

    python benchmarks/model_accuracy.py [--models resnet50 timm/convnext_tiny] [--photos FOLDER]

The networks get random weights and batch-norm statistics, so that a wrong fold cannot pass. With `--photos`,
it also downloads timm/resnet50.a1_in1k and classifies every JPEG under that folder both ways.
It exits with 1 if an output is off, a prediction differs, or PyTorch ran a convolution.
"""

import argparse
import sys
from pathlib import Path

import timm
import torch
import torchvision
from PIL import Image
from torch import nn

import headrace as hr

MODELS = "resnet18 resnet50 vgg16_bn mobilenet_v2 mobilenet_v3_large efficientnet_b0 convnext_tiny unet"
MODELS += " timm/resnet50 timm/vgg16 timm/mobilenetv2_100 timm/mobilenetv3_large_100 timm/efficientnet_b0"
MODELS += " timm/convnext_tiny"
SHAPES = [(1, 3, 224, 224), (2, 3, 256, 288)]
TOLERANCE = 1e-4
BATCH_SIZE = 16


class UNet(nn.Module):
    """Ronneberger's, with batch norm and padding, at half the width."""

    def __init__(self, widths: tuple[int, ...] = (32, 64, 128, 256, 512)) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(self.block, (3, *widths), widths))
        self.up = nn.ModuleList(nn.ConvTranspose2d(width, width // 2, 2, 2) for width in widths[:0:-1])
        self.merge = nn.ModuleList(self.block(width, width // 2) for width in widths[:0:-1])
        self.head = nn.Conv2d(widths[0], 2, 1)

    @staticmethod
    def block(channels: int, filters: int) -> nn.Module:
        layers = []
        for inputs in (channels, filters):
            layers += [nn.Conv2d(inputs, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU(True)]
        return nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down[:-1]:
            skips.append(block(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for up, merge in zip(self.up, self.merge, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return self.head(x)


def random_model(name: str) -> nn.Module:
    """Its batch norms hold the statistics of a batch, so that the input still matters in the last layer."""
    torch.manual_seed(0)
    if name == "unet":
        model = UNet()
    elif name.startswith("timm/"):
        model = timm.create_model(name.removeprefix("timm/"))
    else:
        model = torchvision.models.get_model(name)
    for key, tensor in model.named_parameters():
        if key.endswith("bias"):
            tensor.normal_(0, 0.1)
        elif tensor.squeeze().ndim == 1:
            tensor.uniform_(0.3, 1)
    norms = [module for module in model.eval().modules() if isinstance(module, nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 1
    if norms:
        model(torch.randn(2, 3, 128, 128))
    return model.eval()


def error_of(ours: torch.Tensor, theirs: torch.Tensor) -> float:
    return float((ours - theirs).norm() / theirs.norm())


def check_network(name: str) -> bool:
    model, inputs = random_model(name), [torch.randn(shape) for shape in SHAPES]
    fast = hr.optimize(model, inputs[0])
    error = max(error_of(fast(x), model(x)) for x in inputs)
    kinds = [row.kind.split()[0] for x in inputs for row in fast.profile(x) if row.engine == "pytorch"]
    left = sum(kind in ("conv", "depthwise", "grouped", "Python") for kind in kinds)
    rounding = error_of(model(inputs[0]), model.double()(inputs[0].double()))
    summary = fast.explain().partition("\n")[0]
    print(f"{name:28}error {error:.1e} (PyTorch against float64: {rounding:.1e}), {left} convolutions left")
    print(f"{'':28}{summary}", flush=True)
    return error < TOLERANCE and not left


def check_predictions(folder: Path) -> bool:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not paths:
        sys.exit(f"there is no JPEG under {folder}")
    model = timm.create_model("hf-hub:timm/resnet50.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    fast = hr.optimize(model, torch.randn(BATCH_SIZE, 3, 224, 224))
    ours, theirs = [], []
    for start in range(0, len(paths), BATCH_SIZE):
        photos = (Image.open(path).convert("RGB") for path in paths[start : start + BATCH_SIZE])
        batch = torch.stack([transform(photo) for photo in photos])
        ours.append(fast(batch))
        theirs.append(model(batch))
    ours, theirs = torch.cat(ours), torch.cat(theirs)
    first = int((ours.argmax(1) == theirs.argmax(1)).sum())
    five = int((ours.topk(5).indices == theirs.topk(5).indices).all(1).sum())
    print(f"timm/resnet50.a1_in1k on {len(paths)} photos")
    print(f"  the same first class for {first}, and the same first five for {five}")
    print(f"  error {error_of(ours, theirs):.1e}, and at most {(ours - theirs).abs().max():.1e} in a logit")
    return first == len(paths) and error_of(ours, theirs) < TOLERANCE


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--models", nargs="*", default=MODELS.split(), help="torchvision's, timm/NAME or unet"
    )
    parser.add_argument("--photos", type=Path)
    options = parser.parse_args()
    passed = [check_network(name) for name in options.models]
    if options.photos:
        passed.append(check_predictions(options.photos))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
