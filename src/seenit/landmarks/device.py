"""The device's side of a landmark search: position up, codebooks down, short codes up, more if asked."""

import functools
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from seenit.codes.local import LOCAL
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import InputError, NotFoundError, RemoteError
from seenit.jit.arrays import F64
from seenit.landmarks.base import BaseLandmarks
from seenit.landmarks.instalments import Instalments
from seenit.landmarks.records import LandmarkOptions, LandmarkResult, Patch, Reply, Step
from seenit.landmarks.terms import bag_of, terms_of
from seenit.media.files import UNNAMED
from seenit.media.photos import PhotoSource, read_photo
from seenit.records.items import Position
from seenit.records.results import Result
from seenit.wire import landmarks as messages
from seenit.wire.codebooks import Codebook, decode_codebook
from seenit.wire.header import digest_of
from seenit.wire.pictures import encode_picture

_CACHED = 64  # codebooks, and positions
_ATTEMPTS = 3
_PATCH_RADIUS = 5.0  # in a feature's scales
_MOST_PATCHES = 64


@dataclass(frozen=True, eq=False)
class _Held:
    tag: int
    book: Codebook
    n_bytes: int

    @classmethod
    def of(cls, packet: bytes, tag: int, model: Model) -> "_Held":
        return cls(tag, decode_codebook(packet, tag, model), len(packet))


class LandmarkDevice:
    """Remembers the codebooks that it has fetched, and the regions of where it has been. Thread-safe."""

    def __init__(self, link: BaseLandmarks, model: Model) -> None:
        self.link, self.model = link, model
        self.books: dict[tuple[int, str, int | None], _Held] = {}
        self.directions: dict[bytes, Reply] = {}  # by position message

    def search(self, photo: PhotoSource, near: Position | None, options: LandmarkOptions) -> LandmarkResult:
        started, opened = time.perf_counter(), read_photo(photo)
        if (position := near or opened.position) is None:
            raise InputError(f"{opened.name or UNNAMED} has no position: give one with --near or `near`.")
        result = self.ask(Query.from_photo(opened, self.model), position, options)
        return replace(result, query=opened.name, ms=1000 * (time.perf_counter() - started))

    def ask(self, query: Query, position: Position, options: LandmarkOptions) -> LandmarkResult:
        """Like `search`, for a photo that has been described already."""
        return _Conversation(self, query, position, options).run()


