"""`seenit train`: a model from a folder of pictures."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from seenit.codes.concepts import train_concepts
from seenit.codes.local import LOCAL
from seenit.codes.look import LOOK, train_look
from seenit.codes.model import Model, ModelPart
from seenit.codes.neural import train_neural
from seenit.codes.recipe import EXTRACTOR, NEWEST_EXTRACTOR
from seenit.codes.revv import REVV
from seenit.codes.vocabulary_training import learn_vocabulary
from seenit.errors import InputError
from seenit.features.extract import extract
from seenit.features.patches import MIRROR
from seenit.features.warps import random_view, same_keypoints
from seenit.jit.arrays import F32
from seenit.media.photos import PhotoSource, read_photo
from seenit.places.background import BACKGROUND, NEURAL_BACKGROUND, train_background, train_neural_background
from seenit.system.threads import usable_cores
from seenit.training.revv import train_revv

Trainer = Callable[[Sequence[PhotoSource], Model, np.random.Generator], ModelPart]
"""Learns one part from the training pictures, given the parts learned so far."""

MAX_PICTURES = 600  # of a larger set, a random sample this large is used
_MIN_DESCRIPTORS = 50_000
_VIEWS = 3  # imitation photos of each picture


def train(
    pictures: Sequence[PhotoSource],
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
    neural: bool = False,
) -> Model:
    """Learn every part of a model. The same pictures, in the same order, and seed give the same model.

    `progress` is told how many steps are done, and how many there are. The part that needs DINOv2 is the
    shipped one unless `neural` is set.
    """
    rows = np.sort(np.random.default_rng(seed).permutation(len(pictures))[:MAX_PICTURES])
    pictures = [pictures[row] for row in rows]
    model = Model({EXTRACTOR: NEWEST_EXTRACTOR.to_part()})
    for done, name in enumerate(TRAINERS):
        if progress:
            progress(done, len(TRAINERS))
        if name == "neural" and not neural:
            model = Model({**model.parts, name: Model.shipped().part(name)})
        elif name != NEURAL_BACKGROUND or neural:
            model = train_part(name, pictures, model, seed)
    if progress:
        progress(len(TRAINERS), len(TRAINERS))
    return model


def train_part(name: str, pictures: Sequence[PhotoSource], model: Model, seed: int = 0) -> Model:
    """Return `model` with one part learned afresh. Each part has a random stream of its own."""
    rng = np.random.default_rng([seed, *name.encode()])
    return Model({**model.parts, name: TRAINERS[name](pictures, model, rng)})


def _train_local(pictures: Sequence[PhotoSource], model: Model, rng: np.random.Generator) -> ModelPart:
    with ThreadPoolExecutor(usable_cores()) as pool:
        studies = list(pool.map(_study, pictures, rng.spawn(len(pictures))))
    n_descriptors = sum(len(descriptors) for descriptors, _ in studies)
    if n_descriptors < _MIN_DESCRIPTORS:
        raise InputError(
            f"These pictures give {n_descriptors:,} features and training needs {_MIN_DESCRIPTORS:,}: "
            "use at least 20 detailed pictures, and hundreds for a good model."
        )
    descriptors, noise = map(np.concatenate, zip(*studies, strict=True))
    del studies
    return learn_vocabulary(descriptors, noise, rng)


def _study(picture: PhotoSource, rng: np.random.Generator) -> tuple[F32, F32]:
    """Return the descriptors of a picture and of views of it, and how those of one feature differ."""
    grey = read_photo(picture).grey
    original = extract(grey)
    descriptors, noise = [original.descriptors], []
    for number in range(_VIEWS):
        view, view_from_picture = random_view(grey, rng)
        seen = extract(view)
        rows, seen_rows = same_keypoints(original.keypoints, seen.keypoints, view_from_picture)
        noise.append(original.descriptors[rows] - seen.descriptors[seen_rows])
        descriptors.append(seen.descriptors[:, MIRROR] if number % 2 == 0 else seen.descriptors)
    return np.concatenate(descriptors), np.concatenate(noise)


TRAINERS: dict[str, Trainer] = {  # in the order in which they run
    LOCAL: _train_local,
    LOOK: train_look,
    REVV: train_revv,
    "concepts": train_concepts,
    BACKGROUND: train_background,
    "neural": train_neural,
    NEURAL_BACKGROUND: train_neural_background,
}
