"""A visitor can run commands only on a server that was started to allow it."""

import socket

import pytest

from headrace._cli import main
from headrace._dashboard import server


def test_commands_are_refused_by_default(serve, tmp_path):
    dashboard = serve(folder=tmp_path)
    for route in ("/api/plan", "/api/jobs"):
        answer = dashboard.api.post(route, json={"benchmark": "command", "axes": {"cmd": ["touch ran"]}})
        assert answer.is_client_error
        assert "--allow-commands" in answer.text
    assert not (tmp_path / "ran").exists()


def test_they_are_not_allowed_beyond_loopback(monkeypatch, capsys):
    monkeypatch.setattr(
        server, "_listen", lambda *_: socket.socket()
    )  # Unbound, it has the wildcard address.
    assert main(["serve", "--allow-commands", "--host", "0.0.0.0"]) == 2
    assert "leave --host out" in capsys.readouterr().err


def test_a_form_takes_a_command_on_each_line_and_runs_none_while_it_is_edited(serve, visit, tmp_path):
    expect = pytest.importorskip("playwright.sync_api").expect
    dashboard = serve("--allow-commands", folder=tmp_path)
    half_typed = {"cmd": ["touch ran {results}", "./absent"], "setup": ["touch ran"]}
    assert dashboard.api.post("/api/plan", json={"benchmark": "command", "axes": half_typed}).is_success
    assert not (tmp_path / "ran").exists()

    page = visit(dashboard, refusals=[422])  # The form opens without a command.
    page.get_by_role("link", name="Commands").click()
    page.get_by_role("textbox", name="Commands", exact=True).fill("echo a,{n} >ran; true\n: {n}")
    page.get_by_role("textbox", name="Lists", exact=True).fill("n=1")
    page.get_by_label("Quick run").check()
    expect(page.locator(".estimate")).to_contain_text("2 trials")
    page.get_by_role("button", name="Run", exact=True).click()
    expect(page.get_by_text("Peak memory").first).to_be_visible()
    expect(page.locator(".job")).to_have_count(0)
    assert (tmp_path / "ran").read_text() == "a,1\n"
