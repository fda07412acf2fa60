"""The looking part of a connected device: frames and replies in, findings and messages out. It does no I/O.

It reports a few features. The collection answers with sketches of its candidates, which cost little, and the
scout asks only for the views whose sketch it can find among the features that the report came from.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from seenit.codes.model import Model
from seenit.jit.arrays import F32, U8
from seenit.live.cache import Cache
from seenit.live.glances import Glance
from seenit.live.novelty import NoveltyCoder, report_of
from seenit.live.spots import Spot
from seenit.live.spotter import Spotter
from seenit.live.suspects import Suspects
from seenit.live.windows import FramePixels, Window
from seenit.wire.stream import ReportWriter, decode_reply, encode_hello

MAX_UNANSWERED = 8  # messages; beyond this the link is behind, so frames are not reported
_RETESTED = 8  # sketches that are looked for again in each frame


@dataclass(frozen=True, eq=False)
class Question:
    """What a message that is still unanswered was about."""

    vectors: Annotated[F32, 2]  # of the unexplained features
    keypoints: Annotated[F32, 2]
    window: Window | None  # in which they were found, if not the whole frame


class Scout:
    """Call `greet` on each new connection, give it every reply, and send what `outgoing` returns, in order."""

    cache: Cache
    spotter: Spotter
    coder: NoveltyCoder
    suspects: Suspects
    coding: int  # a place in `CODINGS`. In all but "auto", the caller makes the reports
    level: int
    digests: tuple[int, int]  # of the model's parts "local" and "revv"
    is_connected: bool
    questions: list[Question]
    outbox: list[U8]

    def __init__(
        self, model: Model, coding: int, level: int, digests: tuple[int, int], capacity: int
    ) -> None:
        self.cache, self.spotter, self.coder = Cache(model, capacity), Spotter(), NoveltyCoder()
        self.suspects = Suspects()
        self.coding, self.level, self.digests = coding, level, digests
        self.is_connected, self.questions, self.outbox = False, [], []

    @property
    def may_report(self) -> bool:
        return self.is_connected and len(self.questions) < MAX_UNANSWERED

    def greet(self) -> None:
        """Start afresh: the other end knows nothing, and hears what the cache holds."""
        self.hang_up()
        self.is_connected = True
        self.suspects.views.clear()
        self.coder.restart()
        self.cache.forgotten.clear()
        held = [each.download for each in self.cache.views]
        self.outbox.append(encode_hello(self.coding, self.level, self.digests, held))
        self.questions.append(no_question())

    def hang_up(self) -> None:
        self.is_connected = False
        self.questions.clear()
        self.outbox.clear()

    def outgoing(self) -> U8 | None:
        return self.outbox.pop(0) if len(self.outbox) else None

    def look(
        self, frame: FramePixels, detail: FramePixels, followed: list[Spot], time_s: float
    ) -> list[Spot]:
        cache, vocabulary = self.cache, self.cache.model.vocabulary
        self.spotter.suggested = [view for view in self.spotter.suggested if cache.place_of(view) >= 0]
        look = self.spotter.look(
            frame, detail, [each for each in followed if cache.place_of(each.view) >= 0], cache
        )
        for each in look.findings:
            cache.use(each.view)
        if (
            self.coding == 0
            and self.may_report
            and not self._fetch(_question_about(look.glances[0]), _RETESTED)
        ):
            choice = self.coder.choose(look.glances, time_s, vocabulary)
            if choice is not None:
                self.send(report_of(choice, vocabulary), _question_about(choice.glance))
        return [each.refuted() for each in followed if cache.place_of(each.view) < 0] + look.findings

    def send(self, report: ReportWriter, question: Question) -> None:
        self.outbox.append(report.packed(self.cache.forgotten))
        self.cache.forgotten.clear()
        self.coder.pay(8 * len(self.outbox[-1]))
        self.questions.append(question)

    def receive(self, message: U8) -> tuple[bool, bool]:
        """Return whether it is worth looking again soon, and whether earlier reports should be repeated."""
        reply = decode_reply(message, self.cache.model.vocabulary.n_words)
        question = self.questions.pop(0) if reply.answers and len(self.questions) else no_question()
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
            self.spotter.lead = question.window
        if len(reply.sketches):
            for sketch in reply.sketches:
                self.suspects.add(sketch, self.cache.model.vocabulary)
            self._fetch(question, len(reply.sketches))
        return len(reply.downloads) + len(reply.dropped) > 0, again

    def _fetch(self, question: Question, latest: int) -> bool:
        wants = self.suspects.found_among(question.vectors, question.keypoints, latest)
        if len(wants):
            report = ReportWriter()
            report.wants(wants)
            self.send(report, question)
        return len(wants) > 0


def no_question() -> Question:
    return Question(np.zeros((0, 64), np.float32), np.zeros((0, 4), np.float32), None)


def _question_about(glance: Glance) -> Question:
    rest = glance.query[np.flatnonzero(~glance.explained & (glance.contrasts > -1))]
    return Question(rest.vectors, rest.keypoints.table, glance.window if glance.is_close else None)
