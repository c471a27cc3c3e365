"""The loader under Lightning's Trainer."""

import pytest

from headrace import Loader
from headrace import transforms as T

lightning = pytest.importorskip("lightning")
torch = pytest.importorskip("torch")


class Recorder(lightning.LightningModule):
    def __init__(self, load):
        super().__init__()
        self.load = load
        self.layer = torch.nn.Linear(3 * 8 * 8, 3)
        self.trained, self.validated = [], []

    def train_dataloader(self):
        loader = self.load()
        loader.set_epoch(self.trainer.fit_loop.epoch_progress.current.processed)
        return loader

    def training_step(self, batch):
        images, labels, keys = batch
        self.trained.append((list(keys), images.sum().item()))
        loss = torch.nn.functional.cross_entropy(self.layer(images.flatten(1)), labels)
        self.log("loss", loss, batch_size=len(labels))
        return loss

    def validation_step(self, batch):
        if not self.trainer.sanity_checking:
            self.validated += batch[2]

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.fixture
def load(photos):
    recipe, fields = [T.RandomResizedCrop(8), T.ToTensor()], ("image", "label", "key")
    return lambda: Loader(photos, recipe, batch_size=5, shuffle=True, fields=fields, output="torch")


@pytest.fixture
def fit(tmp_path):
    def run(model, *loaders, resume=None, **options):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(accelerator="cpu", default_root_dir=tmp_path, **quiet, **options)
        trainer.fit(model, *loaders, ckpt_path=resume)
        return model

    return run


def test_each_epoch_has_every_sample_in_a_new_order(load, fit):
    model = fit(Recorder(load), load(), load(), max_epochs=3)
    epochs = [[key for keys, _ in model.trained[step : step + 5] for key in keys] for step in (0, 5, 10)]
    assert len(model.trained) == 15
    assert all(sorted(keys) == sorted(set(model.validated)) for keys in epochs)
    assert len(set(map(tuple, epochs))) == 3
    assert len(model.validated) == 72


@pytest.mark.parametrize("steps", [7, 10], ids=["in mid-epoch", "between epochs"])
def test_a_resumed_run_gets_the_batches_of_an_unbroken_one(load, fit, steps):
    saver = lightning.pytorch.callbacks.ModelCheckpoint(every_n_train_steps=7 if steps == 7 else None)
    fit(Recorder(load), max_epochs=2, callbacks=[saver])
    resumed = fit(Recorder(load), resume=saver.best_model_path, max_epochs=4)
    assert resumed.trained == fit(Recorder(load), max_epochs=4).trained[steps:]
