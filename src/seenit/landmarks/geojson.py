"""Results and regions as GeoJSON (RFC 7946), which any map program reads."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from seenit.landmarks.records import Region
from seenit.media.files import check_replaceable, writing
from seenit.records.items import Position, display_name
from seenit.records.results import Result

Feature = dict[str, Any]


def to_geojson(things: Result | Iterable[Result | Region]) -> dict[str, Any]:
    """Return a FeatureCollection: each query's estimated position and geotagged hits, and each region."""
    features: list[Feature] = []
    for thing in [things] if isinstance(things, Result) else things:
        features += _of_result(thing) if isinstance(thing, Result) else [_of_region(thing)]
    return {"type": "FeatureCollection", "features": features}


def write_geojson(things: Iterable[Result | Region], target: str | os.PathLike[str]) -> None:
    with writing(target) as path:
        check_replaceable(path, b"FeatureCollection")
        path.write_text(json.dumps(to_geojson(things)), "utf-8")


def _of_result(result: Result) -> Iterator[Feature]:
    """A query that matched nothing geotagged is a feature without a geometry."""
    names = [display_name(hit.id, hit.label or hit.uid, hit.source) for hit in result.hits]
    yield _feature(
        _point(result.position) if result.position else None,
        kind="query",
        query=result.query,
        name=names[0] if result and names else None,
        verdict=result.verdict,
        confidence=result.confidence,
        spread_m=result.position_spread_m,
    )
    for name, hit in zip(names, result.hits, strict=True):
        if hit.position:
            fields = {key: getattr(hit, key) for key in ("id", "label", "source", "verified", "score")}
            yield _feature(_point(hit.position), kind="hit", query=result.query, name=name, **fields)


def _of_region(region: Region) -> Feature:
    fields = {key: value for key, value in vars(region).items() if key != "outline"}
    return _feature(_shape(region.outline) if region.outline else None, kind="region", **fields)


def _shape(outline: Sequence[Position]) -> dict[str, Any]:
    """Photos in a line, or across the 180th meridian, are given as the corners of their hull."""
    ring = [[longitude, latitude] for latitude, longitude in outline]
    if len(ring) < 3 or max(ring)[0] - min(ring)[0] > 180:
        return {"type": "MultiPoint", "coordinates": ring}
    return {"type": "Polygon", "coordinates": [[*ring, ring[0]]]}


def _point(position: Position) -> dict[str, Any]:
    return {"type": "Point", "coordinates": [position[1], position[0]]}


def _feature(geometry: dict[str, Any] | None, **properties: Any) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": properties}
