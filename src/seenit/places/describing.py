"""All that places use of one picture."""

from dataclasses import dataclass

import numpy as np

from seenit.codes.concepts import CONCEPTS, Concepts, Grids
from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.neural import NeuralConcepts
from seenit.codes.query import Query
from seenit.jit.arrays import U8, U16, U64
from seenit.media.photos import Photo, thumbnail
from seenit.places.graph import Graph
from seenit.places.storage import Codes


@dataclass(frozen=True, eq=False)
class Description:
    """A picture as concepts and codes."""

    grids: Grids
    graph: Graph
    layout: U64  # (h, w)
    negative: U64  # (h, w) the layout, were light and dark swapped
    signature: U8 | None  # (96,) if DINOv2 is in use
    local: Query | None  # the photo engine's features, unless they were left out

    @property
    def blank(self) -> bool:
        """Whether it shows nothing, like a bare wall or a covered lens."""
        return not self.layout.any()


class Describer:
    """Describes photos. `neural` says where DINOv2 comes from, if it is used."""

    def __init__(self, model: Model, neural: str | None = None) -> None:
        self._model = model
        self._concepts = Concepts(model.part("concepts"))
        self.neural = NeuralConcepts(model.part("neural"), neural) if neural else None

    def describe(self, photo: Photo, fast: bool = False) -> Description:
        """Describe a photo, without the photo engine's features if `fast`."""
        rgb = photo.rgb
        grids, layout, negative = self._concepts.read(rgb)
        more, signature = self.neural.read(rgb) if self.neural else ({}, None)
        grids |= more
        local = None if fast else Query.from_photo(photo, self._model)
        if local is not None:
            words = self._model.vocabulary.nearest_words(local.vectors)[:, 0]
            grids |= self._keypoint_grids(local, words, grids["edges"].shape)
        return Description(grids, Graph.of(grids), layout, negative, signature, local)

    def codes_of(self, photo: Photo) -> Codes:
        """Return what is stored of a photo."""
        description = self.describe(photo)
        assert description.local is not None
        local = LocalCodes.of(
            photo.size, description.local.keypoints, description.local.vectors, self._model.vocabulary
        )
        return Codes(
            len(description.layout),
            b"" if description.signature is None else description.signature.tobytes(),
            description.graph.to_bytes(),
            description.layout.tobytes(),
            local.to_bytes(),
            thumbnail(photo),
        )

    def _keypoint_grids(self, local: Query, words: U16, shape: tuple[int, ...]) -> Grids:
        """Put each keypoint's word in the cell under it. The strongest come first, and are written last."""
        cells = local.keypoints.xy[::-1, ::-1] / local.size[::-1] * shape
        rows, columns = np.clip(cells.astype(np.intp), 0, np.subtract(shape, 1)).T
        fine = np.full(shape, -1, np.int32)
        fine[rows, columns] = words[::-1]
        coarse = fine * CONCEPTS["coarse keypoints"] // self._model.n_words  # -1 stays -1
        return {"keypoints": fine, "coarse keypoints": coarse}
