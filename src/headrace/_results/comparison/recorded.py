"""Comparing what was recorded earlier: two runs, two files, or two folders of files."""

import os
from pathlib import Path

from headrace._results.comparison.cautions import recording_cautions
from headrace._results.comparison.comparing import conclude, file_prefix, line_up
from headrace._results.comparison.criteria import Criteria, first_few
from headrace._results.comparison.drift import UNPROTECTED, circumstances, probe_ratio
from headrace._results.comparison.gate import unfinished
from headrace._results.comparison.pair import Ruling
from headrace._results.comparison.result import Comparison
from headrace._results.comparison.rule import judge
from headrace._results.errors import InputError
from headrace._results.file import load, without_collection
from headrace._results.run import Run

Source = Run | str | os.PathLike[str]

_SUFFIXES = (".json", ".json.gz")


@without_collection()
def compare_recorded(old: Source, new: Source, criteria: Criteria) -> Comparison:
    runs, notes = _read(old, new)
    matchings = line_up(runs, criteria)
    pairs, drifts, gaps, cautions = [], [], [], []
    for matching in matchings:
        pairs += matching.pairs
        affected = any(pair.follows_machine for pair in matching.pairs)
        drift = probe_ratio(matching.old, matching.new) if affected else None
        drifts += [drift or 1.0] * len(matching.pairs)
        notes += [
            file_prefix(matching.file) + note for note in circumstances(matching.old, matching.new, drift)
        ]
        gaps += [file_prefix(matching.file) + gap for gap in unfinished(matching.old, matching.new, criteria)]
        cautions += [file_prefix(matching.file) + text for text in recording_cautions(matching)]
    if any(pair.follows_machine for pair in pairs):
        notes.append(UNPROTECTED)
    ruling = judge(pairs, drifts)
    return conclude(matchings, Ruling(ruling.judgements, [*ruling.notes, *notes]), criteria, gaps, cautions)


def _read(old: Source, new: Source) -> tuple[dict[str | None, tuple[Run, Run]], list[str]]:
    """Each file name's two runs, and notes. A file that one folder lacks counts there as an empty run."""
    old_folder, new_folder = _folder(old), _folder(new)
    if not old_folder and not new_folder:
        return {None: (_run(old), _run(new))}, []
    if not old_folder or not new_folder:
        _run(new if old_folder else old)  # If it is missing, say that instead.
        raise InputError(f"{old_folder or new_folder}: only this is a folder; give two files or two folders")
    (before, old_others), (after, new_others) = _listing(old_folder), _listing(new_folder)
    nothing = Run(cases=[])
    runs: dict[str | None, tuple[Run, Run]] = {
        name: (
            load(before[name]) if name in before else nothing,
            load(after[name]) if name in after else nothing,
        )
        for name in sorted(before | after)
    }
    if others := first_few(sorted(old_others | new_others)):
        return runs, [f"Not read, since they are not {' or '.join(_SUFFIXES)} files: {others}."]
    return runs, []


def _run(source: Source) -> Run:
    return source if isinstance(source, Run) else load(source)


def _folder(source: Source) -> Path | None:
    if isinstance(source, Run) or not os.path.isdir(source):  # noqa: PTH112 (never raises)
        return None
    return Path(source)


def _listing(folder: Path) -> tuple[dict[str, Path], set[str]]:
    """The result files by name, less any .gz, and the names of whatever else is there and not hidden."""
    try:
        names = {path.name for path in folder.iterdir() if not path.name.startswith(".")}
    except OSError as error:
        raise InputError(f"{folder}: cannot be read: {error.strerror}") from None
    if not (results := {name for name in names if name.lower().endswith(_SUFFIXES)}):
        raise InputError(f"{folder}: the folder has no {' or '.join(_SUFFIXES)} files")
    files = {}
    for name in results:
        plain = name.removesuffix(".gz")
        files[name if plain in results else plain] = folder / name
    return files, names - results
