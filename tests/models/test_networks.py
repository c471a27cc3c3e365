"""Narrow variants of well-known networks. benchmarks/model_accuracy.py checks them at full size."""

import pytest

import headrace as hr

torch = pytest.importorskip("torch")
timm = pytest.importorskip("timm")
models = pytest.importorskip("torchvision.models")
nn = torch.nn


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down, self.middle, self.last = self.block(3, 8), self.block(8, 16), self.block(16, 8)
        self.up, self.head = nn.ConvTranspose2d(16, 8, 2, 2), nn.Conv2d(8, 2, 1)

    @staticmethod
    def block(channels, filters):
        return nn.Sequential(
            nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU(True)
        )

    def forward(self, x):
        skip = self.down(x)
        up = self.up(self.middle(nn.functional.max_pool2d(skip, 2)))
        up = nn.functional.pad(up, [0, skip.shape[3] - up.shape[3], 0, skip.shape[2] - up.shape[2]])
        return self.head(self.last(torch.cat([skip, up], 1)))


def vgg():
    with torch.device("meta"):
        model = models.VGG(models.vgg.make_layers([8, "M", 16, 16, "M"], batch_norm=True), init_weights=False)
        model.classifier[0], model.classifier[3] = nn.Linear(16 * 49, 32), nn.Linear(32, 32)
        model.classifier[6] = nn.Linear(32, 10)
    return model.to_empty(device="cpu")


def mobilenet_v3():
    block = models.mobilenetv3.InvertedResidualConfig
    blocks = [block(16, 3, 16, 16, True, "RE", 2, 1, 1), block(16, 5, 48, 16, True, "HS", 1, 1, 1)]
    return models.MobileNetV3(blocks, 32, 10)


def efficientnet():
    block = models.efficientnet.MBConvConfig
    return models.EfficientNet([block(1, 3, 1, 16, 8, 1), block(4, 5, 2, 8, 16, 2)], 0.2, num_classes=10)


def convnext():
    block = models.convnext.CNBlockConfig
    return models.ConvNeXt([block(8, 16, 1), block(16, None, 2)], 0.1, num_classes=10)


def resnet(block, **options):
    model = models.ResNet(block, [1, 1, 1, 1], 10, **options)
    model.layer3 = model.layer4 = nn.Identity()
    model.fc = nn.Linear(128 * block.expansion, 10)
    return model


# How to make each, and the stretches that it should take.
NETWORKS = {
    "resnet": (lambda: resnet(models.resnet.BasicBlock), 1),
    "frozen resnet": (
        lambda: resnet(
            models.resnet.Bottleneck, norm_layer=models.detection.backbone_utils.misc_nn_ops.FrozenBatchNorm2d
        ),
        1,
    ),
    "vgg": (vgg, 2),
    "mobilenet v2": (lambda: models.MobileNetV2(10, 0.25, [[1, 16, 1, 1], [6, 32, 2, 2]]), 1),
    "mobilenet v3": (mobilenet_v3, 3),
    "efficientnet": (efficientnet, 4),
    "convnext": (convnext, 7),
    "unet": (UNet, 2),
    "timm resnet": (
        lambda: timm.models.ResNet(timm.models.resnet.Bottleneck, (1, 1, 1, 1), channels=(8, 8, 16, 16)),
        1,
    ),
    "timm vgg": (
        lambda: timm.models.VGG([8, "M", 16, "M"], 10, mlp_ratio=0.01, norm_layer=nn.BatchNorm2d),
        1,
    ),
    "timm mobilenet v3": (lambda: timm.create_model("mobilenetv3_small_050"), 10),
    "timm efficientnet": (lambda: timm.create_model("test_efficientnet"), 3),
    "timm convnext": (lambda: timm.create_model("test_convnext", depths=(1, 1, 1, 1)), 10),
}
FUSED = {
    "conv2d",
    "linear",
    "batch_norm",
    "relu",
    "relu_",
    "hardtanh_",
    "silu_",
    "hardswish_",
    "gelu",
    "add_",
}


@pytest.mark.parametrize("name", NETWORKS)
@torch.no_grad()
def test_a_network_gives_its_own_output_from_the_engine(name, trained, same, left_to_pytorch):
    make, stretches = NETWORKS[name]
    model, x = trained(make()), torch.randn(2, 3, 40, 36)
    fast = hr.optimize(model, x)
    same(fast(x), model(x))
    assert not torch.allclose(model(x), model(x.flip(0)), rtol=0, atol=1e-3 * float(model(x).abs().max()))
    assert left_to_pytorch(fast, x) & FUSED == set()
    assert f" in {stretches} stretch" in fast.explain().partition("\n")[0]


@pytest.mark.parametrize("name", ["resnet", "unet"])
@torch.no_grad()
def test_other_batch_and_image_sizes_are_right(name, trained, same, left_to_pytorch):
    model = trained(NETWORKS[name][0]())
    fast = hr.optimize(model, torch.randn(2, 3, 32, 32))
    for shape in [
        (3, 3, 32, 32),
        (2, 3, 45, 38),
        (4, 3, 26, 51),
        (1, 3, 32, 32),
        (0, 3, 32, 32),
        (2, 3, 3, 2),
    ]:
        x = torch.randn(shape)
        same(fast(x), model(x))
        assert len(x) == 0 or "conv2d" not in left_to_pytorch(fast, x)


@pytest.mark.parametrize("name", ["mobilenet v3", "convnext"])
@torch.no_grad()
def test_the_compile_backend_does_the_same(name, trained, same, left_to_pytorch):
    model, x = trained(NETWORKS[name][0]()), torch.randn(2, 3, 32, 32)
    compiled = torch.compile(model, backend="headrace", fullgraph=True)
    same(compiled(x), model(x))
    assert left_to_pytorch(compiled, x) & FUSED == set()
