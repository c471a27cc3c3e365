import numpy as np
import pytest

import headrace as hr


@pytest.fixture(scope="session")
def whole():
    """One epoch as one batch, after a check that every batch has the dtypes that the loader names."""

    def load(source, *columns, **options):
        loader = source if isinstance(source, hr.TableLoader) else hr.TableLoader(source, *columns, **options)
        batches = list(loader)
        for batch in batches:
            assert [(n, a.dtype, a.shape[1:]) for n, a in batch.items()] == [
                (name, dtype.base, dtype.shape) for name, dtype in loader.dtypes.items()
            ]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in loader.dtypes}

    return load


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a few kilobytes of CSV span many blocks."""
    monkeypatch.setattr("headrace._loading.samples.tables.text.CHUNK_BYTES", 512)


@pytest.fixture
def save(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write
