"""What `--model` can name, as far as that is known without importing PyTorch."""

from headrace._suites.installed import missing
from headrace._suites.user_function import UserFunction

TIMM = "timm/"

FAMILIAR = {
    "resnet18": 3.6e9,
    "resnet50": 8.2e9,
    "vgg16": 31e9,
    "mobilenet_v2": 0.6e9,
    "mobilenet_v3_large": 0.4e9,
    "efficientnet_b0": 0.8e9,
    "convnext_tiny": 8.9e9,
}
"""The networks that the dashboard offers, each with its operations for an image of 224×224."""


class OwnModel(UserFunction):
    """The function that returns the user's model."""

    flag = "--model"
    example = "net.py:make_model"
    wanted = "returns your model, such as `def make_model(): return Net()`"


def is_own(name: str) -> bool:
    """Whether the name is meant as FILE.py:FUNCTION, even if it lacks a part."""
    return not name.startswith(TIMM) and (":" in name or name.endswith(".py"))


def check_name(name: str) -> None:
    """Raises ValueError if the file or the libraries that the model comes from are not there."""
    needs = ["torch"]
    if is_own(name):
        OwnModel.parse(name)
    else:
        needs.append("timm" if name.startswith(TIMM) else "torchvision")
    if lack := missing(needs, extra="rivals"):
        raise ValueError(f"--model {name} {lack}")
