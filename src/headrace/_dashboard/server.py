"""Putting the server together, and running it until it is told to stop."""

import asyncio
import secrets
import socket
import threading
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import QueryParams
from starlette.types import ASGIApp, Receive, Scope, Send

from headrace import _report
from headrace._dashboard.catalogue import Catalogue
from headrace._dashboard.guard import Guard
from headrace._dashboard.jobs import Jobs
from headrace._dashboard.lull import Lull
from headrace._dashboard.messages import explain_errors
from headrace._dashboard.running import running_routes
from headrace._dashboard.shelf import Shelf
from headrace._dashboard.viewing import viewing_routes
from headrace._report.html import plotly_js
from headrace._results.errors import InputError

_STATIC = Path(__file__).with_name("static")
_USUAL_PORTS = range(8642, 8662)
_SHUTDOWN_SECONDS = 3


def serve(
    files: Iterable[str],
    pipelines: Sequence[str],
    host: str,
    port: int | None,
    runs: Path,
    options: Collection[str],
    ready: Callable[[str], None],
) -> None:
    """`ready` is given the URL, with its token."""
    if runs.exists() and not runs.is_dir():
        raise InputError(f"--runs {runs}: not a folder")
    with _listen(host, port) as listener:
        token, lull = secrets.token_urlsafe(24), Lull()
        jobs = Jobs(lull.wait)
        shelf = Shelf(runs)
        threading.Thread(target=shelf.summaries, daemon=True).start()  # Ready by the time a page asks.
        app = _application(Catalogue(files, pipelines), shelf, jobs, lull, options)
        address, port = listener.getsockname()[:2]
        everywhere = address in ("0.0.0.0", "::")
        names = ["localhost", host, *([socket.gethostname()] if everywhere else [])]
        shown = socket.gethostname() if everywhere else f"[{host}]" if ":" in host else host
        config = uvicorn.Config(
            Guard(app, token, names),
            log_level="warning",
            access_log=False,  # It would show the token.
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        ready(f"http://{shown}:{port}/?token={token}")
        asyncio.run(_Server(config, jobs).serve([listener]))


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, jobs: Jobs) -> None:
        super().__init__(config)
        self._jobs = jobs

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._jobs.close()  # First, which also answers the requests that wait for news.
        await super().shutdown(sockets)


def _application(
    catalogue: Catalogue, shelf: Shelf, jobs: Jobs, lull: Lull, options: Collection[str]
) -> ASGIApp:
    app = FastAPI(openapi_url=None)  # Its pages of documentation would load scripts from elsewhere.
    explain_errors(app)
    app.include_router(running_routes(catalogue, shelf, jobs, options), prefix="/api")
    app.include_router(viewing_routes(catalogue, shelf, jobs), prefix="/api")
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"))
    app.add_api_route("/plotly.min.js", lambda: FileResponse(plotly_js()))
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/view", StaticFiles(directory=Path(_report.__file__).with_name("static")))

    async def noting_requests(scope: Scope, receive: Receive, send: Send) -> None:
        is_watch = scope["type"] == "http" and (scope["method"], scope["path"]) == ("GET", "/api/jobs")
        # Nothing has to wait for a script that follows the jobs.
        if scope["type"] != "http" or (is_watch and "draws" not in QueryParams(scope["query_string"])):
            return await app(scope, receive, send)
        with lull.request(is_watch):
            return await app(scope, receive, send)

    return noting_requests


def _listen(host: str, port: int | None) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in _USUAL_PORTS if port is None else [port]:
        try:
            return socket.create_server((host, candidate), family=family)
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
    raise InputError(f"cannot listen on {host}, port {candidate}: {cause}; choose another --port or --host")
