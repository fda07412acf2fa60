"""Two photos against each other, with no collection."""

import time
from dataclasses import replace

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import describe
from seenit.index.snapshot import MemorySnapshot
from seenit.media.photos import PhotoSource, read_photo
from seenit.records.results import Hit, Result
from seenit.search.engine import SearchOptions, recognise


def compare(item: PhotoSource, query: PhotoSource, model: Model | None = None) -> Result:
    """Search for `query` in a collection that holds only `item`. Hits come with their matched points."""
    model = model or Model.shipped()
    stored = read_photo(item)
    snapshot = MemorySnapshot(model, [(Hit(id=1, label=None, source=stored.name), describe(stored, model))])
    started = time.perf_counter()
    photo = read_photo(query)
    result = recognise(Query.from_photo(photo, model), snapshot, SearchOptions(points=True))
    return replace(result, query=photo.name, ms=1000 * (time.perf_counter() - started))
