"""A picture of a search by motion: the query drawn over each of its hits."""

from collections.abc import Iterable, Sequence

import numpy as np

from seenit.draw.canvas import BACKGROUND, CARD, MARGIN, MUTED, TEXT, Canvas, Colour, accent, scaled_to, sheet
from seenit.errors import SeenitError
from seenit.jit.arrays import F64, U8
from seenit.tracks.base import BaseTracks
from seenit.tracks.globe import on_plane
from seenit.tracks.records import (
    FrameSize,
    Recording,
    Selection,
    Space,
    Track,
    TrackHit,
    TrackOptions,
    TrackQuery,
    TrackResult,
)
from seenit.tracks.wording import file_name, pairs_text, span_text

MOST_HITS = 12
_WIDTH, _HEIGHT, _CAPTION = 440, 300, 62  # of one camera's panel
_BACKDROP_POINTS = 8000
_MOST_SCENES = 3
_FAINT: Colour = (54, 62, 79)


def draw_tracks(tracks: BaseTracks, query: TrackQuery, result: TrackResult, options: TrackOptions) -> U8:
    """Draw each hit in colour among the other stored tracks, with the query in white, camera by camera."""
    cards = [_card(tracks, query, hit, rank, options) for rank, hit in enumerate(result.hits[:MOST_HITS], 1)]
    scenes = [] if cards else _scenes(tracks, query, options)
    n_cameras = len({track.camera for track in query.tracks})
    shown, columns = (cards, max(1, 3 // n_cameras)) if cards else (scenes, _MOST_SCENES)
    body = sheet(shown, columns) if shown else np.empty((0, 0, 3), np.uint8)
    canvas = Canvas(max(body.shape[1], _WIDTH + 120) + MARGIN, body.shape[0] + 76)
    canvas.paste(body, 0, 76)
    canvas.text(file_name(query.name or "Query"), MARGIN, 36, 20, bold=True)
    key = "Query in white, hits in colour, from dot to arrow." if result else "Nothing moved like this."
    if shown and not result:
        key += f" The query is in white, and {'the nearest' if cards else 'what did move'} in colour."
    canvas.text(key, MARGIN, 60, 14, MUTED)
    return canvas.pixels


def _card(tracks: BaseTracks, query: TrackQuery, hit: TrackHit, rank: int, options: TrackOptions) -> U8:
    recording = tracks.get(hit.recording)
    edge = query.tracks[0].samples[0, 1] - 180  # a map has the query in its middle
    canvas = Canvas(len(hit.cameras) * (_WIDTH + MARGIN), _HEIGHT + _CAPTION + MARGIN)
    right = canvas.pill(str(rank), MARGIN, 4, TEXT, 13)
    canvas.text(f"{file_name(hit.source)}, {span_text(hit)}", right + 8, 22, 15, bold=True)
    distance = f"distance {hit.distance:.3g}{'' if hit.verified else ', too far to match'}"
    canvas.text(f"{distance}; {pairs_text(hit)}", MARGIN, 48, 14, MUTED)
    for column, (ours, theirs) in enumerate(hit.cameras.items()):
        pairs = [
            (track, pair) for track, pair in zip(query.tracks, hit.pairs, strict=True) if track.camera == ours
        ]
        found = [_matched(tracks, hit, pair.object, theirs, recording.space, edge) for _, pair in pairs]
        asked = _asked((track for track, _ in pairs), query.space, recording.space, edge)
        if options.ignore_position:
            shift = np.mean(
                [b.mean(axis=0) - a.mean(axis=0) for a, b in zip(asked, found, strict=True)], axis=0
            )
            asked = [path + shift for path in asked]
        colours = [accent(list(hit.objects).index(track.object)) for track, _ in pairs]
        if (frame := _frame(tracks, recording, theirs, (hit.start_s + hit.end_s) / 2)) is not None:
            panel = _on_frame(frame, recording.video_of(theirs).size, asked, found, colours)
        else:
            panel = _panel(_backdrop(tracks, recording, theirs, edge), asked, found, colours)
        panel.text(f"camera {theirs}" if theirs else "", 10, _HEIGHT - 10, 13, MUTED)
        canvas.paste(panel.pixels, MARGIN + column * (_WIDTH + MARGIN), _CAPTION)
    return canvas.pixels


def _scenes(tracks: BaseTracks, query: TrackQuery, options: TrackOptions) -> list[U8]:
    """Lay a query that found nothing over the first views that were searched, to show where to aim."""
    cameras = {track.camera for track in query.tracks}
    views = [
        (recording, camera)
        for recording in tracks.list()
        if recording.id in (options.recordings or [recording.id])
        and recording.space.geographic == query.space.geographic
        for camera in [each for each in recording.cameras if each in cameras] or recording.cameras[:1]
    ]
    return [_scene(tracks, query, *view) for view in views[:_MOST_SCENES]]


def _scene(tracks: BaseTracks, query: TrackQuery, recording: Recording, camera: str) -> U8:
    edge = query.tracks[0].samples[0, 1] - 180
    ours = [track for track in query.tracks if track.camera == camera] or query.tracks
    asked = _asked(ours, query.space, recording.space, edge)
    stored = _backdrop(tracks, recording, camera, edge)
    if (frame := _frame(tracks, recording, camera, recording.start_s)) is not None:
        size = recording.video_of(camera).size
        panel = _on_frame(frame, size, asked, [], [], stored)
        extent = f"x runs right to {size[0]:g}, and y down to {size[1]:g}"
    else:
        panel = _panel(stored, asked, [], [], whole=True)
        x, y = np.sort(np.concatenate(stored or asked), axis=0)[[0, -1]].T
        extent = f"x runs from {x[0]:g} to {x[1]:g}, and y from {y[0]:g} to {y[1]:g}"
    canvas = Canvas(_WIDTH + MARGIN, _HEIGHT + _CAPTION + MARGIN)
    title = file_name(recording.name) + f", camera {camera}" * bool(camera)
    canvas.text(title, MARGIN, 22, 15, bold=True, room=_WIDTH)
    canvas.text("" if recording.space.geographic else extent, MARGIN, 48, 14, MUTED, room=_WIDTH)
    canvas.paste(panel.pixels, MARGIN, _CAPTION)
    return canvas.pixels


def _asked(ours: Iterable[Track], space: Space, stored: Space, edge: float) -> list[F64]:
    """Return a query's paths in the coordinates of the stored ones."""
    scale = np.divide(stored.frame_size, space.frame_size) if space.frame_size and stored.frame_size else 1
    return [_points(track, space, edge) * scale for track in ours]


def _backdrop(tracks: BaseTracks, recording: Recording, camera: str, edge: float) -> list[F64]:
    stored = tracks.read(Selection(recording.id, cameras=[camera]), _BACKDROP_POINTS)
    return [_points(track, recording.space, edge) for track in stored]


def _matched(tracks: BaseTracks, hit: TrackHit, name: str, camera: str, space: Space, edge: float) -> F64:
    """Return the stored path between the hit's times, which may fall between samples."""
    margin_s = hit.end_s - hit.start_s + 10
    around = Selection(hit.recording, [name], [camera], hit.start_s - margin_s, hit.end_s + margin_s)
    track, *_ = tracks.read(around) or tracks.read(Selection(hit.recording, [name], [camera]))
    times, points = track.samples[:, 0], _points(track, space, edge)
    shown = np.unique(np.clip([hit.start_s, *times, hit.end_s], hit.start_s, hit.end_s))
    return np.column_stack([np.interp(shown, times, axis) for axis in points.T])


def _points(track: Track, space: Space, edge: float) -> F64:
    bounds = np.array([0, len(track.samples)])
    return (on_plane(track.samples, bounds, edge) if space.geographic else track.samples)[:, 1:]


def _panel(
    backdrop: list[F64], asked: list[F64], found: list[F64], colours: Sequence[Colour], whole: bool = False
) -> Canvas:
    """Frame the paths with as much again around them, as far as the stored tracks go, or else the `whole`."""
    paths, everything = np.concatenate([*asked, *found]), np.concatenate([*asked, *found, *backdrop])
    reach = np.inf if whole else np.ptp(paths, axis=0).max() * 0.5
    low = np.maximum(paths.min(axis=0) - reach, everything.min(axis=0))
    high = np.minimum(paths.max(axis=0) + reach, everything.max(axis=0))
    size = np.array([_WIDTH, _HEIGHT])
    scale = ((size - 28) / np.maximum(high - low, 1e-9)).min()

    def placed(points: F64) -> F64:
        return (points - (low + high) / 2) * scale + size / 2

    canvas = Canvas(_WIDTH, _HEIGHT, CARD)
    for points in backdrop:
        canvas.line(placed(points), accent(0) if whole else _FAINT)
    _arrows(canvas, map(placed, asked), map(placed, found), colours)
    return canvas


def _frame(tracks: BaseTracks, recording: Recording, camera: str, time_s: float) -> U8 | None:
    """Return a moment of the footage, if there is any that the caller may see."""
    try:
        return tracks.frame(recording.id, time_s, camera) if recording.videos else None
    except SeenitError:
        return None


def _on_frame(
    frame: U8,
    size: FrameSize,
    asked: list[F64],
    found: list[F64],
    colours: Sequence[Colour],
    others: Iterable[F64] = (),
) -> Canvas:
    canvas, picture = Canvas(_WIDTH, _HEIGHT, CARD), scaled_to(frame, _WIDTH, _HEIGHT)
    x, y = (_WIDTH - picture.shape[1]) // 2, (_HEIGHT - picture.shape[0]) // 2
    canvas.paste(picture, x, y)

    def placed(points: F64) -> F64:
        return points * picture.shape[1] / size[0] + (x, y)

    for points in others:
        canvas.line(placed(points), accent(0))
    _arrows(canvas, map(placed, asked), map(placed, found), colours)
    return canvas


def _arrows(canvas: Canvas, asked: Iterable[F64], found: Iterable[F64], colours: Sequence[Colour]) -> None:
    for points, colour in zip(found, colours, strict=True):
        _arrow(canvas, points, colour, 7)
    for points in asked:
        _arrow(canvas, points, TEXT, 1)


def _arrow(canvas: Canvas, points: F64, colour: Colour, thickness: int) -> None:
    away = points[np.hypot(*(points - points[-1]).T) > 12]  # the last steps alone would point at jitter
    head = points[-1:]
    if len(away):
        back = complex(*(away[-1] - points[-1]))
        barbs = [back / abs(back) * (7 + 2 * thickness) * turn for turn in (0.85 + 0.5j, 0, 0.85 - 0.5j)]
        head = points[-1] + np.array([[barb.real, barb.imag] for barb in barbs])
    for shade, extra in ((BACKGROUND, 2), (colour, 0)):
        canvas.line(points, shade, thickness + extra)
        canvas.line(head, shade, thickness + extra)
        canvas.dot(points[0], thickness // 2 + 3 + extra // 2, shade)
