"""`ITQ`: binary codes for any vectors, in scikit-learn's manner."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from seenit.errors import InputError, LimitError
from seenit.hashing.hamming import pack_signs
from seenit.hashing.itq import canonical_directions, learn_rotation, principal_directions
from seenit.hashing.vector_checks import checked_bits, checked_count, checked_vectors, finite_chunks
from seenit.jit.arrays import F32, I64, U8
from seenit.media.saving import read_arrays, replacing

MAX_DIMENSIONS = 16_384  # and as many classes: fitting decomposes a square matrix of that side
_VERSION = 1


@dataclass(eq=False)
class ITQ:
    """Learns codes of `bits` bits whose Hamming distances follow the vectors' Euclidean distances.

    Vectors are (N, d) arrays of any real type. They are read in chunks, so a memory-mapped array may be
    larger than memory. Fitting sets `mean_` (d,) and `projection_` (d, bits).
    """

    bits: int = 64
    iterations: int = 50
    sample_size: int = 40_000  # rows that the projection is learned from, drawn at random
    seed: int = 0

    def fit(self, vectors: ArrayLike, labels: ArrayLike | None = None) -> Self:
        """Learn the projection. With (N,) labels or (N, t) tags, the codes follow those instead."""
        rows, bits = checked_vectors(vectors), checked_bits(self.bits)
        iterations = checked_count(self.iterations, "iterations", 0)
        _check_shape(rows.shape, bits)
        rng = np.random.default_rng(checked_count(self.seed, "seed", 0))
        size = min(checked_count(self.sample_size, "sample_size", bits + 1), rows.shape[0])
        chosen = np.sort(rng.choice(rows.shape[0], size, replace=False))
        tags = None if labels is None else _tags(labels, rows.shape[0], chosen)
        mean, sample = _mean_and_sample(rows, chosen)
        if tags is None:
            directions = principal_directions(sample, bits)
        else:
            directions = canonical_directions(sample, tags)[:, :bits]
        self.projection_ = directions @ learn_rotation(sample @ directions, bits, rng, iterations)
        self.mean_ = mean
        return self

    @classmethod
    def unlearned(cls, vectors: ArrayLike, bits: int) -> Self:
        """Make an encoder from too few rows or dimensions for `fit`.

        It keeps every direction in which the rows differ, fills up with random ones for the vectors that
        come later, and turns them all at random.
        """
        rows, encoder = checked_vectors(vectors), cls(checked_bits(bits), iterations=0)
        n, d = rows.shape
        _check_dimensions(d)
        if not n:
            raise InputError("There are no vectors to make codes from.")
        rng = np.random.default_rng(encoder.seed)
        total = sum(chunk.sum(axis=0, dtype=np.float64) for _, chunk in finite_chunks(rows))
        sample = np.asarray(rows[:bits], np.float64)
        # A lone vector is no middle: about itself it would have no signs.
        mean = np.zeros(d) if n <= bits and (sample == sample[0]).all() else total / n
        columns = np.column_stack([(sample - mean).T, rng.standard_normal((d, bits))])
        directions = np.linalg.qr(columns[:, :bits])[0].astype(np.float32)
        encoder.projection_ = directions @ learn_rotation(directions[:0], bits, rng, iterations=0)
        encoder.mean_ = mean.astype(np.float32)
        return encoder

    def encode(self, vectors: ArrayLike) -> U8:
        """Return the (N, bits / 8) codes, laid out as Faiss does."""
        rows = self._checked(vectors)
        codes = np.empty((rows.shape[0], self.projection_.shape[1] // 8), np.uint8)
        for span, chunk in finite_chunks(rows):
            codes[span] = pack_signs((chunk - self.mean_) @ self.projection_)
        return codes

    def project(self, vectors: ArrayLike) -> F32:
        """Return the (N, bits) values whose signs are the codes, for `HammingIndex.search_reranked`."""
        rows = self._checked(vectors)
        projected = np.empty((rows.shape[0], self.projection_.shape[1]), np.float32)
        for span, chunk in finite_chunks(rows):
            projected[span] = (chunk - self.mean_) @ self.projection_
        return projected

    transform = encode

    def fit_transform(self, vectors: ArrayLike, labels: ArrayLike | None = None) -> U8:
        return self.fit(vectors, labels).encode(vectors)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return asdict(self)

    def set_params(self, **params: Any) -> Self:
        if unknown := params.keys() - self.get_params().keys():
            raise InputError(f"ITQ has no parameter `{min(unknown)}`.")
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        """Let scikit-learn, which alone calls this, use the encoder in a pipeline."""
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), TransformerTags(preserves_dtype=[]))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted encoder to `path` in numpy's .npz format."""
        self._require_fit()
        params = self.get_params() | {"bits": self.projection_.shape[1]}
        with replacing(path) as file:
            np.savez(file, itq_version=_VERSION, mean=self.mean_, projection=self.projection_, **params)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        saved = read_arrays(Path(path), "a file that ITQ.save wrote")
        try:
            version, mean, projection = int(saved["itq_version"]), saved["mean"], saved["projection"]
            encoder = cls(**{name: int(saved[name]) for name in cls().get_params()})
        except (KeyError, ValueError, TypeError, OverflowError) as error:
            raise InputError(f"{path} is damaged, or is not a file that ITQ.save wrote.") from error
        if version > _VERSION:
            raise InputError(f"{path} was saved by a newer seenit: upgrade to read it.")
        if mean.ndim != 1 or projection.shape != (*mean.shape, encoder.bits):
            raise InputError(f"{path} is damaged: its mean and its projection do not fit together.")
        if not all(each.dtype.kind == "f" and np.isfinite(each).all() for each in (mean, projection)):
            raise InputError(f"{path} is damaged: it holds something other than finite numbers.")
        encoder.mean_, encoder.projection_ = mean, projection
        return encoder

    def _require_fit(self) -> None:
        if not hasattr(self, "mean_"):
            raise InputError("This ITQ has learned nothing yet: call `fit` first.")

    def _checked(self, vectors: ArrayLike) -> Any:
        self._require_fit()
        return checked_vectors(vectors, len(self.mean_))


