"""From whatever the user names to `Samples`."""

import os
import warnings
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import groupby
from typing import Any, Literal

import numpy as np

from headrace._loading.errors import SampleError
from headrace._loading.paths.names import IMAGES, VIDEOS, NoneFoundError
from headrace._loading.remote import Remote
from headrace._loading.samples.catalog import Catalog
from headrace._loading.samples.fields import checked_columns
from headrace._loading.samples.file_images import FileImages
from headrace._loading.samples.from_tables.sources import catalog_of_table, catalog_of_table_files, is_table
from headrace._loading.samples.labels import Labels, checked_classes
from headrace._loading.samples.listings.archives import list_archives
from headrace._loading.samples.listings.finding import SourcePart, TableFile, find_parts, source_names
from headrace._loading.samples.listings.listing import Listing
from headrace._loading.samples.request import Request
from headrace._loading.samples.rules.file_sources import catalog_of_listings
from headrace._loading.samples.samples import Samples
from headrace._loading.samples.summary import printable

Source = Any
"""A path, a pattern or a URL, a list of them, a table, or `Samples`."""

_MEDIA = {"image": IMAGES, "video": VIDEOS}


def scan(
    source: Source,
    labels: Any = None,
    classes: Iterable[str] | None = None,
    columns: Mapping[str, str] | None = None,
    root: str | os.PathLike[str] | None = None,
    storage_options: Mapping[str, Any] | None = None,
    *,
    medium: Literal["image", "video"] | None = None,
) -> Samples:
    """Finds the samples of a source, without decoding any. Print the result to see what was found.

    Bad samples and damage that it meets are left out, and a loader reports them as its `on_error` says.
    A scan reads every compressed or remote tar through. To stream remote tars unlisted, give them straight
    to a loader.

    Args:
        source: A folder, tar, zip, image, CSV or Parquet file, a pattern, a URL, or a list of them; a
            DataFrame, an Arrow table, a dictionary of columns or a Hugging Face `Dataset`; or `Samples`.
        labels: In place of the source's own: an array of any dtype with an entry for each sample, "archive"
            for a tar or zip per class, or False for none. Text becomes `classes`.
        classes: The classes' names, in the order of their numbers. `train.classes` gives a validation set the
            same numbering. A sample of another class is an error.
        columns: The column or member of each field whose name differs, as in `{"image": "path"}`.
        root: The folder or URL that a table's paths start from. By default, the table's own folder.
        storage_options: Credentials and settings for URLs. A loader of these samples uses them too.
        medium: Whether the samples are images or videos. By default, whichever the source has more of.

    **Which files are samples**

    - Images end in `jpg`, `png`, `webp`, `avif`, `heic`, `bmp`, `gif`, `tif`, `jp2`, `ppm` or a variant, in
      any letter case. A picture such as `jxl` or a raw file is a bad sample, unless an image has its name.
    - Names that start with a dot, and `__MACOSX`, are hidden. Links are followed.
    - A folder without images stands for its tars and zips, or else its Parquet files. One with both images
      and such files is refused, unless the images were unpacked from them.
    - A tar may be compressed with gzip, bzip2 or xz. Archives within it are not opened, so unpack ImageNet's
      tar of tars once, and pass `labels="archive"`.
    - Folders and zips are in `ImageFolder`'s order, and a tar is in its own. A key is the relative path,
      without its extension in an archive whose samples have members.
    - Dots that are part of a name, as in `cat.1.jpg`, do not make members. Of `7.jpg` and `7.png`, the image
      is the one that `fields` does not name, or that `columns={"image": "jpg"}` does. `columns={"image":
      "*"}` makes each picture a sample.

    **Class folders**

    - The classes are the folders at the first depth where the images' paths differ. Several sources share one
      list of classes, and an empty class folder keeps its number.
    - Folders such as `train` and `val` are refused as classes, unless `classes` names them.
    - Up to 10 images, or 5%, may lie beside the class folders, and are passed over with a warning.

    **Patterns.** `*`, `?`, `[a-z]`, `**`, `{a,b}` and `{000..127}` work as in a shell, except that a name
    which exists is never a pattern. Keys and classes are those of the folder where the pattern starts:
    `train/*/*.jpg` has every class in `train`, `train/{cat,dog}` has two, and `train/cat/*.jpg` has none.

    **Tables**

    - A row whose file is missing keeps its place, and is a bad sample when it is due.
    - Text labels are numbered in sorted order. An ordered categorical and a `ClassLabel` keep their own
      order. A null, NaN or empty label, or a `ClassLabel`'s -1, makes a bad sample. If no row has a label, as
      in a test set, the table has no labels.
    - A partition folder such as `label=cat` counts as a column. The folders within a row's path never count
      as classes.
    - A metadata file follows Hugging Face's `imagefolder` layout, with paths in `file_name`. Without that
      column it is ignored.
    - CSV is read as `TableLoader` reads it, and a column with two readings stays text. If a file needs
      options, pass a DataFrame.
    - Parquet that holds the images is streamed by row group. Write groups of about 100 images, and keep any
      selection of rows in ascending order.

    **Columns.** Unless `columns` names them, they are found in any letter case:

    - The image is `image`, or else the only column of bytes, `{bytes, path}`, image paths or URLs.
    - The label is `label`, `labels`, or the only `ClassLabel`. Failing those, a table with integer columns
      asks you to name one, and any other has no labels.
    - The key is the path or URL, or the row's number for bare bytes.

    pandas, dictionaries and JSON Lines work as they are, and other tables need the `tables` extra. A Hugging
    Face `Dataset`'s own transforms do not run.
    """
    if medium is not None and medium not in _MEDIA:
        raise ValueError(f'medium must be "image" or "video", not {medium!r}')
    if isinstance(labels, str) and labels != "archive":
        raise ValueError(
            f'labels must be an array or "archive"; for a column, pass columns={{"label": {labels!r}}}'
        )
    pinned = () if classes is None else checked_classes(classes)
    remote = Remote(storage_options)
    request = Request(
        _MEDIA[medium or "image"],
        remote,
        checked_columns(columns),
        root if root is None or isinstance(root, str) else os.fspath(root),
        needs_labels=labels is None,
        label_by_archive=isinstance(labels, str),
        classes=pinned,
    )
    if isinstance(source, Samples):
        if columns or root or request.label_by_archive:
            raise ValueError(
                "Samples can take only other labels and classes; give the rest to the first scan"
            )
        catalog, rows, storage_options = (
            source._catalog,
            source._rows,
            storage_options or source._storage_options,
        )
    else:
        with closing(remote.runtime):
            catalog = catalog_of(source, request) if medium else _of_either_medium(source, request)
        warn_of_pictures(catalog)
        rows = np.arange(len(catalog.images))
    if labels is False:
        catalog = replace(catalog, labels=Labels())
    elif labels is not None and not request.label_by_archive:
        catalog = replace(catalog, labels=Labels.given(labels, rows, len(catalog.images)))
    if pinned:
        catalog = replace(catalog, labels=catalog.labels.pinned(pinned, rows))
    return labelled(Samples(catalog, rows, storage_options))


