"""All that is stored of one picture."""

from dataclasses import dataclass

from seenit.codes.local import LOCAL, LocalCodes
from seenit.codes.look import LOOK, encode_look
from seenit.codes.model import Model
from seenit.codes.perceptual_hash import fingerprint
from seenit.codes.rating import Rating, rate
from seenit.codes.recipe import FIRST_EXTRACTOR, Recipe
from seenit.codes.revv import REVV, Revv
from seenit.errors import InputError
from seenit.features.extract import MAX_FEATURES, Features, extract
from seenit.media.photos import Photo, thumbnail

PHOTO_FEATURES = 700  # that are stored


@dataclass(frozen=True, eq=False)
class View:
    """A photo, a page, a part of either, or one keyframe of a video."""

    size: tuple[int, int]
    channels: dict[str, bytes]  # codes, under the name of the model part that made them
    thumbnail: bytes | None
    rating: Rating
    fingerprint: int  # signed 64 bits, of which a duplicate shares nearly all
    time_s: float | None = None  # of a keyframe, and of the stretch that it stands for
    start_s: float | None = None
    end_s: float | None = None
    page: int | None = None  # from 1, in a document
    region: tuple[int, int, int, int] | None = None  # what it shows of the picture or page, if not all
    picture_size: tuple[int, int] | None = None  # of the whole picture or page, if it shows a part


def features_of(photo: Photo, recipe: Recipe, count: int = MAX_FEATURES, to_store: bool = False) -> Features:
    """Extract with the extractor and detectors that a model names."""
    if (extractor := recipe.extractor) not in EXTRACTORS:
        raise InputError(
            f"The model needs extractor {extractor.name!r}, version {extractor.version}: upgrade seenit."
        )
    return EXTRACTORS[extractor](photo, recipe, count, to_store)


def _first_extractor(photo: Photo, recipe: Recipe, count: int, to_store: bool) -> Features:
    if recipe.round_patches:
        return extract(photo.grey, photo.region, count, photo.alpha, to_store)
    from seenit.features.affine import extract_regions

    return extract_regions(photo.grey, photo.region, count, photo.alpha, recipe.detectors)


EXTRACTORS = {FIRST_EXTRACTOR: _first_extractor}  # a released entry stays: collections depend on its output


def describe(photo: Photo, model: Model, is_page: bool = False) -> View:
    """A page keeps more features than a photo, as any paragraph of it may be asked for."""
    jpeg = thumbnail(photo)  # first, so that grey and colour come from one decode
    if is_page or model.recipe != Recipe(extractor=model.recipe.extractor):
        return view_of(photo, features_of(photo, model.recipe), jpeg, model)
    return view_of(photo, features_of(photo, model.recipe, PHOTO_FEATURES, to_store=True), jpeg, model)


def view_of(photo: Photo, features: Features, jpeg: bytes, model: Model) -> View:
    vectors = model.vocabulary.project(features.descriptors, features.kinds)
    codes = LocalCodes.of(photo.size, features.keypoints, vectors, model.vocabulary)
    channels = {LOCAL: codes.to_bytes()}
    if LOOK in model:
        channels[LOOK] = encode_look(photo, model)
    if REVV in model:
        channels[REVV] = Revv.of(model).sign(vectors).astype("<u4").tobytes()
    rating = rate(features, model.vocabulary.commonness[codes.words], photo.size)
    return View(photo.size, channels, jpeg, rating, fingerprint(features.pyramid))
