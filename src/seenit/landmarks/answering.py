"""The server's side of a landmark search: an answer to each message, and a request for more if in doubt."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from sqlite3 import Connection

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import NotFoundError
from seenit.jit.arrays import F64
from seenit.landmarks import decoding, storage
from seenit.landmarks.records import Reply
from seenit.landmarks.survey import Survey
from seenit.records.items import Position
from seenit.records.options import Filter, SearchRequest
from seenit.records.results import Hit, Result
from seenit.store.views import read_references
from seenit.wire.codebooks import Codebook, PoolBook, decode_codebook
from seenit.wire.landmarks import (
    CodesMessage,
    FeaturesMessage,
    PictureMessage,
    PositionMessage,
    decode_message,
)
from seenit.wire.pictures import decode_picture
from seenit.wire.queries import decode_query

Recognise = Callable[[Query, SearchRequest], Result]

SURE = 0.98  # the confidence at which a short code is answer enough
# Below it, these budgets in bytes are asked for in turn. The larger ones confirm more as pixels.
FEW_FEATURES, MORE_FEATURES, SMALL_PICTURE, SHARP_PICTURE = 250, 700, 4000, 12_000
_MOST_HITS = 1000


class Answerer:
    """Answers one message, from one snapshot. The server keeps nothing of a device between messages."""

    def __init__(self, connection: Connection, survey: Survey, model: Model, top: int) -> None:
        self._connection, self._survey, self._model, self._top = connection, survey, model, top
        self._stored: dict[int, storage.StoredCodebooks] = {}

    def answer(self, packet: bytes, recognise: Recognise) -> Reply:
        try:
            message = decode_message(packet, self._model, self._codebook)
        except NotFoundError:
            return Reply(wants="position")
        if isinstance(message, PositionMessage):
            return self._direct(message)
        if isinstance(message, CodesMessage):
            return self._decode(message)
        if isinstance(message, FeaturesMessage):
            return self._verify_features(message, recognise)
        return self._verify_picture(message, recognise)

    def _codebook(self, tag: int, form: str) -> Codebook:
        self._stored[tag] = storage.read_codebooks(self._connection, tag)
        return decode_codebook(self._stored[tag].packets[form], tag, self._model)

    def _direct(self, message: PositionMessage) -> Reply:
        changed = self._survey.changed_at(message.position)
        if regions := self._survey.regions_at(message.position):
            tags = tuple(self._survey.tags[region] for region in regions)
            return Reply(tags=tags, region=regions[0], outdated=changed)
        if changed:  # the only photos here are too new to have a region
            return Reply(wants="features", budget=MORE_FEATURES, outdated=True)
        return Reply(Result("none", 0.0))

    def _decode(self, message: CodesMessage) -> Reply:
        regions = [self._stored[tag].region for tag, _, _ in message.codes]
        evidence = [self._evidence(*code) for code in message.codes]
        ranking = self._ranking(regions, decoding.posterior(evidence))
        outdated = self._survey.changed_in(regions)
        confidence = ranking[0][0] if ranking else 0.0
        if message.final and ranking and any(code.any() for _, _, code in message.codes):
            return Reply(Result("likely", confidence, self._hits(ranking)), outdated=outdated)
        if message.final:
            return Reply(Result("none", 0.0), outdated=outdated)
        if confidence >= SURE and not outdated:
            return Reply(Result("likely", confidence, self._hits(ranking[:1])))
        if message.longest or outdated:
            return Reply(wants="features", budget=FEW_FEATURES, outdated=outdated)
        return Reply(wants="longer code")

    def _evidence(self, tag: int, book: Codebook, code: np.ndarray) -> F64:
        if isinstance(book, PoolBook):
            return decoding.pool_evidence(code, self._stored[tag].owners)
        return decoding.word_evidence(code, self._stored[tag].weights)

    def _ranking(self, regions: list[int], chances: list[F64]) -> list[tuple[float, list[int]]]:
        """Return each landmark's chance and views, best first. A label may lie in several regions."""
        shares: dict[Hashable, dict[tuple[int, int], float]] = {}
        views: dict[Hashable, list[int]] = {}
        for region, its_chances in zip(regions, chances, strict=True):
            for view, landmark, label in storage.read_members(self._connection, region):
                shares.setdefault(label or (region, landmark), {})[region, landmark] = its_chances[landmark]
                views.setdefault(label or (region, landmark), []).append(view)
        ranking = [(float(sum(shares[name].values())), views[name]) for name in views]
        return sorted(ranking, key=lambda entry: -entry[0])

    def _hits(self, ranking: list[tuple[float, list[int]]]) -> tuple[Hit, ...]:
        scored = [(view, chance) for chance, views in ranking for view in views][: min(self._top, _MOST_HITS)]
        references = read_references(self._connection, [view for view, _ in scored])
        pairs = zip(references, scored, strict=True)
        return tuple(reference.view.to_hit(score=round(chance, 4)) for reference, (_, chance) in pairs)

    def _verify_features(self, message: FeaturesMessage, recognise: Recognise) -> Reply:
        result = self._verify(decode_query(message.query, self._model), message.position, recognise)
        reply = Reply(result, outdated=self._survey.changed_at(message.position))
        if result.verdict == "match" or message.budget >= SMALL_PICTURE:
            return reply
        if message.budget < MORE_FEATURES:
            return replace(reply, wants="features", budget=MORE_FEATURES)
        return replace(reply, wants="picture", budget=SMALL_PICTURE)

    def _verify_picture(self, message: PictureMessage, recognise: Recognise) -> Reply:
        """The query drops its `photo`, which is too small and grey for the checks of colour and detail."""
        query = replace(Query.from_photo(decode_picture(message.picture), self._model), photo=None)
        result = self._verify(query, message.position, recognise)
        hits = tuple(_enlarged(hit, np.divide(message.size, query.size)) for hit in result.hits)
        result = replace(result, hits=hits, query_size=message.size)
        reply = Reply(result, outdated=self._survey.changed_at(message.position))
        came_close = not result and result.confidence > 0  # some view could be placed, but not confirmed
        if came_close and len(message.picture) <= SMALL_PICTURE:
            return replace(reply, wants="picture", budget=SHARP_PICTURE)
        return reply

    def _verify(self, query: Query, position: Position, recognise: Recognise) -> Result:
        nearby = Filter(near=position, radius_m=self._survey.radius_at(position))
        result = recognise(query, SearchRequest(top=self._top, filter=nearby))
        if result.verdict == "likely":  # features are picked to suit a guess, so only geometry counts
            return Result("none", 0.0, complete=result.complete)
        return result


def _enlarged(hit: Hit, zoom: F64) -> Hit:
    return replace(hit, outline=hit.outline and tuple(map(tuple, (hit.outline * zoom).round(1).tolist())))
