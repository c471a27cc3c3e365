"""A native pool with its Pillow threads, from start to a clean end."""

import os
import threading
import warnings
import weakref
from functools import partial
from pathlib import Path

from headrace._loading import _native
from headrace._loading.fallback import decode_with_pillow
from headrace._loading.fork_gate import FORK_GATE


def usable_index_cache(folder: str | os.PathLike[str] | None) -> str | None:
    """The folder's absolute path. One that cannot be made costs only speed, and so is no error."""
    if folder is None:
        return None
    if not isinstance(folder, str | os.PathLike) or folder == "":
        raise ValueError(f"index_cache must be a folder, not {folder!r}")
    path = Path(folder).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except FileExistsError:
        raise ValueError(f"index_cache must be a folder, and {path} is not one") from None
    except OSError as error:
        warnings.warn(
            f"index_cache {path} cannot be made ({error.strerror}); nothing is shared", stacklevel=3
        )
    return str(path)


class Engine:
    """Runs until it is closed or collected, or the interpreter exits."""

    def __init__(
        self,
        recipe: _native.Recipe,
        workers: int,
        spare_buffers: int,
        index_bytes: int,
        index_cache: str | None,
    ) -> None:
        self.pool = _native.Pool(recipe, workers, spare_buffers, index_bytes)
        if index_cache is not None:
            self.pool.share_indexes(os.fsencode(index_cache))
        self._process = os.getpid()
        threads: list[threading.Thread] = []
        # The threads are daemons, or Python would wait for them before it runs this finalizer at exit.
        self._finalizer = weakref.finalize(self, _stop, self.pool, threads)
        for worker in range(workers):
            thread = threading.Thread(
                target=self.pool.serve_fallback,
                args=(worker, partial(FORK_GATE.call, decode_with_pillow)),
                name="headrace-pillow",
                daemon=True,
            )
            thread.start()
            threads.append(thread)

    @property
    def is_inherited(self) -> bool:
        """Whether this is a forked child's copy, which has no threads."""
        return self._process != os.getpid()

    def close(self) -> None:
        self._finalizer()


def _stop(pool: _native.Pool, threads: list[threading.Thread]) -> None:
    pool.close()
    # The garbage collector may call this on one of those threads, holding a lock that the others want.
    if threading.current_thread() not in threads:
        for thread in threads:
            thread.join()
