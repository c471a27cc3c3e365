"""The lock through which runs take turns on a host."""

import fcntl
import os

import pytest

from headrace._harness.cluster.lock import host_lock, lock_file


def test_it_excludes_others_and_any_user_can_open_it(tmp_path):
    host, umask = str(tmp_path), os.umask(0o077)
    try:
        with host_lock(host), lock_file(host).open() as file, pytest.raises(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        assert lock_file(host).stat().st_mode & 0o777 == 0o644
    finally:
        os.umask(umask)
        lock_file(host).unlink()
