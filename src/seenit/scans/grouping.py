"""Which open scans show one thing. Each is searched for among the earlier ones, by the engine itself."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import View, features_of, view_of
from seenit.index.snapshot import MemorySnapshot
from seenit.media.cutouts import cut_out, suggest_outline
from seenit.media.formats import MIN_SIDE
from seenit.media.photos import MAX_SIDE, Photo, read_photo, thumbnail
from seenit.records.options import SearchOptions
from seenit.scans.records import Scan
from seenit.search.engine import recognise
from seenit.system.threads import usable_cores
from seenit.wire.queries import decode_query

_BATCH = 24  # scans


class ScanGrouper:
    """Remembers the codes of the photos that it was last given, so that only new scans cost time."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._views: dict[int, View] = {}

    def place(
        self, scans: Sequence[Scan], known: Mapping[int, int], contents: Mapping[int, bytes]
    ) -> list[tuple[Scan, int]]:
        """Return each scan whose group is not `known`, with its outline, and the first scan of its group.

        The photos are cropped to their objects, or all that lay on one desk would be one group.
        """
        scans = sorted(scans, key=lambda scan: (scan.id not in known, scan.id))
        views = {
            scan.id: self._views[scan.id] for scan in scans if scan.id in self._views and scan.id in known
        }
        groups, placed = dict(known), []
        waiting = [scan for scan in scans if scan.id not in views and (scan.size or scan.id not in known)]
        with ThreadPoolExecutor(usable_cores()) as pool:
            # A query holds its pixels and their scale space, so only a few are kept at a time.
            for first in range(0, len(waiting), _BATCH):
                batch = waiting[first : first + _BATCH]
                read = list(pool.map(self._read, batch, [contents[scan.id] for scan in batch]))
                views |= {scan.id: view for scan, _, view in read if view}
                new = [(scan, query) for scan, query, _ in read if scan.id not in known]
                placed += self._join(new, views, groups)
        self._views = views
        return placed

    def _read(self, scan: Scan, content: bytes) -> tuple[Scan, Query, View | None]:
        """One extraction gives both what a photo asks and what later scans find of it."""
        if scan.kind == "packet":
            return scan, decode_query(content, self._model), None
        scan = outlined(scan, content)
        photo = _cropped(scan, content)
        jpeg, features = thumbnail(photo), features_of(photo, self._model.recipe)
        return (
            scan,
            Query.from_features(photo, features, self._model),
            view_of(photo, features, jpeg, self._model),
        )

    def _join(
        self, new: Sequence[tuple[Scan, Query]], views: Mapping[int, View], groups: dict[int, int]
    ) -> list[tuple[Scan, int]]:
        """Search for each new scan among those that have a group, and add its own to `groups`."""
        snapshot = MemorySnapshot(self._model, list(views.values()), list(views)) if new and views else None
        for scan, query in new:
            first = scan.id
            if snapshot is not None:
                snapshot.segments[0].allowed[:] = [each in groups for each in views]
                if result := recognise(query, snapshot, SearchOptions(quick=True)):
                    first = groups[result.hits[0].id]
            groups[scan.id] = first
        return [(scan, groups[scan.id]) for scan, _ in new]


def outlined(scan: Scan, content: bytes) -> Scan:
    """Give a photo in which no item was placed the outline of what stands out in it, or else of its middle.

    What is too small to stand out is the very thing that its desk would outweigh.
    """
    if scan.outline or not scan.size:
        return scan
    suggested, (width, height) = suggest_outline(content), scan.size
    if suggested.found or min(width, height) < 3 * MIN_SIDE:
        return replace(scan, outline=suggested.outline)
    thirds = (1, 1), (2, 1), (2, 2), (1, 2)
    return replace(scan, outline=tuple((x * width / 3, y * height / 3) for x, y in thirds))


def _cropped(scan: Scan, content: bytes) -> Photo:
    return read_photo(cut_out(content, scan.outline, MAX_SIDE).pixels if scan.outline else content)
