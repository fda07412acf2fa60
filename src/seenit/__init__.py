"""Visual search on a plain CPU.

db = seenit.open("shop")
db.add("covers/")
result = db.search("photo.heic")
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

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
    "LimitError": "seenit.errors",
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
    "hosvd": "seenit.tracks.tucker",
    "compare": "seenit.search.comparing",
    "evaluate": "seenit.evaluation.scores",
}

__all__ = [*_EXPORTS]  # `open` is left out, so that a star import does not hide the built-in


def open(
    location: str | os.PathLike[str],
    *,
    create: bool = True,
    model: "Model | str | os.PathLike[str] | None" = None,
    key: str | None = None,
) -> "BaseCollection":
    """Open the collection in a folder, or the one that a server's URL serves.

    A missing or empty folder becomes a new collection if `create` is set, with `model` or else the shipped
    one. `key` is for a server that asks for one.
    """
    if isinstance(location, str) and location.lower().startswith(("http://", "https://")):
        if model is not None:
            raise __getattr__("InputError")("A served collection already has its model: leave `model` out.")
        return importlib.import_module("seenit.client.remote").RemoteCollection(location, key=key)
    return __getattr__("Collection")(location, create=create, model=model)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'seenit' has no attribute {name!r}")
    return getattr(importlib.import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*_EXPORTS, "open"]
