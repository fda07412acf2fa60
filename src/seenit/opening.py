"""`seenit.open`: from a folder or a URL to the kind of collection that serves it."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from seenit.errors import InputError

if TYPE_CHECKING:
    from seenit.codes.model import Model
    from seenit.collection.base import BaseCollection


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
    from seenit.collection.local import Collection

    return Collection(location, create=create, model=model)
