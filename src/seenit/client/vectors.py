"""The vectors of a served collection."""

import builtins
import io
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from seenit.client.transport import SLOW_ANSWER, RemoteCapability
from seenit.jit.arrays import I64, U8
from seenit.vectors.base import Addition, BaseVectors
from seenit.vectors.records import (
    Neighbours,
    VectorOptions,
    VectorsAdded,
    VectorSet,
    VectorsRemoved,
    checked_name,
)


class RemoteVectors(RemoteCapability, BaseVectors):
    """See `BaseVectors`. Arrays travel as .npy files."""

    def run_add(self, name: str, addition: Addition) -> VectorsAdded:
        params = {
            "name": name,
            "bits": addition.bits,
            "codes": addition.codes,
            "keep_copies": addition.keep_copies,
        }
        with _form(vectors=addition.vectors, ids=addition.ids, labels=addition.labels) as form:
            return self._transport.call(VectorsAdded, "POST", "vectors", params=params, **form)

    def run_search(self, name: str, queries: np.ndarray, options: VectorOptions) -> builtins.list[Neighbours]:
        params = {"name": name, "top": options.top, "radius": options.radius, "rerank": options.rerank}
        with _form(**{"like" if queries.ndim == 1 else "vectors": queries}) as form:
            return self._transport.ask(list[Neighbours], "vectors/search", params=params, **form)

    def run_encode(self, name: str, rows: np.ndarray) -> U8:
        with _form(vectors=rows) as form:
            reply = self._transport.send(
                "POST", "vectors/codes", params={"name": name}, repeatable=True, **form
            )
        return np.lib.format.read_array(io.BytesIO(reply))

    def run_remove(self, name: str, ids: I64) -> VectorsRemoved:
        with _form(ids=ids) as form:
            return self._transport.call(
                VectorsRemoved, "POST", "vectors/removals", params={"name": name}, **form
            )

    def drop(self, name: str) -> VectorSet:
        params = {"name": checked_name(name)}
        return self._transport.call(VectorSet, "DELETE", "vectors", params=params, timeout=SLOW_ANSWER)

    def list(self) -> builtins.list[VectorSet]:
        return self._transport.call(list[VectorSet], "GET", "vectors")


@contextmanager
def _form(**arrays: np.ndarray | None) -> Iterator[dict[str, Any]]:
    """Yield the options of a request that sends these arrays."""
    with ExitStack() as stack:
        files = {}
        for name, array in arrays.items():
            if array is not None:
                file = stack.enter_context(tempfile.TemporaryFile())
                np.save(file, array, allow_pickle=False)
                file.flush()
                files[name] = f"{name}.npy", file
        yield {"files": files, "timeout": SLOW_ANSWER}
