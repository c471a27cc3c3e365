"""Trains a small network on a folder with a folder per class: `python SCRIPT FOLDER [EPOCHS]`.

with_dataloader.py uses PyTorch's loader, with_headrace.py `hr.DataLoader`, and with_loader.py `Loader`.
"""

import sys
import time

import torch
from torch import nn

from headrace import Loader
from headrace import transforms as T


def main(folder: str, epochs: int) -> None:
    torch.manual_seed(0)
    normalize = T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    recipe = T.Compose([T.RandomResizedCrop(64), T.RandomHorizontalFlip(), T.ToTensor(), normalize])
    loader = data = Loader(folder, recipe, batch_size=32, shuffle=True, workers=2, output="torch")

    network = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, stride=2), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, len(data.classes))),
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)

    for epoch in range(epochs):
        started, right, seen = time.perf_counter(), 0, 0
        for images, labels in loader:
            scores = network(images)
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores, labels).backward()
            optimizer.step()
            right += int((scores.argmax(1) == labels).sum())
            seen += len(labels)
        rate = seen / (time.perf_counter() - started)
        print(f"epoch {epoch}: {right} of {seen} right, {rate:.0f} images/s")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
