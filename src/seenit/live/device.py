"""The device's end of a stream: frames in, outlines out, and as little as possible on the link."""

import itertools
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from seenit.codes.model import Model
from seenit.features.tracking import Tracker
from seenit.live.cache import Cache
from seenit.live.coders import FrameCoder, SignatureCoder
from seenit.live.links import Link
from seenit.live.novelty import NoveltyCoder
from seenit.live.observation import Observation
from seenit.live.sources import LiveSource, open_source
from seenit.live.spotter import Spotter
from seenit.media.photos import Photo
from seenit.records.results import Hit
from seenit.wire.stream import Style, decode_reply, encode_hello

_LOOK_EVERY_S = 0.32
_LOOK_SOON_S = 0.09  # after a download, or the loss of an outline
_MAX_UNANSWERED = 8  # messages; beyond this the link is behind, so frames are not reported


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
    source: LiveSource, model: Model, style: Style, connect: Callable[[], Link]
) -> Generator[Watched, None, None]:
    with open_source(source) as (frames, live), closing(connect()) as link:
        device = Device(model, style, link, patient=not live)
        for frame in frames:
            yield device.step(*frame)


class Device:
    """A `patient` device waits for each answer, so that a recording gives the same result on any link."""

    def __init__(self, model: Model, style: Style, link: Link, patient: bool) -> None:
        self._model, self._style, self._link, self._patient = model, style, link, patient
        self._tracker, self._cache = Tracker(), Cache(model)
        self._spotter = Spotter(model, self._cache)
        self._coder: FrameCoder = (
            NoveltyCoder(model) if style.coding == "auto" else SignatureCoder(style, model)
        )
        self._connection: int | None = None
        self._unanswered = self._up_bits = self._down_bits = 0
        self._suggested: list[int] = []
        self._looked_s, self._urgent = -np.inf, False

    def step(self, number: int, time_s: float, photo: Photo) -> Watched:
        self._up_bits = self._down_bits = 0
        self._greet()
        self._listen()
        observation = Observation(photo, time_s, self._model)
        groups = [self._coder.points(), *self._spotter.points()]
        flow, ends = self._tracker.advance(photo, np.vstack(groups)), np.cumsum([0, *map(len, groups)])
        own, *others = (flow[start:end] for start, end in itertools.pairwise(ends))
        self._urgent |= not self._spotter.follow(others)
        if abs(time_s - self._looked_s) >= (_LOOK_SOON_S if self._urgent else _LOOK_EVERY_S):
            observation.explained = self._spotter.look(observation.query, self._suggested, time_s)
            self._suggested, self._looked_s, self._urgent = [], time_s, False
        observation.inliers = max((len(track.match.query_rows) for track in self._spotter.tracks), default=0)
        if self._connection is None or self._unanswered >= _MAX_UNANSWERED:
            self._coder.restart()
        else:
            for report in self._coder.code(observation, own):
                self._send(report.to_bytes(self._cache.forgotten))
        self._listen()
        hits, connected = self._spotter.hits(), self._connection is not None
        return Watched(number, time_s, hits, self._up_bits, self._down_bits, connected, photo)

    def _greet(self) -> None:
        """Start afresh on a new connection: the other end knows nothing, and hears what the cache holds."""
        if (connection := self._link.connection()) != self._connection:
            self._connection, self._unanswered = connection, 0
            self._coder.restart()
            if connection is not None:
                self._send(encode_hello(self._style, self._cache.stamps(), self._model))

    def _send(self, message: bytes) -> None:
        self._link.send(message)
        self._cache.forgotten.clear()
        self._up_bits += 8 * len(message)
        self._unanswered += 1

    def _listen(self) -> None:
        while (message := self._link.receive(wait=self._patient and self._unanswered > 0)) is not None:
            reply = decode_reply(message, self._style, self._model)
            self._down_bits += 8 * len(message)
            self._unanswered -= reply.answers
            self._cache.drop(reply.dropped)
            self._spotter.forget(reply.dropped)
            if reply.changed:
                self._coder.restart()
            self._suggested += reply.named
            for download in reply.downloads:
                if self._cache.add(download):
                    self._coder.restart()  # or the item that left would not be asked about again
                self._suggested.append(download.reference.view.id)
            self._urgent |= bool(reply.downloads)
