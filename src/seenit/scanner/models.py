"""The part of a model that a device needs: the vocabulary and the verdict."""

from dataclasses import dataclass
from typing import Annotated, get_args

import numpy as np

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.codes.recipe import Recipe
from seenit.codes.vocabulary import ARRAYS, HASH_BITS, VECTOR_SIZE, Vocabulary
from seenit.errors import InputError
from seenit.features.patches import DIMENSIONS
from seenit.jit.arrays import F32, U8
from seenit.jit.lanes import WIDTH
from seenit.scanner.sections import Sections, joined, require
from seenit.verify.judge import KINSHIP, Setting, judge_of, score
from seenit.verify.match import Sight


def model_file(model: Model) -> bytes:
    if model.recipe != Recipe():
        raise InputError("A browser can scan only with the default features and scoring, not with a preset.")
    part, judge = model.part(LOCAL), judge_of(model)
    vocabulary = (part[name].astype("i1" if name == "words" else "<f4") for name in ARRAYS)
    scorers = [
        (KINSHIP, "alone"),
        *((sight, each) for sight in get_args(Sight) for each in get_args(Setting)),
    ]
    weights = (array for scorer, setting in scorers for array in judge.weights(scorer, setting))  # type: ignore[arg-type]
    return joined(*vocabulary, judge.detector, *weights)


@dataclass(frozen=True, eq=False)
class DeviceScorer:
    name: str
    setting: str
    scaling: Annotated[F32, 2]
    hidden: Annotated[F32, 2]
    output: F32

    @classmethod
    def read(cls, name: str, setting: str, sections: Sections) -> "DeviceScorer":
        scaling, hidden, output = _floats(sections).reshape(3, -1), _floats(sections), _floats(sections)
        return cls(name, setting, scaling, hidden.reshape(scaling.shape[1] + 1, len(output) - 1), output)


@dataclass(frozen=True, eq=False)
class DeviceJudge:
    """Stands in for a `Judge`, which finds its scorers in a dictionary."""

    detector: Annotated[F32, 2]
    scorers: list[DeviceScorer]

    def odds(self, scorer: str, measures: F32, setting: Setting = "alone") -> float:
        for each in self.scorers:
            if each.name == scorer and each.setting == setting:
                require(each.scaling.shape[1] == len(measures))
                return score(measures, each.scaling, each.hidden, each.output)
        return -np.inf


@dataclass(frozen=True)
class DeviceRecipe:
    round_patches: bool = True


class DeviceModel:
    """Stands in for a `Model`."""

    vocabulary: Vocabulary
    judge: DeviceJudge
    recipe: DeviceRecipe
    n_words: int

    def __init__(self, data: U8) -> None:
        sections = Sections(data)
        mean, projection = _floats(sections), _floats(sections).reshape(DIMENSIONS, VECTOR_SIZE)
        mirror = _floats(sections).reshape(VECTOR_SIZE, VECTOR_SIZE)
        hashing = _floats(sections).reshape(VECTOR_SIZE, HASH_BITS)
        cells = _floats(sections).reshape(-1, VECTOR_SIZE)
        words, spreads = sections.take().view(np.int8).reshape(len(cells), -1, VECTOR_SIZE), _floats(sections)
        self.vocabulary = Vocabulary(mean, projection, mirror, hashing, cells, words, spreads)
        self.recipe, self.n_words = DeviceRecipe(), self.vocabulary.n_words
        detector, scorers = (
            _floats(sections).reshape(-1, WIDTH),
            [DeviceScorer.read(KINSHIP, "alone", sections)],
        )
        for sight in ("pairs", "probes", "pixels"):
            for setting in ("alone", "in_footage", "among_rivals"):
                scorers.append(DeviceScorer.read(sight, setting, sections))
        self.judge = DeviceJudge(detector, scorers)


def _floats(sections: Sections) -> F32:
    return sections.take().view(np.float32).copy()
