"""Which extractor and detectors a model's codes come from, and how a search scores them.

They are kept in the model parts "extractor" and "recipe". A model without the second uses the defaults.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from seenit.errors import InputError

RECIPE, EXTRACTOR = "recipe", "extractor"
BLOBS, SHAPE_ADAPTED, MAXIMALLY_STABLE = "blobs", "shape-adapted", "maximally-stable"


@dataclass(frozen=True)
class Extractor:
    """Names the code that turns pixels into features. Any change in its output needs a new version."""

    name: str
    version: int

    @classmethod
    def from_part(cls, part: Mapping[str, np.ndarray]) -> "Extractor":
        name, version = (part[key].tolist() if key in part else None for key in ("name", "version"))
        if not isinstance(name, str) or not isinstance(version, int):
            raise InputError("The model is damaged: it does not name its feature extractor.")
        return cls(name, version)

    def to_part(self) -> dict[str, np.ndarray]:
        return {"name": np.array(self.name), "version": np.array(self.version, "<i8")}


FIRST_EXTRACTOR = Extractor("seenit-rootsift", 1)  # also that of every model and packet that names none
NEWEST_EXTRACTOR = FIRST_EXTRACTOR  # for models that are trained now


@dataclass(frozen=True)
class Recipe:
    detectors: tuple[str, ...] = (BLOBS,)  # one or two, each with its own half of the vocabulary
    tracking: bool = False  # a keyframe keeps only the regions that last, and averages their descriptors
    scoring: str = "hamming"  # votes from residuals, or the cosine of "tf-idf" or plain "tf" vectors
    stop_list: bool = False
    spatial_votes: bool = False
    extractor: Extractor = NEWEST_EXTRACTOR

    def __post_init__(self) -> None:
        known = set(self.detectors) <= {BLOBS, SHAPE_ADAPTED, MAXIMALLY_STABLE}
        if not known or len(self.detectors) not in (1, 2) or self.scoring not in ("hamming", "tf-idf", "tf"):
            raise InputError(f"The model asks for what this version of seenit does not have: {self}.")

    @classmethod
    def from_part(cls, part: Mapping[str, np.ndarray], extractor: Extractor) -> "Recipe":
        if EXTRACTOR in part or part.keys() - {field.name for field in fields(cls)}:
            raise InputError("The model's recipe is damaged, or is from a newer version of seenit.")
        values = {name: array.tolist() for name, array in part.items()}
        values["detectors"] = tuple(np.ravel(values.get("detectors", BLOBS)).tolist())
        return cls(**values, extractor=extractor)

    def to_part(self) -> dict[str, np.ndarray]:
        """The extractor has a part of its own, since seenit 0.1 refuses a recipe with further fields."""
        return {name: np.array(value) for name, value in asdict(self).items() if name != EXTRACTOR}

    @property
    def round_patches(self) -> bool:
        """Whether a stored keypoint is enough to cut its patch again, as guided matching does."""
        return self.detectors == (BLOBS,)


PRESETS = {"video-google": Recipe((SHAPE_ADAPTED, MAXIMALLY_STABLE), True, "tf-idf", True, True)}
