"""`seenit train --verdict`: the detector from made-up catalogues, then the scorers from real ones too."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.random import default_rng

from seenit.codes.model import VERDICT, Model, ModelPart
from seenit.codes.views import describe
from seenit.errors import InputError
from seenit.jit.arrays import F32, U8
from seenit.media.listing import Entry, expand
from seenit.media.photos import PhotoSource, read_photo
from seenit.system.threads import usable_cores
from seenit.training.exams import FEWEST_PHOTOS, FOOTAGE, MADE_UP, is_photo_set, listed_exam, made_up_exam
from seenit.training.scorers import fit_scorers
from seenit.training.sitting import Sheet, Sitting
from seenit.verify.judge import DETECTOR, EDITION

if TYPE_CHECKING:
    from seenit.training.detector import Lesson

Done = TypeVar("Done")

# Made-up catalogues. The scorers get fresh ones, as the detector is too sure of those that it learned from.
LESSON_EXAMS, SHEET_EXAMS, FOOTAGE_EXAMS = 56, 22, 8
EPOCHS = 12


def train_verdict(
    pictures: Sequence[PhotoSource],
    photo_sets: Sequence[Path] = (),
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Model:
    """Return the shipped model with a verdict of its own.

    The made-up designs use `pictures`. A photo set is a folder with `refs.csv` and `queries.csv`;
    the photos in a folder without those are strangers, which are mixed into the references of every set.
    """
    try:
        from seenit.training.detector import train_detector
    except ImportError as error:
        raise InputError('Training a verdict needs torch: pip install "seenit[train]".') from error
    if len(pictures) < FEWEST_PHOTOS:
        raise InputError(
            f"Training a verdict needs at least {FEWEST_PHOTOS} pictures, and hundreds for a good one."
        )
    for folder in photo_sets:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder with a photo set.")
        if is_photo_set(folder):
            listed_exam(folder)  # a bad list is refused now, and not after the long first step
    model, photos = Model.shipped(), [read_photo(picture).rgb for picture in pictures]
    progress(0, 4)
    lessons = _joined(lambda number: lessons_of(photos, model, seed, number), range(LESSON_EXAMS))
    progress(1, 4)
    detector = train_detector(lessons, EPOCHS, default_rng([seed, 2]))
    del lessons
    progress(2, 4)
    sheets = made_up_sheets(photos, model, detector, seed) + real_sheets(photo_sets, model, detector, seed)
    progress(3, 4)
    return Model({**model.parts, VERDICT: verdict_part(detector, sheets, seed)})


def lessons_of(photos: Sequence[U8], model: Model, seed: int, number: int) -> "list[Lesson]":
    rng = default_rng([seed, 1, number])
    lessons = Sitting(made_up_exam(photos, rng), model).lessons(rng)
    return [(cues.astype(np.float16), classes, right) for cues, classes, right in lessons]


def made_up_sheets(photos: Sequence[U8], model: Model, detector: F32, seed: int) -> list[Sheet]:
    def sit(number: int) -> Iterable[Sheet]:
        rng = default_rng([seed, 3, number])
        exam = made_up_exam(photos, rng, MADE_UP if number < SHEET_EXAMS else FOOTAGE)
        return Sitting(exam, model).sheets(detector, rng)

    return _joined(sit, range(SHEET_EXAMS + FOOTAGE_EXAMS))


def real_sheets(folders: Sequence[Path], model: Model, detector: F32, seed: int) -> list[Sheet]:
    exams = [listed_exam(folder) for folder in sorted(folders) if is_photo_set(folder)]
    others = expand([folder for folder in sorted(folders) if not is_photo_set(folder)])
    strangers = [describe(read_photo(each.path), model) for each in others if isinstance(each, Entry)]

    def sit(number: int) -> Iterable[Sheet]:
        rng = default_rng([seed, 4, zlib.crc32(exams[number].kind.encode())])
        return Sitting(exams[number], model, strangers).sheets(detector, rng)

    return _joined(sit, range(len(exams)))


def verdict_part(detector: F32, sheets: Sequence[Sheet], seed: int) -> ModelPart:
    return {"edition": np.array(EDITION), DETECTOR: detector, **fit_scorers(sheets, default_rng([seed, 5]))}


def _joined(work: Callable[[int], Iterable[Done]], numbers: range) -> list[Done]:
    with ThreadPoolExecutor(usable_cores()) as pool:
        return [each for done in pool.map(lambda number: list(work(number)), numbers) for each in done]
