"""What a search returns. The field names are those of `--json` and of the HTTP API."""

from dataclasses import dataclass, field
from typing import Any, Literal

from seenit.records.geolocation import estimate

Verdict = Literal["match", "likely", "ambiguous", "none"]
Point = tuple[float, float]
Box = tuple[float, float, float, float]  # x, y, width, height
Outline = tuple[Point, ...]  # four corners, from the top left, clockwise


@dataclass(frozen=True)
class Hit:
    """One item, seen at one place in the query."""

    id: int
    label: str | None
    source: str | None  # the file of the picture that matched
    metadata: dict[str, Any] = field(default_factory=dict)
    position: Point | None = None  # the item's latitude and longitude
    verified: bool = False
    score: float = 0.0  # orders hits of one kind: evidence if verified, otherwise similarity
    inliers: int = 0
    mirrored: bool = False
    outline: Outline | None = None  # the item's corners in the query
    outline_in_item: Outline | None = None  # the corners of the query, or of its box, in the item
    view: int | None = None  # names the thumbnail of the picture, page or keyframe that matched
    item_size: tuple[int, int] | None = None  # its width and height
    points: tuple[tuple[float, float, float, float], ...] = ()  # on request: query x, y, item x, y
    start_s: float | None = None  # in a video: when the appearance starts, ends and is clearest
    end_s: float | None = None
    best_s: float | None = None
    differences: tuple[Box, ...] = ()  # where the query plainly differs from the item
    query_start_s: float | None = None  # if the query is a video: the part of it that shows this
    query_end_s: float | None = None
    uid: str | None = None  # the user's own name for the item
    picture: int | None = None  # the id of the item's picture that matched
    page: int | None = None  # from 1, in a document
    region: Box | None = None  # the part of a large picture, or of a page, that matched
    region_view: int | None = None  # the id of the view that shows that part more closely than `view`
    pose: tuple[tuple[float, ...], ...] | None = None  # on request: the 4×4 camera_from_item of a flat thing


@dataclass(frozen=True)
class StoredView:
    """What the engine knows of a stored photo or keyframe, whatever the query. Users see only a `Hit`."""

    id: int
    item_id: int
    size: tuple[int, int]
    label: str | None = None  # these four are the item's, but the source is the picture's
    source: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    position: Point | None = None
    start_s: float | None = None  # of a keyframe: the stretch that it stands for, and its own time
    end_s: float | None = None
    time_s: float | None = None
    uid: str | None = None
    picture: int | None = None  # its id
    page: int | None = None  # from 1, in a document
    region: Box | None = None  # what it shows of the picture or page, if not all
    picture_size: tuple[int, int] | None = None  # of the whole picture or page
    whole: int | None = None  # the id of the view that shows all of that
    outline: Outline | None = None  # the thing's corners in the picture, if it was cut out by an outline

    def to_hit(self, **found: Any) -> Hit:
        """Return the view as an answer. `found` has the fields of `Hit` that depend on the query."""
        item = self.item_id, self.label, self.source, self.metadata, self.position
        found |= {"start_s": self.start_s, "end_s": self.end_s, "best_s": self.time_s}
        found |= {"uid": self.uid, "picture": self.picture, "page": self.page}
        if self.region:
            found |= {"region": self.region, "region_view": self.id}
        return Hit(
            *item,
            view=self.whole if self.region else self.id,
            item_size=self.picture_size or self.size,
            **found,
        )


@dataclass(frozen=True)
class Result:
    """The answer to one query. It is true if anything matched."""

    verdict: Verdict
    confidence: float  # the probability that the query shows the best hit or, for `none`, the closest item
    hits: tuple[Hit, ...] = ()  # best first
    complete: bool = True  # false if part of the collection could not be searched
    query: str | None = None  # the query's file, if it had one
    query_size: tuple[int, int] | None = None  # its width and height
    sent_bytes: int = 0  # the size of what a device sent, or would have sent
    ms: float = 0.0  # from opening the query to its verdict
    position: Point | None = None  # where the query was taken, if it matched geotagged items
    position_spread_m: float | None = None  # how far those lie from there
    related: tuple[Hit, ...] = ()  # items that share a part with the query, but are not it
    differences: tuple[Box, ...] = ()  # those of the best hit or, failing that, of the closest related item

    def __post_init__(self) -> None:
        """Position and differences follow from the hits, however those were found, merged or cut."""
        named = (hit for hit in self.hits if hit.verified or self.verdict == "likely")
        placed = [(hit.position, hit.score**2) for hit in named if hit.position]
        position, spread_m = estimate(placed) if placed else (None, None)
        closest = next((hit for hit in (*self.hits, *self.related) if hit.verified), None)
        object.__setattr__(self, "differences", closest.differences if closest else ())
        object.__setattr__(self, "position", position)
        object.__setattr__(self, "position_spread_m", spread_m)

    def __bool__(self) -> bool:
        return self.verdict != "none"

    @property
    def error(self) -> str | None:
        """Why the query could not be read, if `search_many` has gone on past it."""
        return None

    def _repr_html_(self) -> str:
        from seenit.records.notebook import html_of

        return html_of(self)


@dataclass(frozen=True)
class FailedResult(Result):
    """What `search_many` gives for a query that could not be read. Nothing was searched."""

    verdict: Verdict = "none"
    confidence: float = 0.0
    complete: bool = False
    cause: str = ""

    @property
    def error(self) -> str:
        return self.cause
