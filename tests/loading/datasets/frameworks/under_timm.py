"""Programs for timm's PrefetchLoader, whose collate functions copy and mix the samples' pixels."""

import numpy as np
import torch
from setups import UINT8_SIZE, record
from timm.data import FastCollateMixup, ImageDataset, create_transform
from timm.data.loader import PrefetchLoader, fast_collate
from torch.utils.data import DistributedSampler


class Watched:
    """Notes whether each batch was fast, before PrefetchLoader copies it."""

    def __init__(self, loader):
        self.loader, self.fast = loader, []

    def __iter__(self):
        for batch in self.loader:
            self.fast.append(record(batch)["fast"])
            yield batch


def prefetch(loader):
    watched = Watched(loader)
    batches = list(PrefetchLoader(watched, mean=0, std=1, device=torch.device("cpu")))
    return [record(batch) | {"fast": fast} for batch, fast in zip(batches, watched.fast, strict=True)]


def image_dataset(setup):
    return ImageDataset(str(setup.photos), transform=create_transform(UINT8_SIZE, use_prefetcher=True))


def timm_with_fast_collate(setup):
    dataset = image_dataset(setup)
    rank = torch.distributed.get_rank() if setup.processes > 1 else 0
    sampler = DistributedSampler(dataset, setup.processes, rank)

    def train(epochs):
        loader = setup.loader(dataset, sampler=sampler, collate_fn=fast_collate, persistent_workers=True)
        batches = []
        for epoch in epochs:
            sampler.set_epoch(epoch)
            batches += prefetch(loader)
        return batches

    share = range(rank, len(dataset), setup.processes)
    evaluated = prefetch(setup.loader(dataset, sampler=share, collate_fn=fast_collate))
    return {"trained": train([0, 1]), "resumed": train([1]), "evaluated": evaluated}


def timm_with_mixup(setup):
    """The mixing draws from NumPy's generator, in whichever process collates."""
    dataset = image_dataset(setup)
    mixup = FastCollateMixup(mixup_alpha=1.0, cutmix_alpha=1.0, label_smoothing=0, num_classes=len(dataset))

    def seeded_mixup(samples):
        np.random.seed(samples[0][1])
        return mixup(samples)

    loader = setup.loader(dataset, shuffle=True, drop_last=True, collate_fn=seeded_mixup)
    mixed = prefetch(loader)
    loader = setup.loader(dataset, drop_last=True, collate_fn=mixup)
    on = prefetch(loader)
    mixup.mixup_enabled = False
    return {"mixed": mixed, "on": on, "off": prefetch(loader)}


PROGRAMS = (timm_with_fast_collate, timm_with_mixup)
