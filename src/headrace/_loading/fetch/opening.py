"""From a loader's source to its fetcher."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from headrace._loading.errors import SampleError
from headrace._loading.fetch.fetched import Fetcher
from headrace._loading.fetch.listed import ListedFetcher
from headrace._loading.fetch.remote_shards import RemoteShards
from headrace._loading.remote import Remote, RemoteFile
from headrace._loading.samples.fields import KEY, LABEL, Fields, checked_columns
from headrace._loading.samples.file_images import FileImages
from headrace._loading.samples.from_tables.sources import is_table
from headrace._loading.samples.listings.finding import ArchiveFile, find_parts, source_names
from headrace._loading.samples.manifest import ManifestSource
from headrace._loading.samples.request import Request
from headrace._loading.samples.samples import Samples
from headrace._loading.samples.scanning import Source, catalog_of, labelled, warn_of_pictures


def open_source(
    source: Source,
    fields: Fields,
    columns: Mapping[str, str] | None,
    manifest: ManifestSource | None,
    remote: Remote,
    report: Callable[[SampleError], None],
) -> Fetcher:
    """As `scan`, except that remote tars stay unlisted. `report` hears of bad samples, and may raise."""
    aliases = checked_columns(columns)
    if isinstance(source, Samples):
        samples = _with_aliases(source, aliases, fields)
    else:
        others = tuple(aliases.get(name.lower(), name) for name in fields.others)
        request = Request(
            fields.medium,
            remote,
            aliases,
            None,
            others,
            fields.needs_images,
            LABEL in fields.names,
            KEY in fields.names,
        )
        parts = None
        if not is_table(source):
            parts = find_parts(source := source_names(source), request)
            tars = [part.file for part in parts if isinstance(part, ArchiveFile) and not part.is_zip]
            if len(tars) == len(parts) and any(isinstance(tar, RemoteFile) for tar in tars):
                shards = RemoteShards(tars, fields, request)
                shards.use_manifest(manifest)
                return shards
        catalog = catalog_of(source, request, parts)
        warn_of_pictures(catalog)
        samples = Samples(catalog, np.arange(len(catalog.images)), None)
        samples = labelled(samples, keep_some=False) if request.needs_labels else samples
    catalog = samples._catalog
    for problem in catalog.problems:
        report(problem)
    if not len(samples):
        example = "".join(f"; {problem.path}: {problem.cause}" for problem in catalog.problems[:1])
        raise ValueError(f"the source holds no {fields.medium.noun}s that can be read{example}")
    return ListedFetcher(catalog, samples._rows, fields, remote)


def _with_aliases(samples: Samples, aliases: dict[str, str], fields: Fields) -> Samples:
    catalog = samples._catalog
    if isinstance(catalog.images, FileImages) and catalog.medium != fields.medium:
        raise ValueError(
            f'the samples are {catalog.medium.noun}s; pass medium="{fields.medium.noun}" to hr.scan'
        )
    if settled := aliases.keys() & {fields.medium.field, LABEL, KEY}:
        raise ValueError(f"the samples' {min(settled)} was settled by hr.scan; pass that of columns to it")
    return Samples(replace(catalog, aliases={**catalog.aliases, **aliases}), samples._rows, None)
