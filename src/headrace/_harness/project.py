"""Asking git which project a target belongs to, and which commit that is at."""

import hashlib
import os
import re
import subprocess
from datetime import datetime
from pathlib import Path

from headrace._harness.target import Target
from headrace._results.project import BUILT_IN, Commit, Project
from headrace._results.series import BenchmarkId

# Git sets these for its hooks. Passed on, they would aim a command at the user's own index and files.
_GIT_LOCATIONS = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX")
# Such as https://user:token@host:443/team/app.git or git@host:team/app.
_REMOTE = re.compile(r"(?:[\w+]+://(?:[^/]*@)?([\w.-]+)(?::\d+)?/|(?:[^/:]*@)?([\w.-]+):(?!//))([^?#]+)")


def benchmark_id(target: Target, name: str, home: Path | None = None) -> BenchmarkId:
    """What a run of this benchmark would be known by. It runs git, which takes some milliseconds."""
    return BenchmarkId(*project_and_file(target, home), name)


def project_and_file(target: Target, home: Path | None = None) -> tuple[Project, str]:
    """The file is relative to the project's folder. For a built-in suite it is the suite's name.

    A suite that runs a project's own code belongs to that project, in which the folder `home` lies.
    """
    if target.folder is None:
        return _project_at(home) if home else BUILT_IN, target.place
    path = Path(target.place).resolve()
    project = _project_at(path.parent)
    return project, str(path.relative_to(project.folder or ""))


def _project_at(folder: Path) -> Project:
    if not (root := repository_of(folder)):
        return Project(name=folder.name, folder=str(folder))
    remote = _remote(root)
    name = remote.rpartition("/")[2] if remote else _main_work_tree(root).name
    return Project(name=name, folder=str(root), first_commit=_first_commit(root), remote=remote)


def tree_digest(folder: Path) -> str:
    """Changes with the tracked files and the untracked modules of `folder`'s repository, if it has one."""
    committed = ask_git(folder, "rev-parse", "HEAD^{tree}")
    edits = ask_git(folder, "diff", "--no-ext-diff", "--no-color", "--no-relative", "HEAD", "--")
    modules = (ask_git(folder, "ls-files", "-z", "--others", "--exclude-standard", "*.py") or "").split("\0")
    untracked = [(folder / name).read_bytes() for name in modules if (folder / name).is_file()]
    return hashlib.sha256(ascii([committed, edits, untracked]).encode()).hexdigest()[:16]


def repository_of(folder: Path) -> Path | None:
    """The top of the work tree that holds `folder`, which must have no links in its path."""
    root = ask_git(folder, "rev-parse", "--show-toplevel")
    return Path(root) if root and folder.is_relative_to(root) else None


def current_commit(folder: Path, file: str | None = None) -> Commit | None:
    """None outside a repository. It is dirty if a tracked file has changed, or `file` is not tracked.

    Other untracked files do not count, since results and data often lie in the tree.
    """
    head = ask_git(folder, "log", "-1", "--no-show-signature", "--format=%H %cI", "HEAD", "--")
    if not head:
        return None
    commit, date = head.split()
    has_changes = ask_git(folder, "status", "--porcelain", "--untracked-files=no") != ""
    is_untracked = file is not None and not ask_git(folder, "--literal-pathspecs", "ls-files", "--", file)
    return Commit(
        id=commit,
        dirty=has_changes or is_untracked,
        date=datetime.fromisoformat(date),
        branch=ask_git(folder, "symbolic-ref", "--quiet", "--short", "HEAD"),
        parent=_first_parent(folder, commit),
        depth=_depth(folder, commit),
    )


def git_environment() -> dict[str, str]:
    """This process's variables, without those that tie git to one repository."""
    return {name: value for name, value in os.environ.items() if name not in _GIT_LOCATIONS}


def _main_work_tree(root: Path) -> Path:
    """A work tree that `git worktree` added is named after its task, and not after the project."""
    store = (root / (ask_git(root, "rev-parse", "--git-common-dir") or "")).resolve()
    return store.parent if store.name == ".git" else root


def _first_commit(root: Path) -> str | None:
    if ask_git(root, "rev-parse", "--is-shallow-repository") != "false":
        return None
    return ask_git(root, "rev-list", "--max-parents=0", "--first-parent", "HEAD", "--") or None


def _first_parent(folder: Path, commit: str) -> str | None:
    """Read from the commit itself, which names it in a shallow clone too."""
    found = re.match(r"tree \w+\nparent (\w+)", ask_git(folder, "cat-file", "commit", commit) or "")
    return found[1] if found else None


def _depth(folder: Path, commit: str) -> int | None:
    if ask_git(folder, "rev-parse", "--is-shallow-repository") != "false":
        return None
    return int(ask_git(folder, "rev-list", "--count", "--first-parent", commit, "--") or 0) or None


def _remote(root: Path) -> str | None:
    """The same over SSH and HTTPS, and without credentials. None for a remote that is a folder."""
    found = _REMOTE.match(ask_git(root, "remote", "get-url", "origin") or "")
    if not found:
        return None
    host, path = found[1] or found[2], found[3].strip("/").removesuffix(".git")
    return f"{host}/{path}".lower()


def ask_git(folder: Path, *arguments: str) -> str | None:
    """What the command prints, or None if it fails or git is not installed."""
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            env=git_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout).removesuffix("\n")
