"""`seenit train --preset`: a model whose vocabulary is learned from the user's own footage."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from math import ceil

import numpy as np

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.codes.recipe import EXTRACTOR, PRESETS, RECIPE, Recipe
from seenit.codes.vocabulary_training import learn_vocabulary
from seenit.errors import InputError
from seenit.features.extract import MAX_FEATURES
from seenit.media.video import Video
from seenit.video.keyframes import read_stretches
from seenit.video.stable_regions import MARGIN, track_regions
from seenit.video.stretches import Stretch

MAX_KEYFRAMES = 500  # of longer footage, about this many are taken, evenly spread
_THINNING = 4  # one deviation in this many is kept, which is plenty for a covariance
_MIN_TRACKS = 2_000
_MANY_TRACKS = 40_000  # with fewer, the vocabulary is halved


def train_preset(
    videos: Sequence[str | os.PathLike[str]],
    preset: str = "video-google",
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Model:
    """Learn a model from videos. `progress` is told the keyframes done, and about how many there are."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}: choose {' or '.join(PRESETS)}.")
    recipe, tracks, tell = PRESETS[preset], [], progress or (lambda done, total: None)
    for stretch, share in _sampled(videos, np.random.default_rng(seed)):
        tracked = track_regions(stretch, recipe, MAX_FEATURES)
        tracks.append(
            (tracked.features.descriptors, tracked.features.kinds, tracked.deviations[::_THINNING].copy())
        )
        tell(len(tracks), ceil(len(tracks) / max(share, 0.01)))
    return learn_model(tracks, recipe, seed)


def learn_model(tracks: Iterable[tuple], recipe: Recipe, seed: int = 0) -> Model:
    """Learn from each keyframe's (N, 128) mean descriptors, (N,) kinds and (M, 128) deviations."""
    descriptors, kinds, deviations = [*zip(*tracks, strict=True)] or [(), (), ()]
    n_tracks = sum(map(len, descriptors))
    if n_tracks < _MIN_TRACKS:
        raise InputError(
            f"This footage gives {n_tracks:,} stable regions and training needs {_MIN_TRACKS:,}: "
            "use at least a minute of varied video."
        )
    local = learn_vocabulary(
        np.concatenate(descriptors),
        np.concatenate(deviations),
        np.random.default_rng(seed),
        np.concatenate(kinds) if len(recipe.detectors) == 2 else None,
        words_per_cell=128 if n_tracks >= _MANY_TRACKS else 64,
    )
    learned = {LOCAL: local, RECIPE: recipe.to_part(), EXTRACTOR: recipe.extractor.to_part()}
    return Model({**Model.shipped().parts, **learned})


def _sampled(
    videos: Sequence[str | os.PathLike[str]], rng: np.random.Generator
) -> Iterator[tuple[Stretch, float]]:
    """Yield stretches, each with the share of the work that is then done."""
    chosen = [videos[row] for row in np.sort(rng.permutation(len(videos))[:MAX_KEYFRAMES])]
    for number, path in enumerate(chosen):
        with Video(path) as video:
            for stretch in _spread(video, MAX_KEYFRAMES // len(chosen)):
                yield stretch, (number + video.share_read) / len(chosen)


def _spread(video: Video, count: int) -> Iterator[Stretch]:
    """Read a short video through, and seek in a long one."""
    if (video.duration_s or 0) <= count:
        yield from islice(read_stretches(video, margin=MARGIN), 2 * count)
        return
    reached_s = 0.0
    for start_s in (np.arange(count) + 0.5) * (video.duration_s or 0) / count:
        for stretch in islice(read_stretches(video, start_s, MARGIN), int(start_s >= reached_s)):
            reached_s = stretch.end_s
            yield stretch
