"""One trial of the user's own loader: time it as the others are timed, and say how its work differs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import headrace as hr
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.feed import LoaderConfig
from headrace._suites.loader.mine.arguments import Signature
from headrace._suites.loader.mine.batches import Form, as_list
from headrace._suites.loader.mine.epochs import Epochs
from headrace._suites.loader.mine.source import Source
from headrace._suites.loader.storage import Storage
from headrace._suites.loader.trial import different_work, time_epochs
from headrace._suites.user_function import digest_of

_MOST_SHARE = 2  # Of `--samples`: an epoch with more images is cut off.


def race_mine(
    state: hr.State,
    source: Source,
    config: LoaderConfig,
    probes: Dataset,
    code: Mapping[str, str],
    storage: Storage,
) -> None:
    """`code` has the digest of each of the user's files at the start of the run."""
    for file, digest in code.items():
        if digest_of(Path(file)) != digest:
            raise RuntimeError(f"{Path(file).name} was edited during the run; start afresh")
    signature, labels = Signature(source.load(), source.name), config.dataset.listing()[1]
    with (
        storage.applied(config.folder.parent) as applied,
        closing(Epochs(signature, config, most=_MOST_SHARE * len(labels))) as epochs,
    ):
        tally = _Tally(epochs)
        time_epochs(state, tally.epoch, applied)
        if epochs.is_remade:
            state.note("gives an iterator, so each later epoch includes a call of the function")
    state.metric("epoch_images", tally.images[0], column=False)
    if "workers" not in signature.takes:
        state.note("takes no workers, so --workers sets only its cores")
        if not state.prepared["sweeps_workers"]:  # In a sweep, the number tells its cores apart.
            state.ran_with(workers=None)
    if any(form.on_gpu for form in tally.forms):
        state.caveat("delivers to the GPU, whose memory and time are not in the memory and CPU figures")
    if (size := max(tally.sizes)) != config.batch_size and size != tally.images[0]:
        state.caveat(f"its batches hold {size:,}, whatever --batch-size says")
        state.ran_with(batch_size=size)

    unlike_images = list(_form_differences(state, tally.forms, config))
    differences = [*_sample_differences(tally, epochs, signature, labels), *unlike_images]
    if signature.takes_data and not unlike_images:
        if config.recipe not in ("train", "eval"):
            state.caveat(f"its pixels are not checked against the {config.recipe} recipe")
        elif not tally.has_labels:
            state.caveat("its pixels are not checked: it gives no labels that tie an image to its file")
        else:
            from headrace._suites.loader.mine.pixels import pixel_differences  # It needs NumPy and Pillow.

            differences += pixel_differences(state, signature, config, probes)
    if differences:
        state.caveat(different_work("; ".join(differences)))


class _Tally:
    """Takes batches as a training loop that costs nothing would, and remembers what came."""

    def __init__(self, epochs: Epochs) -> None:
        self.images: list[int] = []
        """In each epoch."""
        self.labels: Counter[int] = Counter()
        """Of the first epoch."""
        self.has_labels = True
        self.sizes: set[int] = set()
        self.forms: set[Form] = set()
        self._epochs = epochs

    def epoch(self) -> Iterator[int]:
        """The number of images in each of the next epoch's batches, as they arrive."""
        self.images.append(0)
        for contents in self._epochs.next():
            self.images[-1] += contents.images
            self.sizes.add(contents.images)
            self.forms.add(contents.form)
            self.has_labels &= contents.labels is not None
            if self.has_labels and len(self.images) == 1:
                self.labels.update(as_list(contents.labels))
            yield contents.images


def _sample_differences(
    tally: _Tally, epochs: Epochs, signature: Signature, labels: list[int]
) -> Iterator[str]:
    if not signature.takes_data:
        yield "it takes no data folder, so it reads other images than the race's"
    # The counts are left out where they may vary, since each trial's wording would get a footnote.
    if epochs.was_cut:
        yield f"its epochs have over {epochs.most:,} images, not {len(labels):,}, and were timed in parts"
    elif len(set(tally.images)) > 1:
        yield "its epochs differ in length"
    elif tally.images[0] != len(labels):
        yield f"an epoch has {tally.images[0]:,} images, not {len(labels):,}"
    elif signature.takes_data and tally.has_labels and tally.labels != Counter(labels):
        yield "its labels are not those of the race's samples"


def _form_differences(state: hr.State, forms: set[Form], config: LoaderConfig) -> Iterator[str]:
    shapes = {form.shapes for form in forms}
    if shapes == {tuple((side, side, 3) for side in config.sides)}:
        state.caveat("delivers NHWC")
    elif () in shapes:
        yield "its images are not stacked into batches"
    elif len(shapes) > 1:
        yield "its images vary in size"
    elif shapes != {expected := tuple((3, side, side) for side in config.sides)}:
        yield f"its images are {_spelt(shapes.pop())}, not {_spelt(expected)}"
    if others := sorted({form.dtype for form in forms} - {"float32"}):
        yield f"it delivers {' and '.join(others)}, not float32"


def _spelt(shapes: tuple[tuple[int, ...], ...]) -> str:
    """Such as "2 of 3×224×224 and 3×96×96"."""
    counts = Counter("×".join(map(str, shape)) for shape in shapes)
    return " and ".join(f"{count} of {text}" if count > 1 else text for text, count in counts.items())
