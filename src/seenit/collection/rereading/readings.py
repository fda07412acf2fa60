"""What one picture of an item becomes: from its file, or failing that from its thumbnails."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from seenit.codes.model import Model
from seenit.codes.views import View, describe
from seenit.collection.describing import SpooledViews, describe_photo
from seenit.collection.rereading.models import ModelChange
from seenit.errors import InputError
from seenit.media import pixels
from seenit.media.files import UNNAMED
from seenit.media.photos import MAX_SIDE, Photo, read_photo
from seenit.media.pictures import Decoded, Reduced
from seenit.media.virtual import AnyPath
from seenit.records.items import Picture
from seenit.records.steps import Steps
from seenit.video.filmstrips import FilmstripChunk
from seenit.video.keyframes import KeyframeReader


@dataclass(frozen=True, eq=False)
class NewViews:
    """What takes the place of a picture's views."""

    views: Iterable[View]  # which can be run through more than once
    columns: dict[str, Any] = field(default_factory=dict)  # of the picture
    video: dict[str, Any] | None = None  # fields of its `VideoRecord`, if these two are new as well
    cuts: Sequence[float] = ()
    filmstrip: Sequence[FilmstripChunk] = ()


def read_still(path: AnyPath, picture: Picture, model: Model) -> NewViews:
    """Describe a file as `add` would, with the outline and the detail that it was added with."""
    seen = describe_photo(model, path, picture.outline, picture.detail)
    columns = {"kind": seen.kind, "pages": seen.pages, "corners": seen.corners}
    return NewViews(seen.views, columns | _rated(seen.views))


def read_video(path: AnyPath, model: Model, threads: int, steps: Steps) -> Generator[Steps, None, NewViews]:
    """Choose and describe a video's keyframes again. The `steps` are repeated as a sign of life."""
    views, cuts, filmstrip = SpooledViews(()), list[float](), list[FilmstripChunk]()
    overlays: Sequence[pixels.Box] = ()
    with KeyframeReader(path, None, threads, model) as reader:
        for batch in reader.batches():
            views.extend(batch.views)
            cuts += batch.cuts
            filmstrip += batch.filmstrip
            overlays = overlays if batch.overlays is None else batch.overlays
            yield steps
    ending = {"indexed_s": batch.reached_s, "duration_s": batch.reached_s, "damage": batch.damage}
    return NewViews(views, {}, ending | {"overlays": overlays}, cuts, filmstrip)


def read_thumbnails(stored: Iterable[View], picture: Picture, change: ModelChange) -> NewViews:
    """Keep the views and the codes that stay valid, and make the other codes from the thumbnails."""
    views = SpooledViews(_from_thumbnail(view, change) for view in stored)
    return NewViews(views, _rated(views) if change.outdates_items and picture.rating is not None else {})


def _from_thumbnail(view: View, change: ModelChange) -> View:
    if view.thumbnail is None:
        raise InputError("It has no sound thumbnail either, so remove it or add it again.")
    new = describe(enlarged(view.thumbnail, view.size), change.model)
    made = {name: codes for name, codes in new.channels.items() if name in view.channels or not view.region}
    kept = {name: codes for name, codes in view.channels.items() if not change.outdates(name)}
    return replace(view, channels=made | kept, rating=new.rating)


def enlarged(thumbnail: bytes, size: tuple[int, int]) -> Photo:
    """Return a thumbnail as a photo of its picture's `size`, so that features lie where they did."""
    rgb = pixels.reduce(read_photo(thumbnail).rgb, pixels.fit(size, MAX_SIDE))
    return Photo(Reduced(Decoded(rgb, UNNAMED), size), None, MAX_SIDE, None)


def _rated(views: Iterable[View]) -> dict[str, Any]:
    first = next(iter(views))
    score, reason = (None, None) if first.page else (float(first.rating.score), first.rating.reason)
    return {"rating": score, "rating_reason": reason}
