"""The work of `headrace check`: one pass of a loader over all samples, and what it found."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress import BarColumn, Progress, TimeRemainingColumn

from headrace._loading.errors import SampleError
from headrace._loading.extras import require
from headrace._loading.file_loader import FileLoader
from headrace._loading.loader import Loader
from headrace._loading.paths.names import VIDEOS
from headrace._loading.samples.samples import Samples
from headrace._loading.samples.summary import printable
from headrace._loading.transforms.geometry import Resize
from headrace._report.text import counted
from headrace._results.url_secrets import mask_urls

# Every pixel goes into it, so all must be decoded, and yet a batch takes next to no memory.
_THUMBNAIL = Resize((8, 8), "box")
_IMAGES_IN_A_BATCH = 64


def report(samples: Samples, fields: Sequence[str], workers: int | None, format: str) -> list[SampleError]:
    """Prints the summary and all that is bad, and returns the latter."""
    catalog, bad, good = samples._catalog, list(samples._catalog.problems), 0
    if question := catalog.labels.question:
        has_remedy = '"label"' in question
        raise ValueError(question if has_remedy else f"{question}; --labels none checks the rest")
    with ExitStack() as stack:
        # Made first, since it may have a question too.
        loader = stack.enter_context(_loader(samples, fields, workers)) if len(samples) else None
        if format == "text":
            print(*map(mask_urls, repr(samples).splitlines()), sep="\n", flush=True)
        if loader is not None:
            good = _count_good(loader, len(samples))
            bad += loader.errors
    bad = list({error.args: error for error in bad}.values())
    if format == "json":
        print(json.dumps(_as_json(samples, good, bad), indent=2))
    else:
        print()
        for error in bad:
            print(described(error))
        verdict = f"{len(bad):,} bad" if bad else "nothing is bad"
        print("\n" * bool(bad) + f"{counted(good, catalog.medium.noun)} decoded, and {verdict}.")
    return bad


def described(error: SampleError) -> str:
    return printable(": ".join(map(mask_urls, filter(None, (error.path, error.member, error.cause)))))


@contextmanager
def progress(what: str, total: int | None = None, done: Callable[[], int] = int) -> Iterator[None]:
    """A bar on a terminal, and nothing elsewhere. Its own thread asks how many are `done`."""
    console = Console(stderr=True)
    if not sys.stderr.isatty() or console.is_dumb_terminal:
        yield
        return
    figures = ("{task.completed:,} of {task.total:,}", TimeRemainingColumn()) if total else ()
    bar = Progress(what, BarColumn(), *figures, console=console)
    task = bar.add_task(what, total=total)

    def drawn() -> RenderableType:
        bar.update(task, completed=done())
        return bar.get_renderable()

    with Live(console=console, get_renderable=drawn, transient=True, redirect_stdout=False):
        yield


def _loader(samples: Samples, fields: Sequence[str], workers: int | None) -> FileLoader:
    medium = samples._catalog.medium
    options: dict[str, Any] = {
        "fields": (medium.field, *fields),
        "workers": workers,
        "on_error": "skip",
        "rank": 0,
        "world_size": 1,
    }
    if medium != VIDEOS:
        return Loader(samples, _THUMBNAIL, batch_size=_IMAGES_IN_A_BATCH, index_memory=0, **options)
    require("av", "video", "checking videos")
    from headrace._loading.video.whole import WholeVideoLoader  # It imports PyAV.

    return WholeVideoLoader(samples, _THUMBNAIL, **options)


def _count_good(loader: FileLoader, count: int) -> int:
    def done() -> int:
        stats = loader.stats()
        return stats.samples + stats.skipped

    with progress("decoding", count, done):
        try:
            for _ in loader:
                pass
        except ValueError:
            if loader.stats().skipped < count:  # Else it says only that all are bad.
                raise
    return loader.stats().samples


def _as_json(samples: Samples, good: int, bad: Sequence[SampleError]) -> dict[str, Any]:
    catalog = samples._catalog
    return {
        "medium": catalog.medium.noun,
        "samples": len(samples),
        "good": good,
        "labels": None if catalog.labels.values is None else catalog.labels.origin,
        "classes": samples.classes,
        "passed_over": [
            {"what": each.what, "number": each.number, "example": mask_urls(each.example)}
            for each in catalog.passed_over
        ],
        "bad": [
            {"path": mask_urls(error.path), "member": error.member, "cause": mask_urls(error.cause)}
            for error in bad
        ],
    }
