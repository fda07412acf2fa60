"""A model: what was learned from training pictures, as named parts that each hold a few arrays."""

import functools
import hashlib
import io
import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from seenit.codes.local import LOCAL
from seenit.codes.recipe import EXTRACTOR, FIRST_EXTRACTOR, RECIPE, Extractor, Recipe
from seenit.codes.vocabulary import Vocabulary
from seenit.errors import InputError
from seenit.media.saving import read_arrays, replacing

ModelPart = Mapping[str, np.ndarray]

VERDICT = "verdict"  # the part that weighs the evidence
MAX_MODEL_BYTES = 256 * 2**20
SHIPPED = Path(__file__).with_name("shipped")


class Model:
    """Stored as an .npz file with arrays named `part/array`, or as a folder with an .npz file a part."""

    def __init__(self, parts: Mapping[str, ModelPart]) -> None:
        self.parts = {EXTRACTOR: FIRST_EXTRACTOR.to_part(), **parts}
        self._digests: dict[str, str] = {}

    @staticmethod
    @functools.cache
    def shipped() -> "Model":
        """Return the model that comes with seenit, less its verdict: collections always use the newest."""
        return Model({name: part for name, part in Model.load(SHIPPED).parts.items() if name != VERDICT})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        if Path(path).is_dir():
            model = cls({file.stem: _read_arrays(file) for file in sorted(Path(path).glob("*.npz"))})
        else:
            model = cls._from_arrays(_read_arrays(Path(path)))
        if LOCAL not in model:
            raise InputError(f"{path} is not a seenit model; `seenit train` makes one.")
        if Path(path) != SHIPPED and not all(_is_sound(*each) for each in model.parts.items()):
            raise InputError(f"The model {path} is damaged; make it again with `seenit train`.")
        return model

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return cls._from_arrays(_read_arrays(io.BytesIO(data)))

    @classmethod
    def _from_arrays(cls, arrays: ModelPart) -> "Model":
        parts: dict[str, dict[str, np.ndarray]] = {}
        for key, array in arrays.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = array
        return cls(parts)

    def to_bytes(self) -> bytes:
        return _npz(
            {f"{part}/{name}": array for part in self.parts for name, array in self.parts[part].items()}
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file or, if `path` is an existing folder, a file for each part."""
        if Path(path).is_dir():
            files = {Path(path, f"{name}.npz"): _npz(part) for name, part in self.parts.items()}
        else:
            files = {Path(path): self.to_bytes()}
        for target, content in files.items():
            with replacing(target) as file:
                file.write(content)

    def __contains__(self, name: str) -> bool:
        return name in self.parts

    def part(self, name: str) -> ModelPart:
        if name not in self.parts:
            raise InputError(f'The model has no "{name}" part; make one that has with `seenit train`.')
        return self.parts[name]

    def digest(self, name: str) -> str:
        """Return a hash of one part. Codes are comparable only if they were made by the same part."""
        if name not in self._digests:
            digest = hashlib.sha256()
            for key, array in sorted(self.part(name).items()):
                digest.update(f"{key} {array.dtype.str} {array.shape}".encode() + array.tobytes())
            self._digests[name] = digest.hexdigest()[:16]
        return self._digests[name]

    @property
    def digests(self) -> dict[str, str]:
        return {name: self.digest(name) for name in self.parts}

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.part(LOCAL))

    @functools.cached_property
    def recipe(self) -> Recipe:
        return Recipe.from_part(self.parts.get(RECIPE, {}), Extractor.from_part(self.part(EXTRACTOR)))

    @property
    def n_words(self) -> int:
        return len(self.part(LOCAL)["spreads"])


def read_part(folder: Path, name: str) -> ModelPart:
    return _read_arrays(folder / f"{name}.npz")


def _is_sound(name: str, part: ModelPart) -> bool:
    """The vocabulary, REVV and the verdict choose their own shapes, and test them when first used."""
    if name in (EXTRACTOR, RECIPE):
        return True
    if name in ("look", "concepts", "neural"):
        own, shipped = (
            {key: each.shape for key, each in one.items()} for one in (part, Model.shipped().part(name))
        )
        if own != shipped:
            return False
    return all(array.dtype.kind in "iuf" and np.isfinite(array).all() for array in part.values())


def _npz(arrays: ModelPart) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **dict(sorted(arrays.items())))
    return buffer.getvalue()


def _read_arrays(file: Path | io.BytesIO) -> ModelPart:
    return read_arrays(file, "a seenit model", MAX_MODEL_BYTES)
