"""Which open scans show one thing. Each is searched for among the earlier ones, by the engine itself."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.codes.views import View, describe
from seenit.index.snapshot import MemorySnapshot
from seenit.media.cutouts import cut_out, suggest_outline
from seenit.media.formats import MIN_SIDE
from seenit.media.photos import Photo, read_photo
from seenit.records.options import SearchOptions
from seenit.scans.records import Scan
from seenit.search.engine import recognise
from seenit.wire.queries import decode_query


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
        scans = [outlined(scan, contents[scan.id]) for scan in sorted(scans, key=lambda scan: scan.id)]
        views = {
            scan.id: self._views.get(scan.id) or describe(_cropped(scan, contents[scan.id]), self._model)
            for scan in scans
            if scan.size
        }
        snapshot = MemorySnapshot(self._model, list(views.values()), list(views)) if views else None
        self._views, groups, placed = views, dict(known), []
        for scan in (each for each in scans if each.id not in known):
            first = scan.id
            if snapshot is not None:
                snapshot.segments[0].allowed[:] = [each in groups for each in views]
                if result := recognise(
                    self._query(scan, contents[scan.id]), snapshot, SearchOptions(quick=True)
                ):
                    first = groups[result.hits[0].id]
            groups[scan.id] = first
            placed.append((scan, first))
        return placed

    def _query(self, scan: Scan, content: bytes) -> Query:
        if scan.kind == "packet":
            return decode_query(content, self._model)
        return Query.in_colour(_cropped(scan, content), self._model)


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
    return read_photo(cut_out(content, scan.outline).pixels if scan.outline else content)
