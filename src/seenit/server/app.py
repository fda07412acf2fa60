"""The ASGI application: the API below /v1, the page at / and the API's documentation at /docs."""

import asyncio
import functools
import importlib
import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.routing import BaseRoute

from seenit.collection.base import BaseCollection
from seenit.packing.layout import PACK_FORMAT
from seenit.server.addresses import Addresses
from seenit.server.answers import RunSearch
from seenit.server.examples import add_examples
from seenit.server.guard import API_PREFIX, SCANNER_PREFIX, Guard
from seenit.server.limits import StreamLimit
from seenit.server.metrics import Measured
from seenit.server.problems import explain_errors
from seenit.server.rates import RateLimit
from seenit.server.request_log import RequestLog
from seenit.server.routes import MODULES
from seenit.server.service import ServerSettings, Service
from seenit.server.tiles import tile_origin

_STATIC = Path(__file__).parent / "static"
_REVALIDATE = {"Cache-Control": "no-cache"}  # or after an upgrade a browser would mix old and new modules


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Describe the keys too, which the guard checks before FastAPI sees a request."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}, {}]
        add_examples(schema)
        return schema


class _PageFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_REVALIDATE)
        return response


@functools.cache
def _api() -> tuple[list[BaseRoute], list[str]]:
    """Return the routes, and all that is served. Applications share the routes, which are slow to build."""
    api = APIRouter(prefix=API_PREFIX, generate_unique_id_function=lambda route: route.name)
    paths = [API_PREFIX, "/docs", "/openapi.json", "/static", "/swagger"]
    paths += [file.name for file in _STATIC.rglob("*")]
    for name in MODULES:
        routes = importlib.import_module(f"seenit.server.routes.{name}").routes
        api.include_router(routes.search)
        api.include_router(routes.manage)
        paths += [getattr(route, "path", "") for route in (*routes.search.routes, *routes.manage.routes)]
    return api.routes, paths


def create_app(
    collection: BaseCollection, settings: ServerSettings | None = None, run_search: RunSearch | None = None
) -> FastAPI:
    """Serve a collection. The caller keeps it open for as long as the application runs.

    Photos are searched on threads of this process, or by `run_search`, such as that of `SearchWorkers`.
    """
    settings = settings or ServerSettings()
    service = Service(collection, settings, run_search)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        collection.scans.start()
        yield
        await asyncio.to_thread(service.close)  # so that cancelled requests can end meanwhile

    app = _Api(
        title="seenit",
        summary="Recognise pictures, places and motion.",
        version=version("seenit"),
        docs_url=None,  # FastAPI's own pages load their scripts from other hosts
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        lifespan=lifespan,
        redirect_slashes=False,  # behind a proxy, those redirects would lose the prefix and HTTPS
    )
    app.state.service, app.state.visited = service, service.for_visitors()
    explain_errors(app)
    routes, paths = _api()
    app.router.routes += routes
    _add_pages(app)
    image_origins = [tile_origin(settings.tiles)] if settings.tiles else []
    addresses = Addresses(settings.proxy)
    app.add_middleware(StreamLimit)  # the innermost
    if settings.keys and settings.rate_limit:
        app.add_middleware(RateLimit, settings.rate_limit, addresses)
    app.add_middleware(
        Guard, settings.keys, service.sessions, settings.origins, image_origins, settings.proxy
    )
    if settings.origins:  # outside the guard, as a browser's preflight request carries no key
        app.add_middleware(
            CORSMiddleware,
            settings.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After"],
        )
    app.add_middleware(Measured, service.metrics)
    app.add_middleware(RequestLog, paths, addresses)
    return app


def _add_pages(app: FastAPI) -> None:
    mimetypes.add_type("text/javascript", ".js")  # the Windows registry may call it text/plain

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_STATIC / "index.html", headers=_REVALIDATE)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return FileResponse(_STATIC / "docs.html", headers=_REVALIDATE)

    @app.get("/seenit.json", include_in_schema=False)
    async def manifest() -> Response:
        """Tell `seenit.js` that this address is a server's, and not a pack's."""
        return JSONResponse({"format": PACK_FORMAT, "server": "./"}, headers=_REVALIDATE)

    @app.get(SCANNER_PREFIX, include_in_schema=False)
    async def scanner() -> Response:
        return RedirectResponse(f".{SCANNER_PREFIX}/")

    app.mount(SCANNER_PREFIX, _PageFiles(directory=_STATIC / "scanner", html=True), "scanner")
    app.mount("/static", _PageFiles(directory=_STATIC), "static")
    app.mount("/swagger", StaticFiles(packages=[("fastapi_offline", "static")]), "swagger")
