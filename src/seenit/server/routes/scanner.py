"""What the scanner in a browser fetches, and a pack of the collection."""

import tempfile
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from fastapi import Query, Response

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.errors import NotFoundError
from seenit.packing.layout import PackedFile
from seenit.packing.site import engine_files
from seenit.packing.writing import write_zip
from seenit.server.footage import attachment
from seenit.server.parameters import Filtered
from seenit.server.routing import Routes, Served, sends
from seenit.wire.header import digest_of

routes = Routes("scanner")


@dataclass(frozen=True)
class ScannerParts:
    name: str  # of the collection
    items: int
    digest: int  # of the model, as the header of a packet or a stream has it
    engine: str  # these two name files
    model: str


@lru_cache(maxsize=1)
def _files(model: Model) -> dict[str, PackedFile]:
    return {part: PackedFile.plain(file.path, file.content()) for part, file in engine_files(model).items()}


@routes.search.get("/scanner")
def scanner_parts(service: Served) -> ScannerParts:
    """Name the files that `seenit.js` needs before it can speak in packets and streams."""
    model = service.collection.model
    names = {part: file.digest for part, file in _files(model).items()}
    return ScannerParts(
        service.settings.name, service.collection.info().items, digest_of(model, LOCAL), **names
    )


@routes.search.get("/scanner/{file}", **sends("application/gzip"))
def get_scanner_file(service: Served, file: str) -> Response:
    """Return the engine or the model, gzipped. A file is named by its content, and so never changes."""
    for each in _files(service.collection.model).values():
        if each.digest == file:
            return Response(each.content(), media_type="application/gzip")
    raise NotFoundError(
        "The scanner has no such file: the server may have been upgraded, so load the page again."
    )


@routes.manage.get("/pack", **sends("application/zip"))
def pack(
    service: Served,
    filter: Filtered,
    name: Annotated[str | None, Query(description="Its title; by default the collection's name")] = None,
) -> Response:
    """Return, as a zip, the static site that `seenit pack` writes."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
    try:
        write_zip(file, service.collection.run_pack(filter, name or service.settings.name, None))
    except BaseException:
        file.close()
        raise
    return attachment(file, "scanner.zip", "application/zip")
