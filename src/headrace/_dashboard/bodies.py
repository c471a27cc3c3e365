"""The bodies of requests and answers: bounded on the way in, and one shape for every error."""

import json
from typing import Any, TypeVar
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException

from headrace._dashboard.jobs import QueueFullError, StoppingError
from headrace._dashboard.planning import FieldError
from headrace._dashboard.run_store import NotFoundError
from headrace._results.errors import InputError

_Model = TypeVar("_Model", bound=BaseModel)

_MOST_FORM_BYTES = 1 << 20
_STATUSES: dict[type[Exception], int] = {NotFoundError: 404, QueueFullError: 429, StoppingError: 503}
_MEDIA = {"json": "application/json", "csv": "text/csv; charset=utf-8"}


def as_json(content: Any, status: int = 200) -> Response:
    """In ASCII, since a name from a file need not be valid Unicode."""
    return Response(json.dumps(content, separators=(",", ":")), status, media_type=_MEDIA["json"])


def as_download(text: str, stem: str, format: str) -> Response:
    name = quote(f"{stem}.{format}", safe="", errors="replace")
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    return Response(text.encode(errors="replace"), media_type=_MEDIA[format], headers=headers)


async def body_of(request: Request, limit: int) -> bytes:
    too_large = HTTPException(413, f"larger than the limit of {limit >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise too_large
    return bytes(body)


async def form_of(request: Request, kind: type[_Model]) -> _Model:
    try:
        return kind.model_validate_json(await body_of(request, _MOST_FORM_BYTES))
    except ValidationError as error:
        first = error.errors()[0]
        raise FieldError(".".join(map(str, first["loc"][:2])), first["msg"]) from None


def explain_errors(app: FastAPI) -> None:
    def explain(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return as_json({"errors": {"": error.detail}}, error.status_code)
        if isinstance(error, RequestValidationError):
            return as_json({"errors": {"": "{loc[1]}: {msg}".format(**error.errors()[0])}}, 422)
        status = _STATUSES.get(type(error), 422)
        return as_json({"errors": {error.field if isinstance(error, FieldError) else "": str(error)}}, status)

    for kind in (HTTPException, RequestValidationError, InputError, *_STATUSES):
        app.add_exception_handler(kind, explain)
