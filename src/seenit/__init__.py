"""Visual search on a plain CPU.

db = seenit.open("shop")
db.add("covers/")
result = db.search("photo.heic")
"""

import importlib
import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from seenit.errors import InputError

if TYPE_CHECKING:
    from seenit.api import BaseCollection
    from seenit.codes.model import Model

# Each name is imported when it is first used, so that `import seenit` loads neither numpy nor numba.
_EXPORTS = {
    "AddReport": "seenit.records",
    "BaseCollection": "seenit.api",
    "Collection": "seenit.collection",
    "CollectionError": "seenit.errors",
    "HammingIndex": "seenit.codes.hamming_index",
    "Hit": "seenit.search.results",
    "ITQ": "seenit.codes.itq_encoder",
    "InputError": "seenit.errors",
    "Item": "seenit.records",
    "LandmarkResult": "seenit.landmarks.records",
    "LimitError": "seenit.errors",
    "Location": "seenit.places.records",
    "Model": "seenit.codes.model",
    "Moment": "seenit.media.moments",
    "NotFoundError": "seenit.errors",
    "Outcome": "seenit.records",
    "RemoteError": "seenit.errors",
    "Result": "seenit.search.results",
    "SeenitError": "seenit.errors",
    "Selection": "seenit.tracks.records",
    "Track": "seenit.tracks.records",
    "TrackQuery": "seenit.tracks.records",
    "Tucker": "seenit.tracks.tucker",
    "Watched": "seenit.live.device",
    "to_geojson": "seenit.landmarks.geojson",
    "hosvd": "seenit.tracks.tucker",
    "compare": "seenit.search.comparing",
    "encode": "seenit.wire.queries",
    "evaluate": "seenit.evaluation.scores",
    "evaluate_places": "seenit.evaluation.places",
}

__all__ = [*_EXPORTS]  # `open` is left out, so that a star import does not hide the built-in


def open(
    location: str | os.PathLike[str],
    *,
    create: bool | None = None,
    model: "Model | str | os.PathLike[str] | None" = None,
    key: str | None = None,
    cluster: Any = None,
    shards: int | Literal["auto"] | None = None,
    progress: Callable[[float, float], None] | None = None,
) -> "BaseCollection":
    """Open the collection in a folder, or the one that a server's URL serves.

    A missing or empty folder becomes a new collection at the first write, and until then a read raises
    `NotFoundError`. With `create=True`, or a `model` in place of the shipped one, it does so at once. With
    `create=False` it cannot be opened. `key` is for a server that asks for one.

    With a Dask `cluster` ("local", a scheduler's address or a `distributed.Client`), a folder's photos and
    videos are extracted on the workers. With `shards` too ("auto" is one a worker), they also search it.
    Opening then waits until the shards are ready, and tells `progress` (done, total) meanwhile.
    """
    served = isinstance(location, str) and location.lower().startswith(("http://", "https://"))
    if shards is not None and cluster is None:
        raise InputError('Shards need a cluster to hold them: name one, or "local".')
    if served:
        if cluster is not None:
            raise InputError("A server does its own work: give the cluster to `seenit serve`.")
        if model is not None:
            raise InputError("A served collection already has its model: leave `model` out.")
        from seenit.client.remote import RemoteCollection

        return RemoteCollection(str(location), key=key)
    if cluster is not None:
        from seenit.cluster.collection import ClusterCollection

        return ClusterCollection(location, cluster, shards, create=create, model=model, progress=progress)
    from seenit.collection import Collection

    return Collection(location, create=create, model=model)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'seenit' has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*_EXPORTS, "open"]
