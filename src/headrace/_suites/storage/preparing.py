"""Once a run: decide what may be written, check that it fits, and build the stores that trials share."""

import hashlib
import multiprocessing
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import headrace as hr
from headrace._suites import files
from headrace._suites.storage import notes, ownership, room, spec, user_data
from headrace._suites.storage.boxes import shape_text
from headrace._suites.storage.config import Json, StorageConfig
from headrace._suites.storage.libraries import LIBRARIES
from headrace._suites.storage.store import Mode

_MOST_CASES_PROBED = 4
_CEILING_BYTES = range(4 << 20, (128 << 20) + 1)  # The most is larger than a processor's caches.


@dataclass(frozen=True)
class Location:
    """Where a case's store is, and what its trials may do there."""

    kind: Literal["memory", "scratch", "ours", "theirs"]
    """`ours` and `theirs` are the folder that a spec names."""
    folder: str | None = None
    copied_part: str | None = None
    """The .npy file with the array's values, unless they are seeded."""
    is_empty: bool = False
    """Theirs, with no chunk in it, and --overwrite lets us fill it."""
    is_present_layout: bool = False
    ceiling: float = 0.0
    probes: bool = False
    """Whether a trial finds out for itself what misaligned boxes cost."""

    @property
    def creation(self) -> Mode:
        return "clone" if self.is_present_layout else "create"


def site_of(job: StorageConfig, prepared: Json) -> Location:
    return Location(**prepared[_key(job)])


def prepare(run: hr.Preparation) -> Iterator[Json]:
    jobs = [StorageConfig(**case) for case in run.cases]
    with ExitStack() as clean_up:
        scratches: dict[Path | None, Path] = {None: run.scratch}
        for folder in {job.folder for job in jobs} - {None}:
            try:
                scratches[folder] = Path(tempfile.mkdtemp(prefix="headrace-", dir=folder))
            except OSError as error:
                raise ValueError(f"--folder {folder}: {error.strerror}") from None
            clean_up.callback(shutil.rmtree, scratches[folder], ignore_errors=True)
        sites: list[Location] = _in_a_child(lambda: [_site(job, scratches[job.folder]) for job in jobs])
        _check_room(jobs, sites)
        for folder in {Path(site.folder) for site in sites if site.folder and site.kind == "ours"}:
            try:
                clean_up.enter_context(ownership.claimed(folder))
            except OSError as error:
                raise ValueError(f"--tensorstore_spec: cannot write to {folder}: {error.strerror}") from None
        for job, site in zip(jobs, sites, strict=True):
            for note in notes.before(job, site.kind, site.folder, site.is_empty):
                run.note(note)
        sites = _in_a_child(lambda: _build(run, jobs, sites))
        _name_inputs(run, jobs, sites)
        yield {_key(job): asdict(site) for job, site in zip(jobs, sites, strict=True)}


def _name_inputs(run: hr.Preparation, jobs: list[StorageConfig], sites: list[Location]) -> None:
    """What the arrays hold. `--folder`, and an array that the race writes to, change and are no input."""
    arrays = {(j.content_key, str(j.tensorstore_spec)): (j, s) for j, s in zip(jobs, sites, strict=True)}
    for job, site in arrays.values():
        if job.data and site.copied_part:
            with Path(site.copied_part).open("rb") as part:
                values = hashlib.file_digest(part, "sha256").hexdigest()
            settings = _in_a_child(partial(user_data.settings_of, job.data))
            run.depends_on(f"{job.data} ({shape_text(job.shape)} of it)", f"{values} {settings}")
        elif site.kind == "theirs" and site.folder and not job.overwrite:
            run.depends_on(site.folder)
        else:
            run.depends_on("the seeded data", "seeded")
    for job, site in zip(jobs, sites, strict=True):
        if site.kind == "scratch" and site.folder:
            run.depends_on(
                f"the file system of {job.folder or 'TMPDIR'}", files.file_system(Path(site.folder))
            )


def _key(job: StorageConfig) -> str:
    return f"{job.store_key} {job.store} {job.cache} {job.folder}"


