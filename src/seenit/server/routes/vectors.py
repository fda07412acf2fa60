"""Sets of the user's own vectors, as binary codes."""

import io
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import File, Query, Response, UploadFile

from seenit.errors import InputError
from seenit.server.routing import Routes, Served, body_limit, sends
from seenit.vectors.base import queries_of
from seenit.vectors.files import read_array
from seenit.vectors.records import (
    DEFAULT_SET,
    Neighbours,
    VectorOptions,
    VectorsAdded,
    VectorSet,
    VectorsRemoved,
    checked_name,
)

routes = Routes("vectors")

MAX_VECTOR_BYTES = 4_000_000_000
_NPY = "application/x-npy"
_ARRAY = "A .npy file, or a JSON list as text"

Name = Annotated[str, Query(description="The set")]
Array = Annotated[UploadFile | str, File(description=_ARRAY)]
OptionalArray = Annotated[UploadFile | str | None, File(description=_ARRAY)]


@routes.search.get("/vectors")
def list_vector_sets(service: Served) -> list[VectorSet]:
    """List the sets, oldest first."""
    return service.collection.vectors.list()


@routes.manage.post("/vectors", openapi_extra=body_limit(MAX_VECTOR_BYTES))
def add_vectors(
    service: Served,
    vectors: Array,
    ids: OptionalArray = None,
    labels: OptionalArray = None,
    name: Name = DEFAULT_SET,
    bits: Annotated[int | None, Query(description="A new set's code length")] = None,
    codes: Annotated[bool, Query(description="The rows are packed binary codes already")] = False,
    keep_copies: Annotated[bool, Query(description="Add a file even if the set has had it before")] = False,
) -> VectorsAdded:
    """Add (N, d) vectors, all or none. The first make the set, and its codes are learned from them."""
    with _arrays(vectors=vectors, ids=ids, labels=labels) as arrays:
        add, keep = service.collection.vectors.add, keep_copies or isinstance(vectors, str)
        return service.adding.submit(
            add, name=name, bits=bits, codes=codes, keep_copies=keep, **arrays
        ).result()


@routes.search.post("/vectors/search", openapi_extra=body_limit())
async def search_vectors(
    service: Served,
    vectors: OptionalArray = None,
    like: OptionalArray = None,
    name: Name = DEFAULT_SET,
    top: Annotated[int | None, Query(description="Results a query: 10, or all within `radius`")] = None,
    radius: Annotated[int | None, Query(description="Only codes that differ by at most these bits")] = None,
    rerank: Annotated[bool, Query(description="Reorder the best codes by the unquantised vector")] = False,
) -> list[Neighbours]:
    """Find the nearest codes to each of the `vectors`, or to each stored code whose id is in `like`."""

    def run() -> list[Neighbours]:
        with _arrays(vectors=vectors, like=like) as arrays:
            options = VectorOptions(top, radius, rerank)
            return service.collection.vectors.run_search(checked_name(name), queries_of(**arrays), options)

    return await service.compute(run)


@routes.search.post("/vectors/codes", openapi_extra=body_limit(), **sends(_NPY))
async def encode_vectors(service: Served, vectors: Array, name: Name = DEFAULT_SET) -> Response:
    """Return the codes that a set gives these vectors, as a .npy file of (N, bits / 8) bytes."""

    def run() -> bytes:
        with _arrays(vectors=vectors) as arrays, io.BytesIO() as file:
            np.save(file, service.collection.vectors.encode(name=name, **arrays))
            return file.getvalue()

    return Response(await service.compute(run), media_type=_NPY)


@routes.manage.post("/vectors/removals", openapi_extra=body_limit())
def remove_vectors(service: Served, ids: Array, name: Name = DEFAULT_SET) -> VectorsRemoved:
    """Remove codes by their ids."""
    with _arrays(ids=ids) as arrays:
        return service.collection.vectors.remove(name=name, **arrays)


@routes.manage.delete("/vectors")
def drop_vector_set(service: Served, name: Name) -> VectorSet:
    """Remove a whole set."""
    return service.collection.vectors.drop(name)


@contextmanager
def _arrays(**fields: UploadFile | str | None) -> Iterator[dict[str, Any]]:
    """Read a form's fields. None of them comes out as a string, which the library would take for a path."""
    with tempfile.TemporaryDirectory(prefix="seenit-", ignore_cleanup_errors=True) as folder:
        yield {name: _array(field, Path(folder, name)) for name, field in fields.items()}


def _array(field: UploadFile | str | None, path: Path) -> np.ndarray | list | None:
    if field is None:
        return None
    if not isinstance(field, str):
        with path.open("wb") as copy:
            shutil.copyfileobj(field.file, copy)
        return read_array(path, field.filename or "The upload")
    try:
        values = json.loads(field)
    except (ValueError, RecursionError):
        values = None
    if not isinstance(values, list):
        raise InputError(f"`{path.name}` must be a .npy file, or a JSON list such as [1, 2].")
    return values
