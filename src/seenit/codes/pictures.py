"""From a still file to its views: one for a photo, and many for a large picture or a document."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from seenit.codes.local import LOCAL, LocalCodes
from seenit.codes.model import Model
from seenit.codes.perceptual_hash import fingerprint
from seenit.codes.rating import rate
from seenit.codes.tiling import Region, suggested_detail, tilings_of
from seenit.codes.views import View, describe, features_of
from seenit.errors import InputError
from seenit.features.keypoints import Keypoints
from seenit.media.files import UNNAMED, path_text
from seenit.media.photos import MAX_SIDE, Photo, PhotoSource, open_pages, thumbnail

Watch = Callable[[float], None]  # is told the share of the work that is done

_MUCH_MORE = 7  # times the side that is kept, which an ordinary phone photo does not reach
_FEWEST_FEATURES = 8  # a part with fewer is blank
_NAMED_PAGES = 5


@dataclass
class _Reading:
    """What is learned of a file as it is read. It must not refer to the views, or a cycle would keep the file
    open, and its pixels in memory, after they have been dropped.
    """

    pages: int | None = None
    position: tuple[float, float] | None = None
    note: str | None = None


class DescribedPicture:
    """A file whose `views` are made as they are taken, so that only one page is in memory at a time.

    Each page gives its whole view, and then its parts.
    """

    def __init__(self, views: Iterator[View], reading: _Reading) -> None:
        self.views, self._reading = itertools.chain([next(views)], views), reading
        self.pages = reading.pages  # of a document
        self.kind: Literal["photo", "document"] = "document" if reading.pages else "photo"
        self.position = reading.position  # where the file says that it was taken

    @property
    def note(self) -> str | None:
        """A sentence on what was not kept. It is complete once the last view has been taken."""
        return self._reading.note


def describe_picture(
    source: PhotoSource, model: Model, detail: int | None = None, watch: Watch | None = None
) -> DescribedPicture:
    """Open a file and describe its first view. Parts as small as `detail` pixels will be found."""
    reading = _Reading()
    return DescribedPicture(_views(source, model, detail, watch or (lambda _: None), reading), reading)


def _views(
    source: PhotoSource, model: Model, detail: int | None, watch: Watch, reading: _Reading
) -> Iterator[View]:
    """A page that cannot be read is left out, unless that leaves none."""
    name, failures = path_text(source), dict[int, InputError]()
    with open_pages(source) as pages:
        reading.pages = pages.count if pages.is_document else None
        for index in range(pages.count):
            page = index + 1 if pages.is_document else None
            try:
                photo = Photo(pages.read(index), name, MAX_SIDE, None)
                levels = tilings_of(photo.size, detail, pages.is_document)
                reduction = levels[-1].reduction if levels else max(photo.size) / MAX_SIDE
                photo = photo.held(reduction) if levels else photo
                whole = replace(describe(photo, model, pages.is_document), page=page)
            except InputError as error:
                failures[index + 1] = error
                continue
            reading.position = reading.position or photo.position
            if detail is None:
                reading.note = reading.note or _much_more(name or UNNAMED, photo.size, reduction)
            yield whole
            regions = [region for level in levels for region in level.regions]
            for done, region in enumerate(regions):
                watch((index + done / len(regions)) / pages.count)
                if part := _part(photo, region, model):
                    yield replace(part, page=page)
    if len(failures) == pages.count:
        raise failures[1]
    if failures:
        reading.note = _left_out(failures)


def _part(picture: Photo, region: Region, model: Model) -> View | None:
    """A part's codes lie in its own frame. It serves only to be found, so it has none but local ones."""
    photo, size, vocabulary = picture.part(region), region[2:], model.vocabulary
    jpeg, features = thumbnail(photo), features_of(photo, model.recipe)
    if len(features.keypoints) < _FEWEST_FEATURES:
        return None
    keypoints = Keypoints(features.keypoints.table.copy())
    keypoints.table[:, :2] -= region[:2]
    codes = LocalCodes.of(
        size, keypoints, vocabulary.project(features.descriptors, features.kinds), vocabulary
    )
    rating = rate(features, vocabulary.commonness[codes.words], size)
    view = View(size, {LOCAL: codes.to_bytes()}, jpeg, rating, fingerprint(features.pyramid))
    return replace(view, region=region, picture_size=picture.size)


def _much_more(name: str, size: tuple[int, int], reduction: float) -> str | None:
    if reduction < _MUCH_MORE:
        return None
    detail = suggested_detail(size)
    return (
        f"{name} has {reduction**2:.0f} times the pixels that were kept: "
        f"to find parts as small as {detail} px, add it again with --detail {detail}."
    )


def _left_out(failures: dict[int, InputError]) -> str:
    numbers, more = [str(page) for page in failures][:_NAMED_PAGES], len(failures) - _NAMED_PAGES
    which = ", ".join(numbers) + (f" and {more} more" if more > 0 else "")
    lacking = f"Pages {which} were" if len(failures) > 1 else f"Page {which} was"
    return f"{lacking} left out: {next(iter(failures.values()))}"
