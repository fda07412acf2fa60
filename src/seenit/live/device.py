"""A device in Python: frames in, hits out. It joins a follower and a scout to a source and a link."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.codes.revv import REVV
from seenit.live.cache import CAPACITY
from seenit.live.coders import SignatureCoder
from seenit.live.following import Follower, Shown
from seenit.live.links import Link
from seenit.live.scout import Scout, no_inquiry
from seenit.live.sources import LiveSource, open_source
from seenit.live.windows import DETAIL_SIDE, FramePixels
from seenit.media.photos import Photo
from seenit.records.results import Hit, StoredView
from seenit.search.posing import rounded
from seenit.wire.bits import as_array
from seenit.wire.header import digest_of
from seenit.wire.stream import CODINGS, Style
from seenit.wire.view_records import view_in


@dataclass(frozen=True)
class Watched:
    """One frame. The field names are those of `--json`."""

    frame: int  # counted from 0; a live source skips those that it drops
    time_s: float
    hits: tuple[Hit, ...]  # what the device shows now
    up_bits: int  # in the messages sent during this frame
    down_bits: int  # and received
    connected: bool  # without a connection, only cached items are recognised
    photo: Photo = field(repr=False, compare=False)  # its `rgb` and `grey` are the frame's pixels


def watch(
    source: LiveSource, model: Model, style: Style, connect: Callable[[], Link], fov: float | None = None
) -> Generator[Watched, None, None]:
    with open_source(source) as (frames, live), closing(connect()) as link:
        device = Device(model, style, link, not live, fov)
        for frame in frames:
            yield device.step(*frame)


class Device:
    """A `patient` device waits for each answer, so that a recording gives the same result on any link.

    Given the camera's field of view, `fov`, it gives each flat thing's pose.
    """

    def __init__(
        self, model: Model, style: Style, link: Link, patient: bool, fov: float | None = None
    ) -> None:
        self._link, self._patient, self._fov = link, patient, fov or 0.0
        self._coder = None if style.coding == "auto" else SignatureCoder(style, model)
        digests = digest_of(model, LOCAL), digest_of(model, REVV) if self._coder else 0
        self._follower = Follower()
        self._scout = Scout(model, CODINGS.index(style.coding), style.level, digests, CAPACITY)
        self._views: dict[int, StoredView] = {}  # those that the scout holds
        self._connection: int | None = None
        self._up_bits = self._down_bits = 0

    def step(self, number: int, time_s: float, photo: Photo) -> Watched:
        follower, scout, frame = self._follower, self._scout, _pixels_of(photo)
        self._up_bits = self._down_bits = 0
        self._greet()
        self._converse()
        follower.advance(frame.grey, frame.zoom, time_s)
        if follower.wants_look():
            detail = _pixels_of(photo.with_side(DETAIL_SIDE)) if frame.zoom > 1 else frame
            follower.take(scout.look(frame, detail, follower.ask(), time_s))
        if self._coder and scout.may_report:
            inliers = max((item.spot.inliers for item in follower.items), default=0)
            for report in self._coder.code(photo, inliers):
                scout.send(report, no_inquiry())
        elif self._coder:
            self._coder.restart()
        self._converse()
        shown = follower.shown(photo.size, self._fov)
        hits = tuple(hit_shown(each, self._views[each.view]) for each in shown if each.view in self._views)
        return Watched(number, time_s, hits, self._up_bits, self._down_bits, scout.is_connected, photo)

    def _greet(self) -> None:
        if (connection := self._link.connection()) != self._connection:
            self._connection = connection
            self._scout.hang_up() if connection is None else self._scout.greet()
            if self._coder:
                self._coder.restart()

    def _converse(self) -> None:
        """Send what is waiting, and take in what has come, which may call for another message."""
        scout = self._scout
        while True:
            while (outgoing := scout.outgoing()) is not None:
                self._link.send(outgoing.tobytes())
                self._up_bits += 8 * len(outgoing)
            if (message := self._link.receive(wait=self._patient and bool(scout.inquiries))) is None:
                return
            self._down_bits += 8 * len(message)
            reply, ask_again = scout.receive(as_array(message))
            if reply.alters_cache:
                self._follower.hurry()
                self._views = {each.download.view: view_in(each.download) for each in scout.cache.views}
            if ask_again and self._coder:
                self._coder.restart()


def hit_shown(shown: Shown, view: StoredView) -> Hit:
    return view.to_hit(
        verified=True,
        score=round(float(shown.score), 2),
        inliers=shown.inliers,
        outline=rounded(shown.outline, 2),
        outline_in_item=rounded(shown.outline_in_item, 1),
        pose=None if shown.pose is None or view.time_s is not None else rounded(shown.pose, 5),
    )


def _pixels_of(photo: Photo) -> FramePixels:
    return FramePixels(np.array(photo.grey, order="C"), None, max(photo.size) / max(photo.grey.shape))
