"""What each caller may read. All that is not listed here is for the key to manage alone.

A visitor is a caller with the key to search, or another site. A new route, query parameter or field of an
answer stays closed to visitors until it is listed. docs/server.md has the same table for users.
"""

import dataclasses
import logging
import re
from collections.abc import Callable, Iterable
from pathlib import PureWindowsPath
from typing import Any, Self, get_args

from fastapi import HTTPException

from seenit.errors import KINDS, CollectionError, SeenitError, kind_of
from seenit.records.options import SEARCH_OPTIONS, Right
from seenit.server.keys import Role
from seenit.tracks.wording import file_name


def _needing(**names: str) -> dict[str, Any]:
    """Turn the names that each right opens into the right that each name needs."""
    return {name: right for right, listed in names.items() for name in listed.split()}


# Routes, by the names of their functions.
OPERATIONS: dict[str, Right] = _needing(
    search="""
        health session sign_in sign_out info model metrics search preview search_packet stream
        scanner_parts get_scanner_file
        list_items list_facets look_up_items get_item get_thumbnail get_timeline search_from_frame
        export_times
        locate locate_group list_places get_tuning get_place_thumbnail
        list_recordings find_recording read_tracks search_tracks search_by_files
        list_vector_sets search_vectors encode_vectors
    """,
    # Even the answer "no region here" reveals where the photos are, if asked from enough positions.
    positions="exchange_landmark_message get_codebook search_landmarks list_regions list_spots get_tiles",
    footage="play get_frame get_playback get_part get_clip follow_outline",
)

PARAMETERS: dict[str, Right] = _needing(
    search="""
        session box budget key where text after limit newest_first kind view time_s
        fast concepts threshold trail id name radius rerank form bits escalate codebook patches picture bounds
    """,
    footage="index start_s end_s",
    positions="near",  # which items pass the filter tells where they are
) | {name: option.needs for name, (_, _, option) in SEARCH_OPTIONS.items()}

_RESULT = _needing(
    search="verdict confidence hits related differences complete query query_size sent_bytes ms",
    positions="position position_spread_m",
)

FIELDS: dict[str, dict[str, Right]] = {
    "records.results.Result": _RESULT,
    "records.results.Hit": _needing(
        search="""
            id label metadata verified score inliers mirrored outline outline_in_item view item_size points
            uid picture page region region_view pose
            start_s end_s best_s query_start_s query_end_s differences
        """,
        positions="position",
    ),
    "records.items.stored.Item": _needing(
        search="id uid label metadata kind size view rating rating_reason picture pictures pages",
        positions="position",
    ),
    "records.items.stored.Picture": _needing(search="id kind size view rating rating_reason pages"),
    "records.keeping.Facet": _needing(search="key values more"),
    "records.keeping.FacetValue": _needing(search="value items"),
    "records.items.stored.Page": _needing(search="items next total"),
    "records.items.health.Info": _needing(
        search="""
            items pictures views labels positioned channels model segments disk_bytes thumbnail_bytes
            format_version
            read_only places place_pictures recordings track_points vector_sets vector_codes videos
            kept_videos kept_bytes
        """
    ),
    "video.records.Timeline": _needing(
        search="id size duration_s indexed_s complete overlays shots", footage="playable"
    ),
    "media.playback.Playback": _needing(footage="size duration_s frame_rate timecode sound direct part_s"),
    "footage.records.FrameOutline": _needing(footage="time_s outline"),
    "video.records.Shot": _needing(search="start_s end_s keyframes"),
    "video.records.Keyframe": _needing(search="view time_s start_s end_s"),
    "landmarks.records.LandmarkResult": _RESULT
    | _needing(
        positions="near region step code_bits position_bits codebook_bits fetched_bytes outdated patches"
    ),
    "landmarks.records.Patch": _needing(positions="x y radius word"),
    "landmarks.records.Reply": _needing(
        positions="result tags region wants budget outdated receipt only_picture"
    ),
    "landmarks.records.Region": _needing(
        positions="id photos landmarks code_bits codebook_bits outline outdated"
    ),
    "landmarks.records.Spot": _needing(positions="position items id name region"),
    "server.routes.landmarks.Tiles": _needing(positions="url credit"),
    "places.records.Place": _needing(search="name pictures picture route"),
    "places.records.Tuning": _needing(search="threshold smoothing weights accuracy"),
    "places.records.Candidate": _needing(search="place score picture inliers"),
    "places.records.Location": _needing(
        search="place best score threshold candidates query frame time_s ms concepts trail route along",
        positions="position",
    ),
    "tracks.records.Recording": _needing(
        search="id name independent shared_ids space cameras objects points start_s end_s", footage="videos"
    ),
    "tracks.records.CameraVideo": _needing(footage="camera number size duration_s offset_s note"),
    "tracks.records.Space": _needing(search="timed geographic frame_size fps"),
    "tracks.records.TrackResult": _needing(search="hits query ms verdict confidence max_distance nearest"),
    "tracks.records.TrackHit": _needing(
        search="recording objects cameras start_s end_s distance warped pairs verified"
    ),
    "tracks.records.Pairing": _needing(search="query_object query_camera object camera"),
    "tracks.messages.PlainTrack": _needing(search="object samples camera boxes"),
    "vectors.records.VectorSet": _needing(search="name codes bits dimensions"),
    "vectors.records.Neighbours": _needing(search="query ids distances"),
    "server.routes.scanner.ScannerParts": _needing(search="name items digest engine model"),
    "server.routes.session.Session": _needing(search="name role rights keyed token scan_log"),
}

