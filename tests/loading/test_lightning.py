"""The loader under Lightning's Trainer."""

from functools import partial

import pytest

from headrace import Loader
from headrace import transforms as T

lightning = pytest.importorskip("lightning")
torch = pytest.importorskip("torch")


class Recorder(lightning.LightningModule):
    def __init__(self, load, estimates=False):
        super().__init__()
        self.load, self.estimates = load, estimates
        self.layer = torch.nn.Linear(3 * 8 * 8, 3)
        self.trained, self.validated = [], []

    def train_dataloader(self):
        return self.load()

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
        if self.estimates:
            self.total_steps = self.trainer.estimated_stepping_batches
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.fixture
def load(photos):
    recipe, fields = [T.RandomResizedCrop(8), T.ToTensor()], ("image", "label", "key")
    return lambda: Loader(photos, recipe, batch_size=5, shuffle=True, fields=fields, output="torch")


@pytest.fixture
def fit(tmp_path):
    def run(model, *loaders, resume=None, **options):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        options = {"enable_checkpointing": "callbacks" in options} | options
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


@pytest.mark.parametrize("limit", [{"max_epochs": 4}, {"max_steps": 20}], ids=["epochs", "steps"])
@pytest.mark.parametrize("reloads", [0, 1, 2])
@pytest.mark.parametrize("estimates", [False, True])
def test_a_resumed_run_gets_the_batches_of_an_unbroken_one(load, fit, tmp_path, estimates, reloads, limit):
    options = {"reload_dataloaders_every_n_epochs": reloads, **limit}
    with load() as loader:
        expected = [(keys, images.sum().item()) for _ in range(4) for images, _, keys in loader]
    assert fit(Recorder(load, estimates), callbacks=savers(tmp_path), **options).trained == expected
    for name, steps in {"step=2": 2, "step=7": 7, "step=10": 10, "epoch=0": 5, "epoch=1": 10}.items():
        resumed = fit(Recorder(load, estimates), resume=tmp_path / f"{name}.ckpt", **options)
        assert resumed.trained == expected[steps:], name


@pytest.mark.parametrize("limit", [{"max_epochs": 4}, {"max_steps": 20}], ids=["epochs", "steps"])
@pytest.mark.parametrize("first", ["step=5", "epoch=0"])
def test_a_run_with_validation_resumes_twice(load, fit, tmp_path, limit, first):
    def run(folder, resume=None):
        model = Recorder(load)
        model.val_dataloader = load
        return fit(model, callbacks=savers(tmp_path / folder), resume=resume, **limit).trained

    expected = run("unbroken")
    assert run("resumed", tmp_path / f"unbroken/{first}.ckpt") == expected[5:]
    for name, steps in {"step=12": 12, "step=15": 15, "epoch=2": 15}.items():
        assert run(name, tmp_path / f"resumed/{name}.ckpt") == expected[steps:], name


@pytest.mark.parametrize("estimates", [False, True])
def test_a_stream_that_has_no_length_resumes_too(load, fit, tmp_path, monkeypatch, estimates):
    def uncounted(self):
        raise TypeError

    monkeypatch.setattr(Loader, "__len__", uncounted)  # Lightning then reads one batch ahead.
    with load() as loader:
        expected = [(keys, images.sum().item()) for _ in range(3) for images, _, keys in loader]
    assert fit(Recorder(load, estimates), callbacks=savers(tmp_path), max_epochs=3).trained == expected
    for name, steps in {"step=2": 2, "step=9": 9, "step=10": 10, "epoch=1": 10}.items():
        resumed = fit(Recorder(load, estimates), resume=tmp_path / f"{name}.ckpt", max_epochs=3)
        assert resumed.trained == expected[steps:], name


def savers(folder):
    saver = partial(lightning.pytorch.callbacks.ModelCheckpoint, folder, save_top_k=-1)
    return [saver("{step}", every_n_train_steps=1), saver("{epoch}")]
