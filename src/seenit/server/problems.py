"""How errors leave the server: a status, and a JSON object with one sentence and the error's kind."""

import errno
import json
import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from seenit.errors import (
    CollectionError,
    InputError,
    LimitError,
    NotFoundError,
    RemoteError,
    SeenitError,
    kind_of,
)

_STATUS_OF = {LimitError: 413, InputError: 400, NotFoundError: 404, CollectionError: 503, SeenitError: 502}
_KIND_OF = {400: InputError, 413: LimitError, 422: InputError}
_CALLER_LEFT = 499  # as nginx logs it

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Problem:
    """Why a request failed."""

    error: str  # one sentence for the user
    kind: str  # the name of a class in seenit.errors

    @classmethod
    def of(cls, error: SeenitError) -> "Problem":
        return cls(str(error), kind_of(error))


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    return _response(status, _KIND_OF.get(status, RemoteError)(message), headers)


def _response(status: int, error: SeenitError, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(asdict(Problem.of(error))), status, headers, "application/json")


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, SeenitError):
        status = next(status for kind, status in _STATUS_OF.items() if isinstance(error, kind))
        return _response(status, error)
    # FastAPI calls whatever goes wrong while it reads a body a fault of the body.
    cause = error.__cause__ if isinstance(error, HTTPException) else error
    if isinstance(cause, ClientDisconnect):
        return refusal(_CALLER_LEFT, "The request was broken off.")
    if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
        _log.error("A request found no room on the disk. Uploads pass through the folder that TMPDIR names.")
        return _response(503, CollectionError("The server has no room left on its disk: tell its owner."))
    if isinstance(error, HTTPException) and error.status_code in (404, 405):
        message = f"This server has no {request.method} {request.scope['path']}: its API is listed at /docs."
        return refusal(error.status_code, message, error.headers)
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return refusal(422, f"`{'.'.join(map(str, first['loc']))}` cannot be used: {first['msg']}.")
    return refusal(500, "The server met an error that it did not expect: its log has the details.")


def explain_errors(app: FastAPI) -> None:
    for kind in (SeenitError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _explain)
