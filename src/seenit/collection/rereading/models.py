"""Which model a collection is brought to, and which of its codes that leaves valid."""

import json
import os
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version

import numpy as np

from seenit.codes.editions import changed_parts, was_shipped
from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.codes.recipe import EXTRACTOR, RECIPE
from seenit.codes.revv import REVV
from seenit.codes.views import describe
from seenit.errors import InputError
from seenit.media.photos import read_photo

_FEATURES = frozenset({EXTRACTOR, RECIPE, LOCAL})


@dataclass(frozen=True)
class ModelChange:
    model: Model  # the one to describe with
    parts: frozenset[str]  # in which it differs from the collection's

    @classmethod
    def of(cls, own: Model, wanted: Model | str | os.PathLike[str] | None) -> "ModelChange":
        """Unless one is `wanted`, an older shipped model gives way to the newest, and any other stays."""
        if wanted == "shipped" or (wanted is None and was_shipped(own.digests)):
            wanted = Model.shipped()
        elif isinstance(wanted, str | os.PathLike):
            wanted = Model.load(wanted)
        elif wanted is None:
            wanted = own
        elif not isinstance(wanted, Model):
            raise InputError(f'`model` is a model, its path or "shipped", not {wanted!r:.80}.')
        # A fault of the model must show now, or it would be blamed on each file.
        describe(read_photo(np.zeros((64, 64), np.uint8)), wanted)
        parts = changed_parts(own.digests, wanted.digests)
        return cls(wanted if parts else own, parts)

    @cached_property
    def key(self) -> str:
        """What names drafts. Another version may describe in another way, and store them in another form."""
        return json.dumps([version("seenit"), self.model.digests], sort_keys=True)

    def outdates(self, channel: str) -> bool:
        """Say whether stored codes of this kind mean nothing to the new model."""
        return channel in self.parts or (channel in (LOCAL, REVV) and bool(self.parts & _FEATURES))

    @property
    def outdates_items(self) -> bool:
        """A thumbnail is all that the other channels need."""
        return self.outdates(LOCAL) or self.outdates(REVV)

    @property
    def outdates_places(self) -> bool:
        return self.outdates(LOCAL) or bool(self.parts & {"concepts", "neural"})
