"""One frame, and what has been worked out about it so far."""

from dataclasses import dataclass
from functools import cached_property

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import features_of
from seenit.features.extract import Features
from seenit.jit.arrays import Bool
from seenit.media.photos import Photo


@dataclass(eq=False)
class Observation:
    """Features are extracted when first used, which on most frames is never."""

    photo: Photo
    time_s: float
    model: Model
    explained: Bool | None = None  # (N,) the features beside a matched one, if the device has looked
    inliers: int = 0  # the most that any item in view had, when it was last verified

    @cached_property
    def features(self) -> Features:
        return features_of(self.photo, self.model.recipe)

    @cached_property
    def query(self) -> Query:
        return Query.from_features(self.photo, self.features, self.model)
