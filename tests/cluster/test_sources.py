"""Which of the user's files travel."""

import pytest

from headrace._harness.sources import gather
from headrace._harness.target import Target

FILES = {
    "bench.py": "import library",
    "mine/__init__.py": "",
    "mine/races.py": "from . import kernels",
    "mine/kernels.py": "import library",
    "mine/unused.py": "",
    "library/__init__.py": "",
}


@pytest.mark.parametrize(
    ("folder", "module", "travelling"),
    [
        ("project", "bench.py", {"bench.py", "library/__init__.py"}),
        ("project", "mine.races", FILES.keys() - {"bench.py", "mine/unused.py"}),
        ("site-packages", "bench.py", {"bench.py"}),
        ("site-packages", "mine.races", set()),
    ],
)
def test_imported_neighbours_travel_unless_they_are_installed(tmp_path, folder, module, travelling):
    for name, text in FILES.items():
        (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / name).write_text(text)
    assert gather(Target("label", module, str(tmp_path / folder))).keys() == travelling
