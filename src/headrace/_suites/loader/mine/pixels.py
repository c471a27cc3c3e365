"""The race's check of pixels, for a loader that is free to do other work and only has to say so."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any, cast

import numpy as np

import headrace as hr
from headrace._suites.loader.checks.pixels import check_pixels
from headrace._suites.loader.data.dataset import Dataset
from headrace._suites.loader.feed import Batch, Feed, LoaderConfig
from headrace._suites.loader.mine.arguments import Signature
from headrace._suites.loader.mine.batches import as_list
from headrace._suites.loader.mine.epochs import Epochs

_PROBE_BATCH = 4  # Divides the probes, so that `drop_last` loses none.


def pixel_differences(
    state: hr.State, signature: Signature, config: LoaderConfig, probes: Dataset
) -> list[str]:
    """Report the pixel error, and give what would make any other contender wrong."""
    findings, config = _Findings(state), replace(config, dataset=probes, batch_size=_PROBE_BATCH)
    try:
        with closing(_ProbeFeed(signature, config)) as feed:
            check_pixels(cast(hr.State, findings), feed)
            if not feed.is_complete:
                state.caveat("its pixels are not checked: of a few pictures, it does not give each once")
                return []
    except Exception as error:  # The user's code need not expect so small a data set.
        state.caveat(f"its pixels are not checked: on a few pictures it raises {type(error).__name__}")
        return []
    return findings.failed


class _Findings:
    """Stands in for the state, and keeps failed checks from it."""

    def __init__(self, state: hr.State) -> None:
        self.failed: list[str] = []
        self.metric, self.caveat, self.progress = state.metric, state.caveat, state.progress

    def check(self, ok: object, reason: str) -> None:
        if not ok and reason not in self.failed:
            self.failed.append(reason)


class _ProbeFeed(Feed):
    """The user's batches in the form that the check takes."""

    def __init__(self, signature: Signature, config: LoaderConfig) -> None:
        super().__init__(config)
        self.is_complete = True
        """Whether every epoch had each picture's label once, which is what ties an image to its file."""
        self._labels = config.dataset.listing()[1]
        self._epochs = Epochs(signature, config, most=len(self._labels))

    def epoch(self, number: int) -> Iterator[Batch]:
        seen: list[int] = []
        for contents in self._epochs.next():
            images, labels = _to_numpy(contents.views[0]), as_list(contents.labels)
            seen += labels
            yield images if images.shape[1] == 3 else images.transpose(0, 3, 1, 2), np.array(labels)
        self.is_complete &= sorted(seen) == self._labels

    def close(self) -> None:
        self._epochs.close()


def _to_numpy(images: Any) -> Any:
    return np.asarray(images.detach().cpu() if hasattr(images, "detach") else images)
