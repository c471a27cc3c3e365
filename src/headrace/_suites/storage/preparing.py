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


def location_of(config: StorageConfig, prepared: Json) -> Location:
    return Location(**prepared[_key(config)])


def prepare(run: hr.Preparation) -> Iterator[Json]:
    configs = [StorageConfig(**case) for case in run.cases]
    with ExitStack() as clean_up:
        scratches: dict[Path | None, Path] = {None: run.scratch}
        for folder in {config.folder for config in configs} - {None}:
            try:
                scratches[folder] = Path(tempfile.mkdtemp(prefix="headrace-", dir=folder))
            except OSError as error:
                raise ValueError(f"--folder {folder}: {error.strerror}") from None
            clean_up.callback(shutil.rmtree, scratches[folder], ignore_errors=True)
        locations: list[Location] = _in_a_child(
            lambda: [_location(config, scratches[config.folder]) for config in configs]
        )
        _check_room(configs, locations)
        for folder in {
            Path(location.folder) for location in locations if location.folder and location.kind == "ours"
        }:
            try:
                clean_up.enter_context(ownership.claimed(folder))
            except OSError as error:
                raise ValueError(f"--tensorstore_spec: cannot write to {folder}: {error.strerror}") from None
        for config, location in zip(configs, locations, strict=True):
            for note in notes.before(config, location.kind, location.folder, location.is_empty):
                run.note(note)
        locations = _in_a_child(lambda: _build(run, configs, locations))
        _name_inputs(run, configs, locations)
        yield {_key(config): asdict(location) for config, location in zip(configs, locations, strict=True)}


def _name_inputs(run: hr.Preparation, configs: list[StorageConfig], locations: list[Location]) -> None:
    """What the arrays hold. `--folder`, and an array that the race writes to, change and are no input."""
    arrays = {
        (j.content_key, str(j.tensorstore_spec)): (j, s) for j, s in zip(configs, locations, strict=True)
    }
    for config, location in arrays.values():
        if config.data and location.copied_part:
            with Path(location.copied_part).open("rb") as part:
                values = hashlib.file_digest(part, "sha256").hexdigest()
            settings = _in_a_child(partial(user_data.settings_of, config.data))
            run.depends_on(f"{config.data} ({shape_text(config.shape)} of it)", f"{values} {settings}")
        elif location.kind == "theirs" and location.folder and not config.overwrite:
            run.depends_on(location.folder)
        else:
            run.depends_on("the seeded data", "seeded")
    for config, location in zip(configs, locations, strict=True):
        if location.kind == "scratch" and location.folder:
            run.depends_on(
                f"the file system of {config.folder or 'TMPDIR'}", files.file_system(Path(location.folder))
            )


def _key(config: StorageConfig) -> str:
    return f"{config.store_key} {config.store} {config.cache} {config.folder}"


def _location(config: StorageConfig, scratch: Path) -> Location:
    """The one place that decides whether an array may be written."""
    if config.tensorstore_spec is None:
        part = str(scratch / f"{config.content_key}.npy") if config.data else None
        same = user_data.is_present_layout(config)
        if config.store == "memory":
            return Location("memory", None, part, is_present_layout=same)
        return Location("scratch", str(scratch / config.store_key), part, is_present_layout=same)
    found = spec.describe(config.tensorstore_spec, config.context_spec)
    if not found.foreign:
        return Location("ours", str(found.folder)) if found.folder else Location("memory")
    if "write" in config.phases and not config.overwrite:
        raise ValueError(
            f"{found.folder} holds an array that Headrace did not make, or that has changed since; "
            "writes would destroy its values, so name another folder, or pass --overwrite"
        )
    with closing(LIBRARIES[config.library].load()(config, found.folder, "read")) as store:
        is_empty = (
            "read" in config.phases and store.is_stored(tuple(slice(0, n) for n in config.shape)) is False
        )
    if is_empty and not config.overwrite:
        raise ValueError(
            f"the array in {found.folder} has no chunks, so reads would time only its fill value; "
            "pass --overwrite to have it filled with seeded data"
        )
    return Location("theirs", str(found.folder), is_empty=is_empty)


def _check_room(configs: list[StorageConfig], locations: list[Location]) -> None:
    needs: dict[str, int] = {}
    copies: dict[str, int] = {}  # A trial that writes has a scratch store of its own, one at a time.
    for config, location in zip(configs, locations, strict=True):
        room.check_memory(config)
        if location.copied_part:
            needs[location.copied_part] = config.layout.nbytes
        if not location.folder:
            continue
        folder, size = Path(location.folder), room.store_bytes(config)
        if config.cache == "cold" and files.is_in_memory(folder):
            raise ValueError(
                f"--cache cold: the store would be on {files.file_system(folder)}, which is memory; "
                "choose a disk with --folder, or in the spec"
            )
        if location.kind == "scratch":
            needs[location.folder] = max(needs.get(location.folder, 0), size * ("read" in config.phases))
            copies[str(folder.parent)] = max(
                copies.get(str(folder.parent), 0), size * ("write" in config.phases)
            )
        elif location.kind == "ours" or location.is_empty or "write" in config.phases:
            needs[location.folder] = max(needs.get(location.folder, 0), size - files.size_on_disk(folder))
    room.check_disks([(Path(place), size) for place, size in (needs | copies).items()])


def _build(run: hr.Preparation, configs: list[StorageConfig], locations: list[Location]) -> list[Location]:
    from headrace._suites.storage import ceilings
    from headrace._suites.storage.content import content_of, fill

    speeds: dict[tuple[Path | None, str | None], float] = {}
    size = min(max(max(config.layout.nbytes for config in configs), _CEILING_BYTES[0]), _CEILING_BYTES[-1])
    built = []
    for config, location in zip(configs, locations, strict=True):
        if config.data and location.copied_part and not Path(location.copied_part).exists():
            text = f"copying {shape_text(config.shape)} of {config.data}"
            zeros = user_data.copy_part(
                config.data, config.shape, Path(location.copied_part), partial(run.progress, text)
            )
            for note in notes.on_data(config, user_data.layout_at(config.data), zeros):
                run.note(note)
        folder = Path(location.folder) if location.folder else None
        if folder and (
            location.is_empty
            or (location.kind == "scratch" and "read" in config.phases and not folder.exists())
        ):
            text = f"filling {config.library}'s store in chunks of {shape_text(config.stored_chunks)}"
            folder.mkdir(exist_ok=True)
            mode: Mode = "write" if location.is_empty else location.creation
            with closing(
                LIBRARIES[config.library].load()(replace(config, sync=False), folder, mode)
            ) as store:
                fill(
                    store,
                    config.layout,
                    content_of(config.layout, location.copied_part),
                    partial(run.progress, text),
                )
            files.flush(files.files_in(folder))  # Or the kernel would write it back during a trial.
        place = folder and (folder.parent if location.kind == "scratch" else folder)
        if (key := (place, config.cache)) not in speeds:
            name, speeds[key] = ceilings.for_store(
                place, location.kind == "theirs", size, config.cache == "cold"
            )
            run.metric(name, speeds[key], "B/s")
        built.append(replace(location, ceiling=speeds[key], probes=len(configs) <= _MOST_CASES_PROBED))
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
