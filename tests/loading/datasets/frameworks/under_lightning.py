"""Programs for Lightning's Trainer, which makes a loader again to give it a DistributedSampler."""

import lightning
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.overrides.distributed import UnrepeatedDistributedSampler
from setups import images_and_labels, record
from torch import nn
from torch.utils.data import DistributedSampler
from torchmetrics import MeanMetric


class Classifier(lightning.LightningModule):
    def __init__(self, classes):
        super().__init__()
        # Batch normalisation has buffers, which the ranks exchange in a forward pass.
        self.layers = nn.Sequential(
            nn.BatchNorm2d(3), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(3, classes)
        )
        self.mean_label = MeanMetric()
        self.trained, self.evaluated = [], []

    def training_step(self, batch):
        self.trained.append(record(batch))
        images, labels = images_and_labels(batch)
        return nn.functional.cross_entropy(self.layers(images), labels)

    def validation_step(self, batch):
        images, labels = images_and_labels(batch)
        self.layers(images)
        if not self.trainer.sanity_checking:
            self.evaluated.append(record(batch))
        self.mean_label.update(labels)
        self.log("mean_label", self.mean_label)

    def predict_step(self, batch):
        return record(batch)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.001)


def make_trainer(setup, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    return lightning.Trainer(
        accelerator="cpu",
        devices=setup.processes,
        strategy="ddp" if setup.processes > 1 else "auto",
        default_root_dir=setup.scratch,
        enable_checkpointing="callbacks" in options,
        **quiet,
        **options,
    )


def fit_and_resume(setup, make_model, make_loader=lambda epoch: None):
    """The model and trainer of two epochs, and the batches of a run that resumes after the first."""
    saver = ModelCheckpoint(setup.scratch, "{epoch}", save_top_k=-1)
    model, trainer = make_model(), make_trainer(setup, max_epochs=2, callbacks=[saver])
    trainer.fit(model, make_loader(0))
    restarted, checkpoint = make_model(), setup.scratch / "epoch=0.ckpt"
    make_trainer(setup, max_epochs=2).fit(restarted, make_loader(1), ckpt_path=checkpoint)
    return model, trainer, restarted.trained


def pass_loaders(setup, dataset, workers):
    """Lightning reads the arguments of these loaders from their attributes."""

    def shuffled(epoch):
        generator = torch.Generator().manual_seed(epoch)
        return setup.loader(dataset, workers, shuffle=True, generator=generator)

    model, trainer, resumed = fit_and_resume(setup, lambda: Classifier(len(dataset)), shuffled)
    trainer.validate(model, setup.loader(dataset, workers), verbose=False)
    return {"trained": model.trained, "resumed": resumed, "evaluated": model.evaluated}


def lightning_with_arguments(setup):
    return pass_loaders(setup, setup.image_folder(), workers=1)


def lightning_without_workers(setup):
    return pass_loaders(setup, setup.own_dataset(), workers=0)


def lightning_with_hooks(setup):
    """Lightning notes the arguments of loaders that are made in its hooks."""
    dataset = setup.own_dataset()

    class WithHooks(Classifier):
        def train_dataloader(self):
            sampler = DistributedSampler(dataset, setup.processes, self.global_rank)
            loader = setup.loader(dataset, sampler=sampler, persistent_workers=True)
            # A resumed run starts its workers before Lightning sets the epoch, under PyTorch's loader too.
            sampler.set_epoch(self.global_step // len(loader))
            return loader

        def val_dataloader(self):
            sampler = UnrepeatedDistributedSampler(dataset, setup.processes, self.global_rank, shuffle=False)
            return setup.loader(dataset, sampler=sampler, persistent_workers=True)

        def predict_dataloader(self):
            return setup.loader(dataset)

    model, trainer, resumed = fit_and_resume(setup, lambda: WithHooks(len(dataset)))
    mean_label = trainer.callback_metrics["mean_label"].item()
    stages = {"trained": model.trained, "resumed": resumed, "evaluated": model.evaluated}
    return stages | {"predicted": trainer.predict(model), "mean_label": mean_label}


PROGRAMS = (lightning_with_arguments, lightning_without_workers, lightning_with_hooks)
