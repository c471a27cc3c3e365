"""Putting the server together, and running it until it is told to stop."""

import asyncio
import ipaddress
import secrets
import socket
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from headrace import _report
from headrace._dashboard.access import AccessCheck
from headrace._dashboard.bodies import explain_errors
from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.history_routes import history_routes
from headrace._dashboard.idle_wait import IdleWait
from headrace._dashboard.jobs import JobQueue
from headrace._dashboard.run_store import RunStore
from headrace._dashboard.running import running_routes
from headrace._dashboard.store_routes import store_routes
from headrace._dashboard.viewing import viewing_routes
from headrace._report.html import plotly_js
from headrace._results.errors import InputError

_STATIC = Path(__file__).with_name("static")
_USUAL_PORTS = range(8642, 8662)
_SHUTDOWN_SECONDS = 3
_COMMANDS_NEED_LOOPBACK = (
    "--allow-commands: on this --host, anyone who sees the token cross the network would have your shell; "
    "leave --host out, and forward the port with ssh -L"
)


def serve(
    files: Iterable[str],
    functions: Sequence[str],
    host: str,
    port: int | None,
    runs: Path,
    options: Collection[str],
    ready: Callable[[str], None],
    allow_commands: bool = False,
) -> None:
    """Serves the suites and `files` until a signal stops it. `ready` is given the URL, with its token."""
    if runs.exists() and not runs.is_dir():
        raise InputError(f"--runs {runs}: not a folder")
    with _listen(host, port) as listener:
        if allow_commands and not ipaddress.ip_address(listener.getsockname()[0]).is_loopback:
            raise InputError(_COMMANDS_NEED_LOOPBACK)
        token, idle_wait = secrets.token_urlsafe(24), IdleWait()
        jobs = JobQueue(idle_wait.wait)
        store = RunStore(runs)
        threading.Thread(target=store.summaries, daemon=True).start()  # Ready by the time a page asks.
        app = _application(Catalogue(files, functions, allow_commands), store, jobs, idle_wait, options)
        address, port = listener.getsockname()[:2]
        name = socket.gethostname() if address in ("0.0.0.0", "::") else host
        config = uvicorn.Config(
            AccessCheck(app, token, ["localhost", host, name]),
            log_level="warning",
            access_log=False,  # It would show the token.
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        authority = f"[{name}]:{port}" if ":" in name else f"{name}:{port}"
        ready(f"http://{authority}/?token={token}")
        asyncio.run(_Server(config, jobs).serve([listener]))


class _Server(uvicorn.Server):
    """Cancels the jobs when it stops."""

    def __init__(self, config: uvicorn.Config, jobs: JobQueue) -> None:
        super().__init__(config)
        self._jobs = jobs

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._jobs.close()  # First, which also answers the requests that wait for news.
        await super().shutdown(sockets)


def _application(
    catalogue: Catalogue, store: RunStore, jobs: JobQueue, idle_wait: IdleWait, options: Collection[str]
) -> ASGIApp:
    app = FastAPI(openapi_url=None)  # Its pages of documentation would load scripts from elsewhere.
    explain_errors(app)
    app.include_router(running_routes(catalogue, store, jobs, options), prefix="/api")
    app.include_router(store_routes(catalogue, store, jobs), prefix="/api")
    app.include_router(viewing_routes(store), prefix="/api")
    app.include_router(history_routes(store), prefix="/api")
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"))
    app.add_api_route("/plotly.min.js", lambda: FileResponse(plotly_js()))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/view", StaticFiles(directory=Path(_report.__file__).with_name("static")))
    return _counting_requests(app, idle_wait)


def _counting_requests(app: ASGIApp, idle_wait: IdleWait) -> ASGIApp:
    """Tells `idle_wait` of each request, but for the polls of a script, which draws nothing."""

    async def counted(scope: Scope, receive: Receive, send: Send) -> None:
        serving: AbstractContextManager[None] = idle_wait.serving_request()
        if scope["type"] != "http":
            serving = nullcontext()
        elif (scope["method"], scope["path"]) == ("GET", "/api/jobs"):
            is_page = "draws" in QueryParams(scope["query_string"])
            serving = idle_wait.serving_poll() if is_page else nullcontext()
        with serving:
            await app(scope, receive, send)

    return counted


def _listen(host: str, port: int | None) -> socket.socket:
    """Opens the port, or without one the first of the usual ports that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in _USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
    raise InputError(f"cannot listen on {host}, port {candidate}: {cause}; choose another --port or --host")