# A closed field has its default, or None, except for these. A recording is named after its files anyway.
_STAND_INS: dict[tuple[str, str], Callable[[Any], Any]] = {
    ("video.records.Timeline", "playable"): lambda _: False,
    ("tracks.records.Recording", "sources"): lambda sources: tuple(map(file_name, sources)),
    ("tracks.records.TrackHit", "source"): file_name,
    ("tracks.records.Pairing", "source"): file_name,
    ("server.routes.session.Session", "machine"): lambda _: "",
}

_REFUSALS: dict[Right, str] = {
    "positions": "Positions are not published: use the key to manage, or serve with --publish-positions.",
    "footage": "Footage is not published: use the key to manage, or serve with --publish-footage.",
    "manage": "This caller may only search: that needs the key to manage.",
}
_PATH = re.compile(r"(?<![\w/])(/[^\s/]|[A-Za-z]:[\\/]|\\\\)")
_PLAIN = frozenset({str, int, float, bool, type(None)})

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Access:
    """The rights of one caller."""

    rights: frozenset[Right]

    @classmethod
    def of(cls, role: Role | None, positions: bool, footage: bool) -> Self:
        """`positions` and `footage` say what the owner has published."""
        held = {"search": True, "positions": positions, "footage": footage}
        return cls(frozenset(right for right in get_args(Right) if role == "manage" or held.get(right)))

    @property
    def is_owner(self) -> bool:
        return "manage" in self.rights

    @staticmethod
    def refusal(right: Right) -> HTTPException:
        return HTTPException(403, _REFUSALS[right])

    def require(self, right: Right) -> None:
        if right not in self.rights:
            raise self.refusal(right)

    def admit(self, operation: str, parameters: Iterable[str]) -> None:
        """Refuse a request for a closed route, or with a closed parameter."""
        self.require(OPERATIONS.get(operation, "manage"))
        for name in parameters:
            if name not in PARAMETERS and not self.is_owner:
                raise HTTPException(403, f"The key to search allows no parameter {name!r}.")
            self.require(PARAMETERS.get(name, "manage"))

    def shown(self, value: Any) -> Any:
        """Return an answer without its closed fields, at any depth."""
        kind = type(value)
        if kind in _PLAIN or self.is_owner:
            return value
        if kind in (list, tuple):
            return value if _PLAIN.issuperset(map(type, value)) else kind(map(self.shown, value))
        if kind is dict:
            return {key: self.shown(each) for key, each in value.items()}
        if not dataclasses.is_dataclass(value):
            return None
        name = f"{kind.__module__.removeprefix('seenit.')}.{kind.__name__}"
        needs = FIELDS.get(name, {})
        return kind(
            **{
                field.name: self.shown(getattr(value, field.name))
                if needs.get(field.name) in self.rights
                else _stand_in(name, field, getattr(value, field.name))
                for field in dataclasses.fields(value)
            }
        )

    def told(self, error: SeenitError, source: str | None = None) -> SeenitError:
        """Return an error that names no path, nor the file of `source`, the item that it is about."""
        if self.is_owner:
            return error
        message = str(error)
        if isinstance(error, CollectionError) or _PATH.search(message):
            _log.warning("A visitor's request failed: %s", message)
            message = "The server could not answer that: its log tells the owner why."
        elif source:
            message = message.replace(PureWindowsPath(source).name, "That item")
        return KINDS[kind_of(error)](message)


def _stand_in(record: str, field: dataclasses.Field, value: Any) -> Any:
    if make := _STAND_INS.get((record, field.name)):
        return make(value)
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default
