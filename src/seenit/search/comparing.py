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
    result = recognise(Query.from_photo(photo, model), snapshot, SearchOptions(points=True))
    hits = tuple(replace(hit, source=stored.name) for hit in result.hits)
    return replace(result, hits=hits, query=photo.name, ms=1000 * (time.perf_counter() - started))
