"""A model: what was learned from training pictures, as named parts that each hold a few arrays."""

import functools
import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from seenit.codes.recipe import RECIPE, Recipe
from seenit.codes.vocabulary import Vocabulary
from seenit.errors import InputError, LimitError

Part = Mapping[str, np.ndarray]

MAX_MODEL_BYTES = 256 * 2**20
SHIPPED = Path(__file__).with_name("shipped")


class Model:
    """Stored as an .npz file with arrays named `part/array`, or as a folder with an .npz file a part."""

    def __init__(self, parts: Mapping[str, Part]) -> None:
        self.parts = dict(parts)
        self._digests: dict[str, str] = {}

    @staticmethod
    @functools.cache
    def shipped() -> "Model":
        """Return the model that comes with seenit."""
        return Model.load(SHIPPED)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        if Path(path).is_dir():
            model = cls({file.stem: _read_arrays(file) for file in sorted(Path(path).glob("*.npz"))})
        else:
            model = cls._from_arrays(_read_arrays(Path(path)))
        if "local" not in model:
            raise InputError(f"{path} is not a seenit model; `seenit train` makes one.")
        return model

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return cls._from_arrays(_read_arrays(io.BytesIO(data)))

    @classmethod
    def _from_arrays(cls, arrays: Part) -> "Model":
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
            for name, part in self.parts.items():
                (Path(path) / f"{name}.npz").write_bytes(_npz(part))
        else:
            Path(path).write_bytes(self.to_bytes())

    def __contains__(self, name: str) -> bool:
        return name in self.parts

    def part(self, name: str) -> Part:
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

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.part("local"))

    @functools.cached_property
    def recipe(self) -> Recipe:
        return Recipe.from_part(self.parts.get(RECIPE, {}))

    @property
    def n_words(self) -> int:
        return len(self.part("local")["spreads"])


def _npz(arrays: Part) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **dict(sorted(arrays.items())))
    return buffer.getvalue()


def _read_arrays(file: Path | io.BytesIO) -> Part:
    name = file if isinstance(file, Path) else "The model"
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) <= MAX_MODEL_BYTES:
                return {
                    member.removesuffix(".npy"): np.lib.format.read_array(
                        archive.open(member), allow_pickle=False
                    )
                    for member in archive.namelist()
                }
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror or error}.") from error
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, MemoryError) as error:
        raise InputError(f"{name} is not a seenit model, or is damaged.") from error
    raise LimitError(f"{name} is larger than a model may be, {MAX_MODEL_BYTES // 2**20} MB.")
