"""Wraps the object with which PyTorch fetches and collates a batch, so that images stay deferred in it."""

import copy
from typing import Any, NoReturn

import torch
from torch._utils import ExceptionWrapper

from headrace._loading.datasets.decoding import Decoder
from headrace._loading.datasets.known import deferring, deferring_collate
from headrace._loading.datasets.parcels import Delivery, Parcel
from headrace._loading.errors import SampleError
from headrace._loading.transforms.deferred.scope import Scope


class Fetcher:
    """All attributes but `fetch` are those of PyTorch's, which torchdata reads and sets."""

    _theirs: Any
    _scope: Scope

    def __init__(self, theirs: Any, scope: Scope) -> None:
        theirs.dataset, theirs.collate_fn = deferring(theirs.dataset), deferring_collate(theirs.collate_fn)
        vars(self).update(_theirs=theirs, _scope=scope)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._theirs, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._theirs, name, value)

    def fetch(self, index: Any) -> Any:
        with self._scope.entered(torch.initial_seed()):
            return self._theirs.fetch(index)


class WorkerFetcher(Fetcher):
    def fetch(self, index: Any) -> Any:
        try:
            batch = super().fetch(index)
            return Parcel(batch) if self._scope.has_deferred else batch
        except SampleError as error:
            return Failure(error)


class MainFetcher(Fetcher):
    """For `num_workers=0`. As under PyTorch, nothing is fetched before it is asked for."""

    _decoder: Decoder

    def __init__(self, theirs: Any, scope: Scope, decoder: Decoder) -> None:
        super().__init__(theirs, scope)
        vars(self)["_decoder"] = decoder

    def fetch(self, index: Any) -> Any:
        try:
            batch = super().fetch(index)
        finally:
            waiting = self._scope.take_waiting()
        if waiting:
            Delivery(self._decoder, waiting).finish()
        return batch


class Failure(ExceptionWrapper):  # type: ignore[misc]
    """Is raised when its batch is due. PyTorch's own keeps only an error's text."""

    def __init__(self, error: Exception) -> None:
        self._error = copy.copy(error)  # Without the traceback, which would keep the loader alive.

    def reraise(self) -> NoReturn:
        raise copy.copy(self._error)
