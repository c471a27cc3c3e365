"""Programs for Accelerate, which builds a loader of its own from the attributes of the one it is given."""

from itertools import islice

import torch
from accelerate import Accelerator, DataLoaderConfiguration
from setups import Stream, images_and_labels, record

SKIPPED = 2


def make_accelerator(**options):
    return Accelerator(cpu=True, dataloader_config=DataLoaderConfiguration(**options))


def evaluate(accelerator, loader):
    evaluated, gathered = [], []
    for batch in loader:
        evaluated.append(record(batch))
        gathered += accelerator.gather_for_metrics(images_and_labels(batch)[1]).tolist()
    return {"evaluated": evaluated, "gathered": gathered}


def train_and_resume(setup, dataset, **options):
    accelerator = make_accelerator(use_seedable_sampler=True, data_seed=0)

    def prepare(shuffle):
        return accelerator.prepare(setup.loader(dataset, shuffle=shuffle, **options))

    unbroken, restarted = prepare(shuffle=True), prepare(shuffle=True)
    trained = [record(batch) for _ in range(2) for batch in unbroken]
    restarted.set_epoch(1)
    resumed = [record(batch) for batch in accelerator.skip_first_batches(restarted, SKIPPED)]
    return {"trained": trained, "resumed": resumed} | evaluate(accelerator, prepare(shuffle=False))


def accelerate_with_image_folder(setup):
    return train_and_resume(setup, setup.image_folder(), num_workers=2, persistent_workers=True)


def accelerate_without_workers(setup):
    return train_and_resume(setup, setup.own_dataset(), num_workers=0)


def accelerate_with_state(setup):
    """The loader is built again as torchdata's StatefulDataLoader, which has workers of its own kind."""
    accelerator = make_accelerator(use_stateful_dataloader=True)
    dataset = setup.own_dataset()
    order = torch.randperm(len(dataset)).tolist()  # The state does not hold the seed of `shuffle=True`.
    unbroken, restarted = (accelerator.prepare(setup.loader(dataset, sampler=order)) for _ in range(2))
    batches = iter(unbroken)
    trained = [record(batch) for batch in islice(batches, SKIPPED)]
    state = unbroken.state_dict()
    trained += map(record, batches)
    restarted.load_state_dict(state)
    resumed = [record(batch) for batch in restarted]
    evaluation = evaluate(accelerator, accelerator.prepare(setup.loader(dataset)))
    return {"trained": trained, "resumed": resumed} | evaluation


def accelerate_with_dispatch(setup):
    """The first rank loads every batch, and sends the others their part."""
    accelerator = make_accelerator(dispatch_batches=True)
    loader = accelerator.prepare(setup.loader(Stream(setup.own_dataset()), num_workers=2))
    evaluation = evaluate(accelerator, loader)
    resumed = [record(batch) for batch in accelerator.skip_first_batches(loader, SKIPPED)]
    return {"resumed": resumed} | evaluation


PROGRAMS = (
    accelerate_with_image_folder,
    accelerate_without_workers,
    accelerate_with_state,
    accelerate_with_dispatch,
)
