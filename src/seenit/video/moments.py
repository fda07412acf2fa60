"""A moment of a stored video, as a query."""

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import InputError
from seenit.media.moments import Moment
from seenit.media.photos import Box, clipped_box, frame_pixels, read_photo
from seenit.records.items import Item
from seenit.store.database import Database
from seenit.store.views import read_references
from seenit.video.overlays import under
from seenit.video.storage import keyframe_at, video_file


def stored_query(database: Database, model: Model, item: Item, time_s: float, box: Box | None) -> Query:
    """Describe the frame itself if the file is at hand, and otherwise use what is stored of its keyframe."""
    if item.kind != "video":
        raise InputError(f"{item.name} is not a video.")
    with database.read() as connection:
        original = video_file(connection, database.folder, item)
    if original:
        return Query.from_photo(read_photo(frame_pixels(Moment(original, time_s)), box=box), model)
    with database.read() as connection:
        codes = read_references(connection, [keyframe_at(connection, item, time_s).view])[0].codes
    region = (0, 0, *codes.size) if box is None else clipped_box(box, codes.size)
    return Query.from_codes(codes[under(codes.keypoints.xy, [region])], model.vocabulary, region)
