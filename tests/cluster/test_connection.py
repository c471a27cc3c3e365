"""Values of --cluster that lead to no scheduler."""

import socket
import subprocess
import sys

import pytest

import headrace as hr


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "no such file"), ("{}", "not a scheduler file"), ("{", "not a scheduler file")],
)
def test_a_file_has_to_be_a_schedulers(tmp_path, content, cause):
    file = tmp_path / "scheduler.json"
    if content:
        file.write_text(content)
    with pytest.raises(ValueError, match=cause):
        hr.run("loader", cluster=file)


@pytest.mark.parametrize("accepts", [False, True])
def test_a_port_that_is_closed_or_silent_is_given_up(monkeypatch, accepts):
    monkeypatch.setattr("headrace._harness.cluster.connection._SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if accepts:
            port.listen()
        with pytest.raises(ValueError, match="no scheduler answered"):
            hr.run("loader", cluster=f"127.0.0.1:{port.getsockname()[1]}")


def test_a_malformed_address_costs_one_line(tmp_path):
    command = [sys.executable, "-m", "headrace", "run", "loader", "-o", "run.json", "--cluster", "127.0.0.1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
    [line] = done.stderr.splitlines()
    assert "missing port" in line
    assert done.returncode == 2


def test_an_object_in_place_of_an_address_is_told_the_remedy():
    with pytest.raises(ValueError, match="scheduler_address"):
        hr.run("loader", cluster=object())
