"""Who may talk to the server. Whoever can, can run code as its user, so another site's page must not."""

import ipaddress
import secrets
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Plotly styles its charts inline, and draws heat maps and exports as data and blob images.
_POLICY = (
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class AccessCheck:
    """Checks the Host against DNS rebinding, the Origin against other sites, and the API's token."""

    def __init__(self, app: ASGIApp, token: str, names: Collection[str]) -> None:
        """`names` are those that the server answers to, besides plain addresses."""
        self._app, self._token, self._names = app, token.encode(), {name.lower() for name in names}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        is_api = scope["path"].startswith("/api")

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                cache = {"Cache-Control": "no-store" if is_api else "no-cache"}
                MutableHeaders(scope=message).update(_HEADERS | cache)
            await send(message)

        app = self._refusal(scope, is_api) or self._app
        return await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope, is_api: bool) -> JSONResponse | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_own_host(host):
            return _error(403, "this server does not answer to that host name; use the URL that it printed")
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return _error(403, "requests from other sites are refused")
        bearer = headers.get("authorization", "").partition(" ")[2]
        token = bearer or QueryParams(scope["query_string"]).get("token", "")
        if is_api and not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return _error(401, "the token is missing or wrong; open the URL that `headrace serve` printed")
        return None

    def _is_own_host(self, host: str) -> bool:
        """Accepts our names, and any address, which cannot be rebound. A tunnel may change the port."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return "@" not in host and (name in self._names or bool(ipaddress.ip_address(name)))
        except ValueError:
            return False


def _error(status: int, message: str) -> JSONResponse:
    return JSONResponse({"errors": {"": message}}, status)
