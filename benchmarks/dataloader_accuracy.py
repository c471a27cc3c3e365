"""Does a model see any difference between `hr.DataLoader` and PyTorch's DataLoader?

    python benchmarks/dataloader_accuracy.py --data FOLDER

FOLDER has ImageNet's layout, with folders named like n01440764. One photo in each is enough. Both loaders get
the same ImageFolder. The model, timm's resnet18.a1_in1k, is downloaded from the Hugging Face Hub.

1. The pretrained model classifies every photo through each loader.
2. Its last block and a new head learn, from half of the photos, whether a photo shows an animal. The other
   half is held out. Each seed gives both loaders the same head and the same order, but they draw their own
   crops. Both models are scored through PyTorch's loader, so that a fault cannot cancel itself out.
"""

import argparse
import copy
from pathlib import Path
from statistics import mean, stdev

import timm
import torch
from timm.data import ImageNetInfo, create_transform, resolve_model_data_config
from torch import Tensor, nn
from torch.utils.data import DataLoader, Subset
from torchvision.datasets import ImageFolder

import headrace as hr

LOADERS = {"PyTorch": DataLoader, "Headrace": hr.DataLoader}
ANIMALS = 398  # ImageNet's classes before this one are animals.
BATCH_SIZE = 32
FINE_TUNING_SIZE = 64
LEARNING_RATE = 1e-3


def photos(data: Path, transform: object) -> ImageFolder:
    """An ImageFolder whose labels are ImageNet's, however few of its classes are there."""
    numbers = {name: number for number, name in enumerate(ImageNetInfo().label_names())}
    dataset = ImageFolder(data, transform)
    if unknown := [name for name in dataset.classes if name not in numbers]:
        raise SystemExit(f"--data {data} has the folder {unknown[0]}, which is not named like n01440764")
    dataset.target_transform = [numbers[name] for name in dataset.classes].__getitem__
    return dataset


@torch.inference_mode()
def predict(model: nn.Module, batches: list[list[Tensor]] | DataLoader) -> tuple[Tensor, Tensor]:
    """The probabilities of the classes, and the labels."""
    model.eval()
    results = [(model(images).softmax(1), labels) for images, labels in batches]
    probabilities, labels = map(torch.cat, zip(*results, strict=True))
    return probabilities, labels


def compare_predictions(model: nn.Module, data: Path, workers: int) -> None:
    dataset = photos(data, create_transform(**resolve_model_data_config(model)))
    found = {}
    for name, loader in LOADERS.items():
        found[name], labels = predict(model, loader(dataset, BATCH_SIZE, num_workers=workers))
        print(f"{name}: {(found[name].argmax(1) == labels).sum()} of {len(labels)} photos right", flush=True)
    ours, theirs = found["Headrace"], found["PyTorch"]
    same = ours.argmax(1) == theirs.argmax(1)
    print(f"The same class for {same.sum()} of {len(same)} photos")
    print(f"A probability differs by at most {(ours - theirs).abs().max():.4f}")
    for index in (~same).nonzero().flatten().tolist():
        first, second = theirs[index].topk(2).values
        name = Path(dataset.samples[index][0]).name
        print(
            f"    {name}, whose best two classes have {first:.3f} and {second:.3f} through PyTorch's loader"
        )


def fine_tuned(pretrained: nn.Module, loader: DataLoader, epochs: int) -> nn.Module:
    model = copy.deepcopy(pretrained).eval()  # Batch normalisation keeps its statistics.
    model.reset_classifier(2)
    model.requires_grad_(False)
    learning = nn.ModuleList([model.layer4[-1], model.fc]).requires_grad_()
    optimizer = torch.optim.AdamW(learning.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs * len(loader))
    for _ in range(epochs):
        for images, labels in loader:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images), (labels < ANIMALS).long()).backward()
            optimizer.step()
            schedule.step()
    return model


def compare_fine_tuning(pretrained: nn.Module, data: Path, workers: int, seeds: int, epochs: int) -> None:
    augmented = photos(data, create_transform(FINE_TUNING_SIZE, is_training=True, scale=(0.35, 1.0)))
    plain = photos(data, create_transform(FINE_TUNING_SIZE))
    training = Subset(augmented, range(0, len(augmented), 2))
    held_out = list(DataLoader(Subset(plain, range(1, len(plain), 2)), BATCH_SIZE))
    is_animal = torch.cat([labels for _, labels in held_out]) < ANIMALS
    animals = is_animal.float().mean().item()
    print(f"\nAnimal or not: {len(training)} photos to learn from, and {len(is_animal)} held out")
    print(f"Always giving the commoner answer scores {max(animals, 1 - animals):.1%}")
    for name, loader in LOADERS.items():
        scores = []
        for seed in range(seeds):
            torch.manual_seed(seed)
            order = torch.Generator().manual_seed(seed)
            batches = loader(training, BATCH_SIZE, shuffle=True, num_workers=workers, generator=order)
            probabilities, _ = predict(fine_tuned(pretrained, batches, epochs), held_out)
            scores.append((probabilities.argmax(1) == is_animal).float().mean().item())
        each = ", ".join(f"{score:.1%}" for score in scores)
        print(f"{name}: {mean(scores):.1%}, standard deviation {stdev(scores):.1%} ({each})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--data", type=Path, required=True, help="photos in folders named by ImageNet's classes"
    )
    parser.add_argument("--workers", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=6)
    parser.add_argument("--epochs", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.seeds < 2:
        parser.error("--seeds must be at least 2, to give a spread")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    compare_predictions(model, arguments.data, arguments.workers)
    compare_fine_tuning(model, arguments.data, arguments.workers, arguments.seeds, arguments.epochs)


if __name__ == "__main__":
    main()
