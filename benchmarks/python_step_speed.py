"""What a torchvision pipeline and a Python step cost, beside the same recipe in Headrace's own steps.

python benchmarks/python_step_speed.py FOLDER
"""

import statistics
import sys
import time

from torchvision import transforms as tv

from headrace import Loader
from headrace import transforms as T

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
ROUNDS = 9


def microseconds_of_cpu(loader):
    """For each image of one epoch, over all threads."""
    start = time.process_time()
    count = sum(len(labels) for _, labels in loader)
    return (time.process_time() - start) / count * 1e6


def main(folder):
    crop = [T.RandomResizedCrop(224), T.RandomHorizontalFlip()]
    floats = [T.ToTensor(), T.Normalize(MEAN, STD)]
    theirs = [tv.RandomResizedCrop(224), tv.RandomHorizontalFlip(), tv.ToTensor(), tv.Normalize(MEAN, STD)]
    recipes = {
        "levels": crop,
        "levels, then a function": [*crop, lambda image: image],
        "floats": [*crop, *floats],
        "floats, as torchvision's object": tv.Compose(theirs),
        "floats, with a function before ToTensor": [*crop, lambda image: image, *floats],
    }
    loaders = {name: Loader(folder, steps, batch_size=64, workers=2) for name, steps in recipes.items()}
    for loader in loaders.values():
        microseconds_of_cpu(loader)  # The first epoch builds the seek index.
    rounds = [{name: microseconds_of_cpu(loader) for name, loader in loaders.items()} for _ in range(ROUNDS)]
    for name in recipes:
        print(f"{name:40} {statistics.median(each[name] for each in rounds):6.0f} µs of CPU an image")


if __name__ == "__main__":
    main(sys.argv[1])
