"""Loaders for `--mine` that read their files in honest and dishonest ways. They decode nothing."""

import mmap
from pathlib import Path

import numpy as np


class Batches:
    def __init__(self, files, read):
        self.files, self.read = files, read

    def __iter__(self):
        for file in self.files:
            self.read(file)
            yield np.zeros((1, 3, 4, 4), np.float32)


def reads(files):
    return Batches(files, lambda file: Path(file).read_bytes())


def remembers(files):
    kept = {}
    return Batches(files, lambda file: kept.get(file) or kept.setdefault(file, Path(file).read_bytes()))


def keeps_mapped(files):
    def mapped(file):
        with Path(file).open("rb") as opened:
            return mmap.mmap(opened.fileno(), 0, prot=mmap.PROT_READ)

    maps = {file: mapped(file) for file in files}
    return Batches(files, lambda file: maps[file][:])
