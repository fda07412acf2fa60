"""A served collection's model, downloaded only if this machine does not have it."""

import json

from seenit.client import downloads
from seenit.client.transport import Transport
from seenit.codes.model import Model


def model_with(digests: dict[str, str], transport: Transport) -> Model:
    """Return the model whose parts have these `digests`: the shipped one, a kept one, or the server's."""
    if digests == Model.shipped().digests:
        return Model.shipped()
    if kept := downloads.recall(_name_of(digests)):
        return Model.from_bytes(kept)
    model = Model.from_bytes(content := transport.send("GET", "model"))
    downloads.keep(_name_of(model.digests), content)  # under its real digests, in case the server lied
    return model


def _name_of(digests: dict[str, str]) -> str:
    return "model " + json.dumps(digests, sort_keys=True)
