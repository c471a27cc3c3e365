"""Programs for Hugging Face's Trainer."""

import datasets
from setups import BATCH_SIZE, recipe, record
from transformers import ResNetConfig, ResNetForImageClassification, Trainer, TrainingArguments


class RecordingTrainer(Trainer):
    def compute_loss(self, model, inputs, *arguments, **options):
        (self.trained if model.training else self.evaluated).append(record(inputs))
        inputs.pop("deferred", None)
        return super().compute_loss(model, inputs, *arguments, **options)


def with_loaders_of(setup):
    class WithLoaders(RecordingTrainer):
        def get_train_dataloader(self):
            return self.prepared(self.train_dataset, shuffle=True)

        def get_eval_dataloader(self, eval_dataset=None):
            return self.prepared(self.eval_dataset if eval_dataset is None else eval_dataset)

        def prepared(self, dataset, **options):
            return self.accelerator.prepare(setup.loader(dataset, collate_fn=self.data_collator, **options))

    return WithLoaders


def train_and_resume(setup, trainer_class, dataset, **options):
    def make_trainer(**saving):
        shape = {"embedding_size": 4, "hidden_sizes": [4], "depths": [1], "layer_type": "basic"}
        arguments = TrainingArguments(
            setup.scratch,
            use_cpu=True,
            ddp_backend="gloo" if setup.processes > 1 else None,
            num_train_epochs=2,
            per_device_train_batch_size=BATCH_SIZE,
            per_device_eval_batch_size=BATCH_SIZE,
            dataloader_num_workers=1,
            dataloader_pin_memory=False,
            disable_tqdm=True,
            report_to="none",
            **saving,
            **options,
        )
        trainer = trainer_class(
            ResNetForImageClassification(ResNetConfig(num_labels=len(dataset), **shape)),
            arguments,
            train_dataset=dataset,
            eval_dataset=dataset,
            compute_metrics=lambda predictions: {"labels": predictions.label_ids.tolist()},
        )
        trainer.trained, trainer.evaluated = [], []
        return trainer

    step = {1: 7, 2: 5}[setup.processes]  # Two batches into the second epoch.
    unbroken, restarted = make_trainer(save_steps=step), make_trainer(save_strategy="no")
    unbroken.train()
    metrics = unbroken.evaluate()
    restarted.train(resume_from_checkpoint=str(setup.scratch / f"checkpoint-{step}"))
    return {
        "trained": unbroken.trained,
        "resumed": restarted.trained,
        "evaluated": unbroken.evaluated,
        "gathered": metrics["eval_labels"],
    }


def trainer_with_its_own_loader(setup):
    return train_and_resume(setup, RecordingTrainer, setup.own_dataset())


def trainer_with_prepared_loader(setup):
    return train_and_resume(setup, with_loaders_of(setup), setup.own_dataset())


def trainer_with_undecoded_bytes(setup):
    open_image, transform = setup.library.open_image, setup.library.convert(recipe())

    def load(rows):
        images = [transform(open_image(image["bytes"])) for image in rows["image"]]
        return {"pixel_values": images, "labels": rows["label"]}

    images = [{"bytes": file.read_bytes(), "path": None} for file in setup.files]
    dataset = datasets.Dataset.from_dict({"image": images, "label": range(len(images))})
    dataset = dataset.cast_column("image", datasets.Image(decode=False)).with_transform(load)
    return train_and_resume(setup, with_loaders_of(setup), dataset, remove_unused_columns=False)


PROGRAMS = (trainer_with_its_own_loader, trainer_with_prepared_loader, trainer_with_undecoded_bytes)
