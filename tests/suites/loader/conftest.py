import pytest

from headrace._suites.loader.data import synthetic


@pytest.fixture(scope="session")
def photo_files(tmp_path_factory):
    """Fourteen generated photos, two of them grey."""
    return synthetic.generate(tmp_path_factory.mktemp("generated"), 14, lambda text: None)


@pytest.fixture(scope="session")
def photos(photo_files, tmp_path_factory):
    """The same in three class folders of unequal size."""
    folder = tmp_path_factory.mktemp("photos")
    for number, file in enumerate(photo_files):
        target = folder / ("cat", "dog", "dog", "eel")[number % 4] / file.name
        target.parent.mkdir(exist_ok=True)
        target.write_bytes(file.read_bytes())
    return folder


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
