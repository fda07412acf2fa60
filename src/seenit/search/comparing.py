"""Two photos against each other, with no collection."""

import time
from dataclasses import replace

from seenit.codes.model import Model
from seenit.media.photos import PhotoSource, read_photo
from seenit.search.engine import SearchOptions, recognise
from seenit.search.query import Query
from seenit.search.results import Hit, Result
from seenit.search.shelf import MemoryShelf
from seenit.search.views import describe


def compare(item: PhotoSource, query: PhotoSource, model: Model | None = None) -> Result:
    """Search for `query` in a collection that holds only `item`. Hits come with their matched points."""
    model = model or Model.shipped()
    stored = read_photo(item)
    shelf = MemoryShelf(model, [(Hit(id=1, label=None, source=stored.name), describe(stored, model))])
    started = time.perf_counter()
    photo = read_photo(query)
    result = recognise(Query.from_photo(photo, model), shelf, SearchOptions(points=True))
    return replace(result, query=photo.name, ms=1000 * (time.perf_counter() - started))