class _Conversation:
    """The messages about one photo, and their cost."""

    def __init__(
        self, device: LandmarkDevice, query: Query, position: Position, options: LandmarkOptions
    ) -> None:
        self._device, self._model, self._query = device, device.model, query
        self._terms = terms_of(query, self._model.vocabulary)
        self._bag = bag_of(self._terms, self._model.vocabulary)
        self._position, self._options = position, options
        self._where = messages.encode_position(position, self._model)
        self._used: dict[int, _Held] = {}
        self._region: int | None = None
        self._step: Step = "position"
        self._sent_bytes = self._code_bits = self._position_bits = self._fetched_bytes = 0

    def run(self) -> LandmarkResult:
        reply = self._short_codes()
        budget = 0
        while reply.budget > budget and self._options.escalate:
            budget = reply.budget
            if reply.wants == "picture" and (answered := self._send_picture(budget)):
                reply = answered
            elif not reply.only_picture:
                reply = self._send_features(budget, reply.receipt)
        answer = Result("none", 0.0) if reply.result is None else reply.result
        return LandmarkResult(
            **vars(replace(answer, sent_bytes=self._sent_bytes, query_size=self._query.size)),
            near=self._position,
            region=self._region,
            step=self._step,
            code_bits=self._code_bits,
            position_bits=self._position_bits,
            codebook_bits=8 * sum(held.n_bytes for held in self._used.values()),
            fetched_bytes=self._fetched_bytes,
            outdated=reply.outdated,
            patches=self._patches() if self._options.patches and self._used else (),
        )

    def _short_codes(self) -> Reply:
        """Start again from the position whenever a codebook turns out to be stale."""
        for _ in range(_ATTEMPTS):
            self._used.clear()
            directions = self._directions()
            try:
                reply = self._send_codes(directions.tags) if directions.tags else directions
            except NotFoundError:
                reply = Reply(wants="position")
            if reply.wants != "position":
                return reply
            self._device.directions.clear()
        raise RemoteError("The codebooks keep changing: search again when the build has finished.")

    def _directions(self) -> Reply:
        if (reply := self._device.directions.get(self._where)) is None:
            reply = self._send("position", self._where)
            self._position_bits += messages.POSITION_BITS
            if reply.tags:
                _remember(self._device.directions, self._where, reply)
        self._region = reply.region
        return reply

    def _send_codes(self, tags: tuple[int, ...]) -> Reply:
        """Try the nearest region with a code of its own length, then all regions here with the longest."""
        nearest, most = self._held(tags[0]), self._options.bits
        bits = min(nearest.book.first_bits, most) if self._options.escalate else most
        reply = self._send_code("code", [nearest], bits, longest=bits == most and len(tags) == 1)
        if reply.wants == "longer code":
            reply = self._send_code("longer code", [*map(self._held, tags)], most, longest=True)
        return reply

    def _send_code(self, step: Step, held: list[_Held], bits: int, longest: bool) -> Reply:
        books, final = [(each.tag, each.book) for each in held], not self._options.escalate
        packet, code_bits = messages.encode_codes(
            books, self._bag, bits, self._model, final=final, longest=longest
        )
        self._code_bits = max(self._code_bits, code_bits)
        return self._send(step, packet)

    def _send_features(self, budget: int, receipt: int | None) -> Reply:
        """Add to the features that the server has, or send a whole `budget` if it has none."""
        if receipt is None:
            self._instalments.start_again()
        query = self._instalments.up_to(budget).tobytes()
        reply = self._send(
            "features", messages.encode_features(self._position, budget, query, self._model, receipt)
        )
        forgotten = receipt is not None and reply.result is None
        return self._send_features(budget, None) if forgotten else reply

    def _send_picture(self, budget: int) -> Reply | None:
        """Send nothing if no picture may go up, or none fits."""
        photo = self._query.photo
        if not (self._options.picture and photo and (picture := encode_picture(photo.grey, budget))):
            return None
        return self._send("picture", messages.encode_pixels(self._position, photo.size, picture, self._model))

    def _send(self, step: Step, packet: bytes) -> Reply:
        self._step = step
        self._sent_bytes += len(packet)
        return self._device.link.exchange(packet, self._options.top)

    def _held(self, tag: int) -> _Held:
        key = tag, self._options.codebook, self._options.codebook_bits
        if (held := self._device.books.get(key)) is None:
            held = self._kept(*key) or self._fetch(*key)
        _remember(self._device.books, key, held)
        self._used[tag] = held
        return held

    def _kept(self, tag: int, form: str, bits: int | None) -> _Held | None:
        packet = self._device.link.kept_codebook(tag, form, bits)
        with suppress(InputError):  # what came down may have been a hotspot's login page
            return _Held.of(packet, tag, self._model) if packet else None
        return None

    def _fetch(self, tag: int, form: str, bits: int | None) -> _Held:
        packet = self._device.link.codebook(tag, form, bits)
        self._fetched_bytes += len(packet)
        return _Held.of(packet, tag, self._model)

    @functools.cached_property
    def _instalments(self) -> Instalments:
        worth = self._worth.sum(1) if self._used else None
        return Instalments(self._query, worth, self._model.vocabulary, digest_of(self._model, LOCAL))

    @functools.cached_property
    def _worth(self) -> F64:
        """(N, 4) how much each of the photo's terms counts in the codebooks."""
        return np.sum([held.book.worth(self._bag)[self._terms] for held in self._used.values()], axis=0)

    def _patches(self) -> tuple[Patch, ...]:
        worth = self._worth
        rows = np.argsort(-worth.sum(1), kind="stable")[: min(worth.any(1).sum(), _MOST_PATCHES)]
        table = (self._query.keypoints.table[rows, :3].astype(float) * (1, 1, _PATCH_RADIUS)).round(1)
        words = self._terms[rows, worth[rows].argmax(1)]
        return tuple(map(Patch, *table.T.tolist(), words.tolist()))


def _remember(cache: dict, key: object, value: object) -> None:
    """Keep the most recently used."""
    cache.pop(key, None)
    cache[key] = value
    for oldest in list(cache)[:-_CACHED]:
        cache.pop(oldest, None)
