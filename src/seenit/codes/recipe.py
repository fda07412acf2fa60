"""The model part "recipe": which detectors a model's codes come from, and how a search scores them.

A model without one uses the defaults.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from seenit.errors import InputError

RECIPE = "recipe"
BLOBS, SHAPE_ADAPTED, MAXIMALLY_STABLE = "blobs", "shape-adapted", "maximally-stable"


@dataclass(frozen=True)
class Recipe:
    detectors: tuple[str, ...] = (BLOBS,)  # one or two, each with its own half of the vocabulary
    tracking: bool = False  # a keyframe keeps only the regions that last, and averages their descriptors
    scoring: str = "hamming"  # votes from residuals, or the cosine of "tf-idf" or plain "tf" vectors
    stop_list: bool = False
    spatial_votes: bool = False

    def __post_init__(self) -> None:
        known = set(self.detectors) <= {BLOBS, SHAPE_ADAPTED, MAXIMALLY_STABLE}
        if not known or len(self.detectors) not in (1, 2) or self.scoring not in ("hamming", "tf-idf", "tf"):
            raise InputError(f"The model asks for what this version of seenit does not have: {self}.")

    @classmethod
    def from_part(cls, part: Mapping[str, np.ndarray]) -> "Recipe":
        if part.keys() - {field.name for field in fields(cls)}:
            raise InputError("The model's recipe is damaged, or is from a newer version of seenit.")
        values = {name: array.tolist() for name, array in part.items()}
        values["detectors"] = tuple(np.ravel(values.get("detectors", BLOBS)).tolist())
        return cls(**values)

    def to_part(self) -> dict[str, np.ndarray]:
        return {name: np.array(value) for name, value in asdict(self).items()}

    @property
    def round_patches(self) -> bool:
        """Whether a stored keypoint is enough to cut its patch again, which probing needs."""
        return self.detectors == (BLOBS,)


PRESETS = {"video-google": Recipe((SHAPE_ADAPTED, MAXIMALLY_STABLE), True, "tf-idf", True, True)}
