"""Each part of Video Google, switched off in the preset and switched on in the default engine.

The rankings are those before verification. The documents are the keyframes of the four clips and 200 photos.
A query is a photo of an object on the table, whose relevant keyframes show it clearly, or a spoiled still,
whose relevant keyframe is the one that stands for its time. Doubtful keyframes (the object partly in view,
the rest of the still's shot) are left out. Vocabularies are learned from the four clips, as users do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.common import arguments, distractors, print_table, use_one_thread
from benchmarks.footage import CLIPS, CUTS, TABLETOP, stills, things, within
from benchmarks.ranking import normalised_rank
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.recipe import BLOBS, PRESETS, RECIPE, Recipe
from seenit.codes.views import features_of, view_of
from seenit.evaluation.scores import average_precision
from seenit.features.extract import MAX_FEATURES, Features
from seenit.index.scoring import candidates_for
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import Photo, read_photo
from seenit.media.video import Video
from seenit.video.keyframes import feature_count, read_stretches
from seenit.video.stable_regions import MARGIN, StableRegions, track_regions
from seenit.video.training import learn_model

DEFAULT, PRESET = Recipe(), PRESETS["video-google"]
_DISTRACTORS, _STILLS = 200, 40


@dataclass(frozen=True)
class Variant:
    recipe: Recipe
    vocabulary: str = "Mahalanobis"  # learned from the footage; or "Euclidean"; or "shipped"
    kind: int | None = None  # keep only this detector's regions


VARIANTS = {
    "**Preset**": Variant(PRESET),
    "without shape-adapted regions": Variant(PRESET, kind=1),
    "without maximally stable regions": Variant(PRESET, kind=0),
    "without tracking": Variant(replace(PRESET, tracking=False)),
    "without Mahalanobis distance": Variant(PRESET, "Euclidean"),
    "without idf": Variant(replace(PRESET, scoring="tf")),
    "without the stop list": Variant(replace(PRESET, stop_list=False)),
    "without spatial votes": Variant(replace(PRESET, spatial_votes=False)),
    "**Default**": Variant(DEFAULT, "shipped"),
    "with the two kinds of region and their vocabulary": Variant(Recipe(PRESET.detectors)),
    "with tracking": Variant(Recipe(tracking=True), "shipped"),
    "with a vocabulary from the footage": Variant(DEFAULT),
    "with tf-idf": Variant(Recipe(scoring="tf-idf"), "shipped"),
    "with the stop list": Variant(Recipe(stop_list=True), "shipped"),
    "with spatial votes": Variant(Recipe(spatial_votes=True), "shipped"),
}


@dataclass(frozen=True, eq=False)
class Question:
    photo: Photo
    relevant: np.ndarray  # (keyframes,) each
    doubtful: np.ndarray


class Study:
    """Extracts each kind of feature once, for all the variants."""

    def __init__(self, data: Path) -> None:
        self.stretches, clips = [], []
        for clip in CLIPS:
            with Video(data / clip) as video:
                self.stretches += read_stretches(video, margin=MARGIN)
            clips += [clip] * (len(self.stretches) - len(clips))
        self.clips = np.array(clips)
        self.keyframes = [stretch.key.frame.photo() for stretch in self.stretches]
        self.others = [read_photo(photo.path) for photo in distractors(data)[::5][:_DISTRACTORS]]
        self.questions = [list(self._objects(data)), list(self._stills(data))]
        self.features, self.tracks, self.local = (
            cache(_light_features),
            cache(self._tracks),
            cache(self._local),
        )

    def measure(self, variant: Variant) -> list[str]:
        recipe = variant.recipe
        local = self.local(recipe.detectors, variant.vocabulary)
        model = Model({"local": local, RECIPE: recipe.to_part()})
        described = zip(self.keyframes + self.others, self._documents(recipe), strict=True)
        views = [
            view_of(photo, _of_kind(features, variant.kind), b"", model) for photo, features in described
        ]
        snapshot = MemorySnapshot(model, views)
        means = (
            np.mean([self._score(each, snapshot, variant) for each in some], 0) for some in self.questions
        )
        return [f"{value:.3f}" for pair in means for value in pair]

    def _documents(self, recipe: Recipe) -> list[Features]:
        photos = [self.features(photo, recipe.detectors, MAX_FEATURES) for photo in self.others]
        if recipe.tracking:
            return [each.features for each in self.tracks(recipe.detectors)] + photos
        counts = [feature_count(each) if recipe.round_patches else MAX_FEATURES for each in self.stretches]
        return [*map(self.features, self.keyframes, [recipe.detectors] * len(counts), counts), *photos]

    def _score(self, question: Question, snapshot: MemorySnapshot, variant: Variant) -> tuple[float, float]:
        photo, n_views = question.photo, len(self.keyframes) + len(self.others)
        features = _of_kind(self.features(photo, variant.recipe.detectors, MAX_FEATURES), variant.kind)
        vectors = snapshot.model.vocabulary.project(features.descriptors, features.kinds)
        scores = np.zeros(n_views)
        for candidate in candidates_for(
            Query(photo.size, photo.region, features.keypoints, vectors), snapshot, n_views
        ):
            scores[candidate.view_id] = candidate.score
        order = np.lexsort((np.random.default_rng(0).random(n_views), -scores))  # ties fall at random
        relevant, doubtful = (
            np.pad(each, (0, len(self.others)))[order] for each in (question.relevant, question.doubtful)
        )
        ranking = relevant[relevant | ~doubtful]
        return average_precision(ranking, ranking.sum()), normalised_rank(ranking)

    def _tracks(self, detectors: tuple[str, ...]) -> list[StableRegions]:
        return [track_regions(stretch, Recipe(detectors), MAX_FEATURES) for stretch in self.stretches]

    def _local(self, detectors: tuple[str, ...], vocabulary: str) -> dict[str, np.ndarray]:
        if vocabulary == "shipped":
            return dict(Model.shipped().part("local"))
        isotropic = np.eye(128, dtype=np.float32) if vocabulary == "Euclidean" else None
        tracks = (
            (
                each.features.descriptors,
                each.features.kinds,
                each.deviations if isotropic is None else isotropic,
            )
            for each in self.tracks(detectors)
        )
        return dict(learn_model(tracks, Recipe(detectors)).part("local"))

    def _objects(self, data: Path) -> Iterator[Question]:
        times, on_table = np.array([each.key.frame.time_s for each in self.stretches]), self.clips == TABLETOP
        for thing in things(data):
            for path in thing.photos if len(thing.clear) else ():
                yield Question(
                    read_photo(path),
                    *(on_table & within(times, each) for each in (thing.clear, thing.visible)),
                )

    def _stills(self, data: Path) -> Iterator[Question]:
        starts, ends = np.array([(each.start_s, each.end_s) for each in self.stretches]).T
        shots = np.cumsum([each.opens_shot for each in self.stretches])
        for clip in CUTS:
            for still in stills(data / clip, _STILLS, np.random.default_rng(0)):
                relevant = (self.clips == clip) & (starts <= still.time_s) & (still.time_s < ends)
                if relevant.any():
                    yield Question(read_photo(still.jpeg), relevant, shots == shots[relevant])


def _light_features(photo: Photo, detectors: tuple[str, ...], count: int) -> Features:
    """Swap the pyramid, which is large and plays no part in a ranking, for a tiny one."""
    return replace(features_of(photo, Recipe(detectors), count), pyramid=_TINY)


def _of_kind(features: Features, kind: int | None) -> Features:
    return features if kind is None else features[np.flatnonzero(features.kinds == kind)]


_TINY = features_of(read_photo(np.zeros((16, 16), np.uint8)), Recipe((BLOBS,))).pyramid


def main() -> None:
    use_one_thread()
    study = Study(arguments(__doc__).parse_args().data)
    objects, spoiled = map(len, study.questions)
    print(f"{len(study.keyframes)} keyframes, {objects} photos of objects and {spoiled} stills\n")
    header = ["", "Objects: mAP", "normalised rank", "Stills: mAP", "normalised rank"]
    print_table(header, ([name, *study.measure(variant)] for name, variant in VARIANTS.items()))


if __name__ == "__main__":
    main()