def catalog_of(source: Source, request: Request, parts: Sequence[SourcePart] | None = None) -> Catalog:
    """`parts` are those of the source, if the caller has found them already."""
    if is_table(source):
        return replace(catalog_of_table(source, request), aliases=request.columns)
    names = source_names(source)
    parts = find_parts(names, request) if parts is None else parts
    if tables := [part for part in parts if isinstance(part, TableFile)]:
        if any(not isinstance(part, TableFile) and getattr(part, "names", True) for part in parts):
            raise ValueError(
                f"the source has both tables, such as {tables[0].file.name}, and other files; name one kind"
            )
        catalog = catalog_of_table_files(tables, names, request)
        damage = [error for part in parts if isinstance(part, Listing) for error in part.damage]
        catalog = replace(catalog, problems=[*damage, *catalog.problems])
    elif request.root is not None:
        raise ValueError("root is for a table of paths, and the source is none")
    else:
        first = parts[0] if parts else None
        place = (
            "the source" if first is None else first.place if isinstance(first, Listing) else first.file.name
        )
        more = f" and {len(parts) - 1:,} more" if len(parts) > 1 else ""
        with closing(_listings(parts, request)) as listings:
            catalog = catalog_of_listings(listings, place + more, request)
    return replace(catalog, aliases=request.columns)


def labelled(samples: Samples, keep_some: bool = True) -> Samples:
    """Without those that lack the label which others have. They become the catalog's problems."""
    catalog, rows = samples._catalog, samples._rows
    missing = catalog.labels.missing
    if not missing or not (lacks := np.isin(rows, list(missing))).any():
        return samples
    problems = [SampleError(*catalog.images.place(row), missing[row]) for row in rows[lacks].tolist()]
    if keep_some and lacks.all():  # They are still good for a loader that wants no labels.
        question = f"no sample has a label that can be used; {problems[0].path}: {problems[0].cause}"
        return Samples(replace(catalog, labels=Labels(question=question)), rows, samples._storage_options)
    catalog = replace(catalog, problems=[*catalog.problems, *problems])
    return Samples(catalog, rows[~lacks], samples._storage_options)


def warn_of_pictures(catalog: Catalog) -> None:
    for what, number, example, are_pictures in catalog.passed_over:
        if are_pictures:
            warnings.warn(printable(f"passed over {what}: {number:,}, such as {example}"), stacklevel=3)


def _listings(parts: Sequence[Any], request: Request) -> Generator[Listing, None, None]:
    for is_listed, run in groupby(parts, lambda part: isinstance(part, Listing)):
        alike = list(run)
        yield from alike if is_listed else list_archives(alike, request)


def _of_either_medium(source: Source, request: Request) -> Catalog:
    as_videos = replace(request, medium=VIDEOS)
    if VIDEOS.field in request.columns:
        return catalog_of(source, as_videos)
    source = source if is_table(source) else source_names(source)  # An iterator can be read only once.
    if isinstance(source, list) and source and all(map(VIDEOS.matches, source)):
        return catalog_of(source, as_videos)  # Any file that is named could pass for an image.
    try:
        catalog = catalog_of(source, request)
    except NoneFoundError as no_images:
        try:
            return catalog_of(source, as_videos)
        except NoneFoundError:
            raise no_images from None
    videos = sum(each.number for each in catalog.passed_over if each.what == f"{VIDEOS.noun}s")
    if isinstance(images := catalog.images, FileImages):
        videos += sum(
            len(members.rows) for ending, members in images.beside.items() if VIDEOS.matches(f".{ending}")
        )
    return catalog_of(source, as_videos) if videos and videos >= len(images) else catalog
