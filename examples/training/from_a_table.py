"""Trains a small network on a table of paths and uneven classes: `python SCRIPT train.csv [EPOCHS]`.

The paths start from the table's folder:

    path,species
    images/0001.jpg,heron
    images/0002.jpg,otter
"""

import sys

import torch
from torch import nn

import headrace as hr
from headrace import transforms as T

FIELDS = {"pixel_values": "image", "labels": "label"}


def main(table: str, epochs: int) -> None:
    samples = hr.scan(table, columns={"image": "path", "label": "species"})
    print(samples)
    train, held_out = samples.split(0.8, seed=0)  # Each class is split alike.

    to_input = [T.ToTensor(), T.ImageNetNormalize()]
    augment = [T.RandomResizedCrop(64), T.RandomHorizontalFlip(), *to_input]
    training = hr.Loader(train, augment, weights="balanced", fields=FIELDS, output="torch")
    validation = hr.Loader(
        held_out, [T.Resize(72), T.CenterCrop(64), *to_input], fields=FIELDS, output="torch"
    )

    torch.manual_seed(0)
    network = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, stride=2), nn.ReLU(), nn.Conv2d(16, 32, 3, stride=2), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, len(samples.classes))),
    )
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)

    for epoch in range(epochs):
        for batch in training:
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(batch["pixel_values"]), batch["labels"]).backward()
            optimizer.step()

        right, seen = (torch.zeros(len(samples.classes), dtype=torch.int64) for _ in range(2))
        with torch.no_grad():
            for batch in validation:
                labels, guesses = batch["labels"], network(batch["pixel_values"]).argmax(1)
                right += labels[guesses == labels].bincount(minlength=len(right))
                seen += labels.bincount(minlength=len(seen))
        scores = [f"{name} {right[number]}/{seen[number]}" for number, name in enumerate(samples.classes)]
        print(f"epoch {epoch}: {', '.join(scores)}")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 5)
