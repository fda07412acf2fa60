"""The looking part of a connected device: frames and replies in, findings and messages out. It does no I/O.

It reports a few features. The collection answers with sketches of its candidates, which cost little, and the
scout asks only for the views whose sketch it can find among the features that the report came from.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.codes.model import Model
from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.jit.arrays import F32, U8
from seenit.live.cache import Cache
from seenit.live.glances import Glance
from seenit.live.novelty import NoveltyCoder, report_of
from seenit.live.spots import Spotting
from seenit.live.spotter import Spotter
from seenit.live.suspects import Suspects
from seenit.live.windows import FramePixels, Window, enlargement_of
from seenit.wire.stream import SKETCH_SIDE, ReportWriter, StreamReply, Want, decode_reply, encode_hello

MAX_UNANSWERED = 8  # messages; beyond this the link is behind, so frames are not reported
_RETESTED = 8  # sketches that are looked for again in each frame
_FAINTEST = -1.0  # the least contrast of a feature that they are tested against


@dataclass(frozen=True, eq=False)
class Inquiry:
    """What a message that is still unanswered was about."""

    vectors: Annotated[F32, 2]  # of the unexplained features
    keypoints: Annotated[F32, 2]
    window: Window | None  # in which they were found, if not the whole frame


class Scout:
    """Call `greet` on each new connection, give it every reply, and send all that is `outgoing`."""

    cache: Cache
    spotter: Spotter
    coder: NoveltyCoder
    suspects: Suspects
    coding: int  # a place in `CODINGS`. In all but "auto", the caller makes the reports
    level: int
    digests: tuple[int, int]  # of the model's parts "local" and "revv"
    is_connected: bool
    inquiries: list[Inquiry]
    outbox: list[U8]

    def __init__(
        self, model: Model, coding: int, level: int, digests: tuple[int, int], capacity: int
    ) -> None:
        self.cache, self.spotter, self.coder = Cache(model, capacity), Spotter(), NoveltyCoder()
        self.suspects = Suspects()
        self.coding, self.level, self.digests = coding, level, digests
        inquiries: list[Inquiry] = []
        outbox: list[U8] = []
        self.is_connected, self.inquiries, self.outbox = False, inquiries, outbox

    @property
    def may_report(self) -> bool:
        return self.is_connected and len(self.inquiries) < MAX_UNANSWERED

    def greet(self) -> None:
        """Start afresh: the other end knows nothing, and hears what the cache holds."""
        self.hang_up()
        self.is_connected = True
        self.suspects = Suspects()
        self.coder.restart()
        self.cache.forgotten = self.cache.forgotten[:0]
        held = [each.download for each in self.cache.views]
        self.outbox.append(encode_hello(self.coding, self.level, self.digests, held))
        self.inquiries.append(no_inquiry())

    def hang_up(self) -> None:
        self.is_connected, self.inquiries, self.outbox = False, self.inquiries[:0], self.outbox[:0]

    def outgoing(self) -> U8 | None:
        if len(self.outbox) == 0:
            return None
        first, self.outbox = self.outbox[0], self.outbox[1:]
        return first

    def look(
        self, frame: FramePixels, detail: FramePixels, followed: list[Spotting], time_s: float
    ) -> list[Spotting]:
        cache, vocabulary = self.cache, self.cache.model.vocabulary
        self.spotter.suggested = [view for view in self.spotter.suggested if cache.place_of(view) >= 0]
        look = self.spotter.look(
            frame, detail, [each for each in followed if cache.place_of(each.view) >= 0], cache
        )
        for each in look.findings:
            cache.use(each.view)
        if self.coding == 0 and self.may_report:
            self._fetch_rivals(look.glances[-1], frame.zoom)
            for glance in look.glances:
                self._fetch(_inquiry_about(glance), _RETESTED)
            choice = self.coder.choose(
                look.glances, time_s, len(followed) + len(look.findings) == 0, vocabulary
            )
            if choice is not None:
                self.send(report_of(choice, vocabulary), _inquiry_about(choice.glance))
        gone = [each.refuted() for each in followed if cache.place_of(each.view) < 0]
        return gone + [each for each in look.findings if not cache.download(each.view).has_rivals]

    def send(self, report: ReportWriter, inquiry: Inquiry) -> None:
        self.outbox.append(report.packed(self.cache.forgotten))
        self.cache.forgotten = self.cache.forgotten[:0]
        self.coder.pay(8 * len(self.outbox[-1]))
        self.inquiries.append(inquiry)

    def receive(self, message: U8) -> tuple[StreamReply, bool]:
        """Return the reply, and whether earlier reports should be repeated."""
        reply = decode_reply(message, self.cache.model.vocabulary.n_words)
        inquiry = no_inquiry()
        if reply.answers and len(self.inquiries):
            inquiry, self.inquiries = self.inquiries[0], self.inquiries[1:]
        again = reply.changed
        for view in reply.dropped:
            self.cache.drop(view)
        for download in reply.downloads:
            self.suspects.drop(download.view)
            again |= self.cache.add(download)  # or the item that left would not be asked about again
        if again:
            self.coder.restart()
        self.spotter.suggested += reply.named + [download.view for download in reply.downloads]
        if len(reply.downloads):
            self.spotter.lead = inquiry.window
        if len(reply.sketches):
            for sketch in reply.sketches:
                self.suspects.add(sketch, self.cache.model.vocabulary)
            self._fetch(inquiry, len(reply.sketches))
        return reply, again

    def _fetch_rivals(self, glance: Glance, zoom: float) -> None:
        """Most views that are fetched in vain are never placed, so their relatives are not fetched too."""
        for each in self.spotter.related:
            download = self.cache.download(each.view)
            if download.has_rivals:
                side = max(download.codes.size[0], download.codes.size[1])
                report = ReportWriter()
                report.wants([Want(each.view, enlargement_of(each) / zoom * side / SKETCH_SIDE)])
                self.send(report, _inquiry_about(glance))
                return

    def _fetch(self, inquiry: Inquiry, latest: int) -> None:
        wants = self.suspects.found_among(inquiry.vectors, inquiry.keypoints, latest)
        if len(wants):
            report = ReportWriter()
            report.wants(wants)
            self.send(report, inquiry)


def no_inquiry() -> Inquiry:
    return Inquiry(np.zeros((0, VECTOR_SIZE), np.float32), np.zeros((0, 4), np.float32), None)


def _inquiry_about(glance: Glance) -> Inquiry:
    rest = glance.query[np.flatnonzero(~glance.explained & (glance.contrasts > _FAINTEST))]
    return Inquiry(rest.vectors, rest.keypoints.table, glance.window if glance.is_close else None)