def _check_dimensions(d: int) -> None:
    if d > MAX_DIMENSIONS:
        raise LimitError(f"Vectors can have at most {MAX_DIMENSIONS:,} dimensions, not {d:,}.")


def _check_shape(shape: tuple[int, int], bits: int) -> None:
    n, d = shape
    _check_dimensions(d)
    if bits > d:
        raise InputError(f"{bits} bits are too many for vectors of {d} dimensions: each bit needs one.")
    if n <= bits:
        raise InputError(f"Learning {bits} bits takes at least {bits + 1} rows of vectors, not {n}.")


def _mean_and_sample(rows: Any, chosen: I64) -> tuple[F32, F32]:
    """Read the rows once. Return their mean, and the `chosen` ones centred and scaled to at most 1."""
    total, sample = np.zeros(rows.shape[1]), np.empty((len(chosen), rows.shape[1]), np.float32)
    for span, chunk in finite_chunks(rows):
        total += chunk.sum(axis=0, dtype=np.float64)
        first, end = np.searchsorted(chosen, [span.start, span.stop])
        sample[first:end] = chunk[chosen[first:end] - span.start]
    if (sample == sample[0]).all():
        raise InputError("The vectors are all the same, so there is nothing to learn from them.")
    mean = (total / rows.shape[0]).astype(np.float32)
    sample -= mean
    sample /= max(sample.max(), -sample.min())  # or squares of very large or small units leave float32
    return mean, sample


def _tags(labels: ArrayLike, n_rows: int, chosen: I64) -> Any:
    """Return the (n, t) tags of the chosen rows. Labels become a sparse matrix with a column for each."""
    from scipy.sparse import csr_array

    values = np.asarray(labels)
    if values.ndim not in (1, 2) or len(values) != n_rows:
        raise InputError(f"{n_rows:,} vectors need as many labels, not an array of shape {values.shape}.")
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        raise InputError("The labels hold NaN or infinity: leave out the vectors that have no label.")
    values = values[chosen].reshape(len(chosen), -1)
    if (values == values[0]).all():
        raise InputError("The labels are all the same: give at least two kinds, or none.")
    if values.shape[1] > 1:
        if values.dtype.kind not in "buif":
            raise InputError(f"A table of tags must hold numbers, such as 0 and 1, not {values.dtype}.")
        tags = values.astype(np.float32)
    else:
        _, classes = np.unique(values[:, 0].astype(str), return_inverse=True)
        tags = csr_array((np.ones(len(classes), np.float32), (np.arange(len(classes)), classes)))
    if tags.shape[1] > MAX_DIMENSIONS:
        raise LimitError(f"There can be at most {MAX_DIMENSIONS:,} kinds of label, not {tags.shape[1]:,}.")
    return tags
