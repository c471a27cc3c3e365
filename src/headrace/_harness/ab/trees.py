"""From `--old` and `--new` to two folders of code, checking out what is a git revision."""

import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from headrace._harness.ab.commands import git, if_killed
from headrace._harness.ab.submodules import fill_submodules
from headrace._harness.process import WorkerOptions
from headrace._harness.worker_client import Worker
from headrace._results.errors import InputError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_REMOVE_WORKTREE = 'rm -rf "$1"; git worktree remove --force --force "$1"'


@dataclass(frozen=True)
class Tree:
    """One side's code."""

    label: str
    """For the report, such as "main at 1a2b3c4"."""
    root: Path
    folder: Path
    """What stands for the current folder: below `root` when that is a repository's subfolder."""
    content: str | None = None
    """Git's digest of the files, where all of them are committed."""
    empty_submodules: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Trees:
    """The folders of both sides' code, by the side's name, and a scratch folder that goes with them."""

    sides: dict[str, Tree]
    roots: list[Path]
    """Every copy of the code: the sides', and the user's own if a revision was taken from it."""
    scratch: Path

    def counterpart(self, path: Path, side: str) -> Path:
        """The same place in a side's tree. A path in no copy of the code stays as it is."""
        owners = [root for root in self.roots if path.is_relative_to(root)]
        if not owners:
            return path
        return self.sides[side].root / path.relative_to(max(owners, key=lambda root: len(root.parts)))


@contextmanager
def checked_out(given: Mapping[str, str], options: WorkerOptions) -> Iterator[Trees]:
    """The tree of each side's revision or folder. Whatever this makes is gone when the block ends."""
    commits = {side: _commit(side, text) for side, text in given.items()}
    here = Path.cwd()
    repository = current_repository() if any(commits.values()) else None
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(scratch_folder(options))
        sides = {}
        for side, text in given.items():
            if repository and (commit := commits[side]):
                label = text if commit.startswith(text) else f"{text} at {commit[:7]}"
                try:
                    sides[side] = cleanup.enter_context(worktree(commit, label, scratch / side, repository))
                except InputError as error:
                    raise InputError(f"--{side} {text}: {error}") from None
            elif (folder := Path(text).resolve()) in (here, repository) and repository:
                sides[side] = Tree(
                    "the working tree", repository, here, _content("HEAD") if _is_clean() else None
                )
            else:
                sides[side] = Tree("this folder" if folder == here else text, folder, folder)
        roots = [tree.root for tree in sides.values()] + ([repository] if repository else [])
        yield Trees(sides, list(dict.fromkeys(roots)), scratch)


@contextmanager
def scratch_folder(options: WorkerOptions) -> Iterator[Path]:
    """A temporary folder. An idle supervisor removes it when we are gone, even by `kill -9`."""
    scratch = Path(tempfile.mkdtemp(prefix="headrace-ab-")).resolve()
    with Worker(options, scratch=str(scratch)) as supervisor:
        supervisor.dismiss()
        yield scratch


@contextmanager
def worktree(commit: str, label: str, root: Path, repository: Path) -> Iterator[Tree]:
    """A commit of the user's `repository`, checked out at `root` until the block ends."""
    with if_killed(_REMOVE_WORKTREE, root):
        try:
            if (added := git("worktree", "add", "--quiet", "--detach", root, commit)).status:
                raise InputError(f"git cannot check it out: {added.last_words}")
            empty = tuple(fill_submodules(root, repository))
            folder = root / Path.cwd().relative_to(repository)
            folder.mkdir(parents=True, exist_ok=True)
            yield Tree(label, root, folder, _content(commit), empty)
        finally:
            _remove_worktree(root)


def _commit(side: str, text: str) -> str | None:
    """The commit that `text` names, or None if it is a folder."""
    try:
        is_folder = bool(text) and Path(text).is_dir()
    except OSError:
        is_folder = False
    if is_folder and not shutil.which("git"):
        return None
    found = git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{text}^{{commit}}")
    if found.status == 0 and is_folder:
        raise InputError(f"--{side} {text}: both a folder and a git revision; write ./{text} or {text}~0")
    if found.status == 0:
        return found.output
    if is_folder:
        return None
    if (outside := git("rev-parse", "--git-dir")).status:
        cause = outside.errors.partition("\n")[0].removeprefix("fatal: ")
        raise InputError(f"--{side} {text}: no such folder, and git cannot look for a revision: {cause}")
    raise InputError(f"--{side} {text}: no such folder or git revision; in a shallow clone, fetch it first")


def _content(commit: str) -> str:
    return git("rev-parse", "--verify", "--quiet", f"{commit}^{{tree}}").output


def _is_clean() -> bool:
    status = git("--no-optional-locks", "status", "--porcelain", "--untracked-files=normal")
    return not status.status and not status.output


def current_repository() -> Path:
    found = git("rev-parse", "--show-toplevel")
    if found.status:
        raise InputError(f"revisions need a working tree as the current folder: {found.last_words}")
    return Path(found.output).resolve()


def _remove_worktree(root: Path) -> None:
    """Remove this worktree alone. `git worktree prune` would also forget the user's on absent disks."""
    with _undisturbed():
        shutil.rmtree(root, ignore_errors=True)
        git("worktree", "remove", "--force", "--force", root)  # Twice, for one whose checkout was cut off.


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Hold back a second Ctrl-C until the block has ended."""
    held: list[int] = []
    numbers = _STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda number, _: held.append(number)) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
        if held:
            signal.raise_signal(held[0])
