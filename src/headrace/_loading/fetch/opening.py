"""From what the user names to a data set."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from headrace._loading.errors import SampleError
from headrace._loading.extras import require
from headrace._loading.fetch.local import LocalFiles
from headrace._loading.fetch.reading import Files
from headrace._loading.fetch.remote_folder import RemoteFolder
from headrace._loading.fetch.remote_shards import RemoteShards
from headrace._loading.paths.names import Medium, is_archive, is_hidden
from headrace._loading.remote import Remote, RemoteFile, is_url
from headrace._loading.samples.manifest import ManifestSource
from headrace._loading.samples.old_listing import list_samples
from headrace._loading.samples.parquet_search import find_with_parquet, path_holds_parquet
from headrace._loading.samples.whole_files import LocalFile, WholeFile

Source = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def source_names(source: Source) -> list[str]:
    """Its paths, patterns and URLs."""
    names = list(source) if isinstance(source, Iterable) and not isinstance(source, str | bytes) else [source]
    for name in names:
        if not isinstance(name, str | os.PathLike):
            raise TypeError(f"source must be a path or a list of paths, not {name!r}")
        if not os.fspath(name):
            raise ValueError('source is an empty string; "." is the current folder')
    return [os.fspath(name) for name in names]


def open_files(
    source: Source,
    fields: tuple[str, ...],
    medium: Medium,
    report: Callable[[SampleError], None],
    remote: Remote,
    manifest: ManifestSource | None,
    columns: Mapping[str, str] | None,
) -> Files:
    """`report` hears of damage, and may raise."""
    names = source_names(source)
    files: list[WholeFile] = []
    parquet: set[str] = set()
    if any(map(is_url, names)):
        what = f"{medium.noun}, tar or Parquet file"
        files, parquet = find_with_parquet(
            names, lambda n: medium.matches(n) or is_archive(n), what, remote, mixed=False
        )
    elif names and all(_is_local_parquet(name, medium) for name in names):
        files, parquet = find_with_parquet(names, lambda _: False, "Parquet file", remote)
    if files and _all_or_none(files, parquet.__contains__, "Parquet files"):
        require("pyarrow", "tables", "Parquet")
        from headrace._loading.fetch.parquet import ParquetFiles

        return ParquetFiles(files, fields, medium, columns or {}, report)
    if columns is not None:
        raise ValueError("columns is for Parquet files, and the source is not made of them")
    if not files:
        return LocalFiles(list_samples(names, fields, medium, report))
    if _all_or_none(files, medium.matches, f"{medium.noun}s"):
        if local := next((file for file in files if isinstance(file, LocalFile)), None):
            raise ValueError(f"{local.name}: local {medium.noun}s cannot be mixed with remote ones; tars can")
        return RemoteFolder([file for file in files if isinstance(file, RemoteFile)], fields, medium)
    shards = RemoteShards(files, fields, medium, remote.runtime)
    if manifest is not None:
        shards.use_manifest(manifest, remote)
    return shards


def _is_local_parquet(name: str, medium: Medium) -> bool:
    """A folder is, if it has Parquet files and nothing else that could be loaded."""
    if path_holds_parquet(Path(name).expanduser()):
        return True
    found = False
    for root, folders, files in os.walk(Path(name).expanduser()):
        folders[:] = [folder for folder in folders if not is_hidden(folder)]
        files = [file for file in files if not is_hidden(file)]
        if any(medium.matches(file) or is_archive(file) for file in files) or any(
            Path(root, f).is_symlink() for f in folders
        ):
            return False
        found = found or any(path_holds_parquet(Path(root, file)) for file in files)
    return found


def _all_or_none(files: list[WholeFile], is_kind: Callable[[str], bool], kind: str) -> bool:
    examples = {is_kind(file.name): file.name for file in reversed(files)}
    if len(examples) > 1:
        raise ValueError(
            f"the source has both {kind}, such as {examples[True]}, and others, such as {examples[False]}; "
            "name one kind with a pattern"
        )
    return True in examples
