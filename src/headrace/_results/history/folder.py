"""Reading a folder of result files, each of them once."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from headrace._results.case import Case
from headrace._results.comparison.criteria import Criteria
from headrace._results.comparison.quantities import resolve_metric
from headrace._results.errors import InputError
from headrace._results.file import load
from headrace._results.history.extract import RunExtract
from headrace._results.run import Run

SAMPLES = "samples"
"""The dashboard's folder for results that came with the package, and so are not the user's."""


@dataclass(frozen=True)
class Folder:
    runs: list[RunExtract]
    unreadable: list[str]
    """For each such file, its name and the cause."""


def read_folder(folder: Path, criteria: Criteria) -> Folder:
    """Keeps the cases and the metric that `criteria` choose. Raises InputError if nothing is left."""
    runs, unreadable = [], list[str]()
    cases: dict[str, Case] = {}
    lacks_metric = None
    for path in _result_files(folder, unreadable):
        try:
            run = load(path)
        except InputError as error:
            unreadable.append(str(error))
            continue
        if criteria.benchmarks or criteria.axes or criteria.thresholds:
            cases |= {case.key: case.model_copy(update={"trials": []}) for case in run.cases}
        try:
            runs.append(_chosen(str(path.relative_to(folder)), run, criteria))
        except InputError as error:
            lacks_metric = error if any(map(criteria.admits, run.cases)) else lacks_metric or error
    if not runs and not lacks_metric:
        if unreadable:
            raise InputError(f"{folder} holds no result file that can be read: {unreadable[0]}")
        raise InputError(f"{folder} holds no result files; save runs there, or name another with --runs")
    criteria.check(list(cases.values()))
    if lacks_metric and not runs:
        raise lacks_metric
    return Folder(runs, unreadable)


def _chosen(name: str, run: Run, criteria: Criteria) -> RunExtract:
    run = run.model_copy(update={"cases": list(filter(criteria.admits, run.cases))})
    if not criteria.metric:
        return RunExtract.of(name, run)
    metric = resolve_metric(criteria.metric, run.cases)
    extract = RunExtract.of(name, run, metric)
    for key, case in extract.cases.items():
        extract.cases[key] = replace(case, measured=tuple(m for m in case.measured if m.name == metric))
    return extract


def _result_files(folder: Path, unreadable: list[str]) -> Iterator[Path]:
    """Those in subfolders too, but not in hidden ones. A file that has several names comes once."""
    try:
        os.scandir(folder).close()
    except FileNotFoundError:
        raise InputError(f"{folder}: no such folder; save runs there, or name another with --runs") from None
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give --runs a folder of result files") from None
    seen = set()
    for top, folders, names in os.walk(
        folder, onerror=lambda e: unreadable.append(f"{e.filename}: {e.strerror}")
    ):
        skipped = [SAMPLES] if Path(top) == folder else []
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in skipped)
        for name in sorted(names):
            path = Path(top, name)
            if name[0] != "." and name.endswith((".json", ".json.gz")) and os.path.realpath(path) not in seen:
                seen.add(os.path.realpath(path))
                yield path
