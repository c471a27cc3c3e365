"""Small models for the race, as a user's file would have them."""

import threading

import torch
from torch import nn


class Small(nn.Module):
    """A layer of each kind, a residual connection and two outputs."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 5, 2, 2, bias=False), nn.BatchNorm2d(16), nn.ReLU())
        self.mix = nn.Conv2d(16, 16, 3, padding=1)
        self.each = nn.Conv2d(16, 16, 3, padding=1, groups=16)
        self.widen = nn.Conv2d(16, 32, 1)
        self.head = nn.Linear(32, 10)
        self.stem[1].running_var.uniform_(0.5, 2)

    def forward(self, images):
        stem = self.stem(images)
        features = self.widen(self.each((self.mix(stem) + stem).relu()).relu())
        pooled = nn.functional.adaptive_avg_pool2d(features, 1).flatten(1)
        return {"logits": self.head(pooled), "features": features}


class Awkward(nn.Module):
    """It cannot be traced, exported, pickled or run in channels-last, and it mixes its images."""

    def __init__(self):
        super().__init__()
        self.conv, self.lock = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4)), threading.Lock()

    def forward(self, images):
        values = self.conv(images - images.mean(0) / 2).view(len(images), -1)
        return values if values.abs().sum() > 0 else -values


class Applied(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, images):
        return self.function(images)


def small():
    return Small()


def awkward():
    return Awkward()


def tiny():
    return nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.ReLU(), nn.Conv2d(16, 16, 1))


def grey():
    return nn.Conv2d(1, 4, 3)


def failing():
    raise FileNotFoundError("no checkpoint\nat all")


def needs_an_argument(width):
    return nn.Conv2d(3, width, 3)


def no_module():
    return {}


def no_tensor():
    return Applied(lambda images: "cat")


def random():
    return Applied(lambda images: images + torch.randn_like(images))


def in_place():
    return Applied(lambda images: images.sub_(1))


def not_finite():
    return Applied(torch.log)
