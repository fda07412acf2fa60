"""Two photos against each other, with no collection."""

import time
from dataclasses import replace

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import PhotoSource, read_photo
from seenit.records.options import SearchOptions
from seenit.records.results import Result
from seenit.search.engine import recognise


def compare(item: PhotoSource, query: PhotoSource, model: Model | None = None) -> Result:
    """Search for `query` in a collection that holds only `item`. Hits come with their matched points."""
    model = model or Model.shipped()
    stored = read_photo(item)
    snapshot = MemorySnapshot(model, [describe(stored, model)], items=[1])
    started = time.perf_counter()
    photo = read_photo(query)
    result = recognise(Query.in_colour(photo, model), snapshot, SearchOptions(points=True))
    hits, related = (
        tuple(replace(hit, source=stored.name) for hit in each) for each in (result.hits, result.related)
    )
    return replace(
        result, hits=hits, related=related, query=photo.name, ms=1000 * (time.perf_counter() - started)
    )
