"""Signing the page in and out."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Body, HTTPException, Request, Response
from starlette.concurrency import run_in_threadpool

from seenit.errors import SeenitError
from seenit.records.options import Right
from seenit.server.keys import Role
from seenit.server.routing import Routes, Served
from seenit.server.service import Service
from seenit.server.sessions import LIFE_S, cookie_name

routes = Routes("session")


@dataclass(frozen=True)
class Session:
    name: str  # of the collection
    role: Role
    rights: tuple[Right, ...]
    keyed: bool  # the server has keys
    machine: str  # the server's. A client with another name puts that before the paths of its files
    token: str | None = None  # after signing in: send it as the parameter `session`, with the cookie
    scan_log: Literal["off", "answers", "photos"] = "off"  # what is kept of a visitor's search

    @classmethod
    def of(cls, service: Service, role: Role, token: str | None = None) -> "Session":
        settings, rights = service.settings, tuple(sorted(service.access_of(role).rights))
        return cls(
            settings.name, role, rights, settings.keys is not None, service.machine, token, _kept(service)
        )


@routes.search.get("/session")
def session(service: Served, request: Request) -> Session:
    """Tell what the caller's key allows."""
    return Session.of(service, request.state.role)


@routes.search.post("/session", openapi_extra={"x-max-bytes": 1_000_000, "security": []})
async def sign_in(
    service: Served, request: Request, response: Response, key: Annotated[str, Body(embed=True)]
) -> Session:
    """Exchange a key for a token and a cookie. Programs send `Authorization: Bearer KEY` instead."""
    if service.settings.keys is None or service.sessions is None:
        return await run_in_threadpool(session, service, request)
    if (role := service.settings.keys.current().role_of(key)) is None:
        raise HTTPException(401, "That is not one of this server's keys.", {"WWW-Authenticate": "Bearer"})
    service.sessions.end(request)
    token, cookie = service.sessions.begin(role, key)
    response.set_cookie(value=cookie, max_age=LIFE_S, **_cookie(request))
    return await run_in_threadpool(Session.of, service, role, token)


@routes.search.delete("/session", status_code=204, openapi_extra={"security": []})
async def sign_out(service: Served, request: Request, response: Response) -> None:
    """End the page's session."""
    if service.sessions is not None:
        service.sessions.end(request)
        response.delete_cookie(**_cookie(request))


def _kept(service: Service) -> Literal["off", "answers", "photos"]:
    """A collection that is missing or damaged logs nothing, and must not keep its owner from signing in."""
    with suppress(SeenitError):
        if (settings := service.collection.scans.settings()).enabled:
            return "photos" if settings.pictures else "answers"
    return "off"


def _cookie(request: Request) -> dict[str, Any]:
    # Behind a proxy, only the browser knows that it uses HTTPS, and below which path.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    return {
        "key": cookie_name(request),
        "path": None,
        "secure": secure,
        "httponly": True,
        "samesite": "strict",
    }