def _site(job: StorageConfig, scratch: Path) -> Location:
    """The one place that decides whether an array may be written."""
    if job.tensorstore_spec is None:
        part = str(scratch / f"{job.content_key}.npy") if job.data else None
        same = user_data.is_present_layout(job)
        if job.store == "memory":
            return Location("memory", None, part, is_present_layout=same)
        return Location("scratch", str(scratch / job.store_key), part, is_present_layout=same)
    found = spec.describe(job.tensorstore_spec, job.context_spec)
    if not found.foreign:
        return Location("ours", str(found.folder)) if found.folder else Location("memory")
    if "write" in job.phases and not job.overwrite:
        raise ValueError(
            f"{found.folder} holds an array that Headrace did not make, or that has changed since; "
            "writes would destroy its values, so name another folder, or pass --overwrite"
        )
    with closing(LIBRARIES[job.library].load()(job, found.folder, "read")) as store:
        is_empty = "read" in job.phases and store.is_stored(tuple(slice(0, n) for n in job.shape)) is False
    if is_empty and not job.overwrite:
        raise ValueError(
            f"the array in {found.folder} has no chunks, so reads would time only its fill value; "
            "pass --overwrite to have it filled with seeded data"
        )
    return Location("theirs", str(found.folder), is_empty=is_empty)


def _check_room(jobs: list[StorageConfig], sites: list[Location]) -> None:
    needs: dict[str, int] = {}
    copies: dict[str, int] = {}  # A trial that writes has a scratch store of its own, one at a time.
    for job, site in zip(jobs, sites, strict=True):
        room.check_memory(job)
        if site.copied_part:
            needs[site.copied_part] = job.layout.nbytes
        if not site.folder:
            continue
        folder, size = Path(site.folder), room.store_bytes(job)
        if job.cache == "cold" and files.is_in_memory(folder):
            raise ValueError(
                f"--cache cold: the store would be on {files.file_system(folder)}, which is memory; "
                "choose a disk with --folder, or in the spec"
            )
        if site.kind == "scratch":
            needs[site.folder] = max(needs.get(site.folder, 0), size * ("read" in job.phases))
            copies[str(folder.parent)] = max(
                copies.get(str(folder.parent), 0), size * ("write" in job.phases)
            )
        elif site.kind == "ours" or site.is_empty or "write" in job.phases:
            needs[site.folder] = max(needs.get(site.folder, 0), size - files.size_on_disk(folder))
    room.check_disks([(Path(place), size) for place, size in (needs | copies).items()])


def _build(run: hr.Preparation, jobs: list[StorageConfig], sites: list[Location]) -> list[Location]:
    from headrace._suites.storage import ceilings
    from headrace._suites.storage.content import content_of, fill

    speeds: dict[tuple[Path | None, str | None], float] = {}
    size = min(max(max(job.layout.nbytes for job in jobs), _CEILING_BYTES[0]), _CEILING_BYTES[-1])
    built = []
    for job, site in zip(jobs, sites, strict=True):
        if job.data and site.copied_part and not Path(site.copied_part).exists():
            text = f"copying {shape_text(job.shape)} of {job.data}"
            zeros = user_data.copy_part(
                job.data, job.shape, Path(site.copied_part), partial(run.progress, text)
            )
            for note in notes.on_data(job, user_data.layout_at(job.data), zeros):
                run.note(note)
        folder = Path(site.folder) if site.folder else None
        if folder and (
            site.is_empty or (site.kind == "scratch" and "read" in job.phases and not folder.exists())
        ):
            text = f"filling {job.library}'s store in chunks of {shape_text(job.stored_chunks)}"
            folder.mkdir(exist_ok=True)
            mode: Mode = "write" if site.is_empty else site.creation
            with closing(LIBRARIES[job.library].load()(replace(job, sync=False), folder, mode)) as store:
                fill(store, job.layout, content_of(job.layout, site.copied_part), partial(run.progress, text))
            files.flush(files.files_in(folder))  # Or the kernel would write it back during a trial.
        place = folder and (folder.parent if site.kind == "scratch" else folder)
        if (key := (place, job.cache)) not in speeds:
            name, speeds[key] = ceilings.for_store(place, site.kind == "theirs", size, job.cache == "cold")
            run.metric(name, speeds[key], "B/s")
        built.append(replace(site, ceiling=speeds[key], probes=len(jobs) <= _MOST_CASES_PROBED))
    return built


def _in_a_child(work: Callable[[], Any]) -> Any:
    """This process lives through the run. With the libraries loaded, it would lower the trials' PSS."""
    context = multiprocessing.get_context("fork")
    answers, answer = context.Pipe(duplex=False)

    def serve() -> None:
        try:
            answer.send((work(), None))
        except ValueError as error:
            answer.send((None, ValueError(str(error))))
        except Exception as error:
            answer.send((None, RuntimeError(f"{type(error).__name__}: {error}")))

    child = context.Process(target=serve)
    child.start()
    answer.close()
    try:
        value, error = answers.recv()
    except EOFError:
        raise RuntimeError("a library crashed, or ran out of memory") from None
    finally:
        child.kill()
        child.join()
    if error:
        raise error
    return value
