"""What is asked: a photo, a box in one, a frame of a stream or a packet, all in one form."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from seenit.codes.local import NO_FEATURES, LocalCodes
from seenit.codes.model import Model
from seenit.codes.views import features_of
from seenit.codes.vocabulary import VECTOR_SIZE, Vocabulary
from seenit.features.extract import MAX_FEATURES, Features
from seenit.features.keypoints import Keypoints
from seenit.features.patches import NEGATIVE
from seenit.features.pyramid import Pyramid
from seenit.jit.arrays import F32, I64, U32, Bool
from seenit.media.photos import Box, Photo


@dataclass(frozen=True, eq=False)
class Query:
    """N local features, best first. With its pixels, a query can be checked more closely than without."""

    size: tuple[int, int]  # the full picture's width and height
    region: Box  # the part of it that is asked about
    keypoints: Keypoints
    vectors: Annotated[F32, 2]  # (N, 64)
    pyramid: Pyramid | None = None
    photo: Photo | None = None
    mirrored: bool = False  # if so, keypoints and vectors are those of the picture flipped left to right
    signature: U32 | None = None  # (cells,) a REVV signature, cut to its level, if a packet held one
    descriptors: Annotated[F32, 2] | None = None  # (N, 128), if it came from pixels
    negative: bool = False  # if so, keypoints and vectors are those with light and dark exchanged

    @classmethod
    def from_photo(cls, photo: Photo, model: Model, count: int = MAX_FEATURES) -> "Query":
        return cls.from_features(photo, features_of(photo, model.recipe, count), model)

    @classmethod
    def in_colour(cls, photo: Photo, model: Model, count: int = MAX_FEATURES) -> "Query":
        """`from_photo`, for a search that will compare colours: one decode then gives those and the grey."""
        _ = photo.rgb
        return cls.from_photo(photo, model, count)

    @classmethod
    def from_features(cls, photo: Photo, features: Features, model: Model) -> "Query":
        vectors = model.vocabulary.project(features.descriptors, features.kinds)
        query = cls(photo.size, photo.region, features.keypoints, vectors, photo=photo)
        if not model.recipe.round_patches:
            return query
        return replace(query, pyramid=features.pyramid, descriptors=features.descriptors)

    @classmethod
    def from_codes(cls, codes: LocalCodes, vocabulary: Vocabulary, region: Box | None = None) -> "Query":
        """Return the query that stored or received features stand for. It has no pixels."""
        vectors = vocabulary.reconstruct(codes.words, codes.residuals)
        return cls(codes.size, codes.region if region is None else region, codes.keypoints, vectors)

    @classmethod
    def without_features(cls, photo: Photo) -> "Query":
        """Return a query for a search that needs only the pixels."""
        return cls(
            photo.size,
            photo.region,
            NO_FEATURES.keypoints,
            np.zeros((0, VECTOR_SIZE), np.float32),
            photo=photo,
        )

    def in_mirror(self, model: Model) -> "Query":
        """Return the query as a mirror shows it, without extracting again."""
        table = self.keypoints.table * np.array([-1, 1, 1, -1], np.float32)
        table += np.array([self.size[0], 0, 0, np.pi], np.float32)
        vectors = model.vocabulary.mirror(self.vectors)
        return replace(
            self, keypoints=Keypoints(table), vectors=vectors, mirrored=not self.mirrored, signature=None
        )

    def in_negative(self, model: Model) -> "Query | None":
        """Return the query with light and dark exchanged, if it came from pixels."""
        if self.descriptors is None:
            return None
        keypoints = Keypoints(self.keypoints.table + np.array([0, 0, 0, np.pi], np.float32))
        vectors = model.vocabulary.project(self.descriptors.take(NEGATIVE, axis=1))
        return replace(self, keypoints=keypoints, vectors=vectors, descriptors=None, negative=True)

    def after(self, other: "Query") -> "Query":
        """Return the query with the features of `other` before its own, so that those keep their rows."""
        descriptors = None
        if self.descriptors is not None and other.descriptors is not None:
            descriptors = np.concatenate((other.descriptors[:], self.descriptors[:]))
        keypoints = Keypoints(np.concatenate((other.keypoints.table, self.keypoints.table)))
        vectors = np.concatenate((other.vectors, self.vectors))
        return replace(self, keypoints=keypoints, vectors=vectors, descriptors=descriptors)

    def best(self, count: int) -> "Query":
        """Return the query with only its best `count` features."""
        return self[:count]

    def __getitem__(self, rows: slice | Bool | I64) -> "Query":
        descriptors = None if self.descriptors is None else self.descriptors[rows]
        return replace(
            self, keypoints=self.keypoints[rows], vectors=self.vectors[rows], descriptors=descriptors
        )
