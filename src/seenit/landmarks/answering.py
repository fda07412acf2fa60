"""The server's side of a landmark search: an answer to each message, and a request for more if in doubt."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from sqlite3 import Connection

import numpy as np

from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.errors import NotFoundError
from seenit.jit.arrays import F64
from seenit.landmarks import decoding, doubt, storage
from seenit.landmarks.instalments import BUDGETS, Receipts, joined
from seenit.landmarks.records import Reply, Step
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

Recognise = Callable[[Query, SearchRequest], Result]

SMALL_PICTURE, SHARP_PICTURE = BUDGETS[-1], 12_000  # bytes
_CLEAR = 0.8  # the chance from which a first code guides the choice of features well enough
_CLOSE = 0.02  # the chance from which a sharper picture may be confirmed
_MOST_HITS = 1000


class Answerer:
    """Answers one message, from one snapshot. A code alone names nothing, unless it is final:

    a stranger with the right texture outscores most true views.
    """

    def __init__(self, connection: Connection, survey: Survey, model: Model, top: int) -> None:
        self._connection, self._survey, self._model, self._top = connection, survey, model, top
        self._stored: dict[int, storage.StoredCodebooks] = {}

    def answer(self, packet: bytes, recognise: Recognise, receipts: Receipts) -> Reply:
        try:
            message = decode_message(packet, self._model, self._codebook)
        except NotFoundError:
            return Reply(wants="position")
        if isinstance(message, PositionMessage):
            return self._direct(message)
        if isinstance(message, CodesMessage):
            return self._decode(message)
        if isinstance(message, FeaturesMessage):
            return self._weigh_features(message, recognise, receipts)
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
            return Reply(wants="features", budget=BUDGETS[0], outdated=True)
        return Reply(Result("none", 0.0))

    def _decode(self, message: CodesMessage) -> Reply:
        regions = [self._stored[tag].region for tag, _, _ in message.codes]
        evidence = [self._evidence(*code) for code in message.codes]
        ranking = self._ranking(
            regions, decoding.posterior(evidence, decoding.TRUST[message.codes[0][1].form])
        )
        outdated = self._survey.changed_in(regions)
        confidence = ranking[0][0] if ranking else 0.0
        if message.final and ranking and any(code.any() for _, _, code in message.codes):
            return Reply(Result("likely", confidence, self._hits(ranking)), outdated=outdated)
        if message.final:
            return Reply(Result("none", 0.0), outdated=outdated)
        if confidence >= _CLEAR or message.longest or outdated:
            return Reply(wants="features", budget=BUDGETS[0], outdated=outdated)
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

    def _weigh_features(self, message: FeaturesMessage, recognise: Recognise, receipts: Receipts) -> Reply:
        outdated = self._survey.changed_at(message.position)
        earlier = () if message.receipt is None else receipts.redeem(message.receipt)
        if earlier is None:
            return Reply(wants="features", budget=message.budget, outdated=outdated)
        query = joined(packets := (*earlier, message.query), self._model)
        top = max(self._top, doubt.SHORTLIST)
        found = recognise(
            query, SearchRequest(top=top, unverified=True, filter=self._nearby(message.position))
        )
        views = np.array([hit.view for hit in doubt.shortlist_of(found)], np.int64)
        suspects = doubt.suspects_of(query, found, storage.read_codes(self._connection, views), self._model)
        n_photos = len(self._survey.photos.around(message.position))
        result = doubt.verdict_on(found, suspects, n_photos, message.budget)
        result = replace(result, hits=result.hits[: self._top], related=result.related[: self._top])
        reply = Reply(result, outdated=outdated)
        if result or message.budget >= BUDGETS[-1]:
            return reply
        if not doubt.is_open(result.confidence, message.budget):
            return replace(reply, wants="picture", budget=SMALL_PICTURE, only_picture=True)
        budget = next(each for each in BUDGETS if each > message.budget)
        wants: Step = "picture" if budget == SMALL_PICTURE else "features"
        return replace(reply, wants=wants, budget=budget, receipt=receipts.keep(packets))

    def _verify_picture(self, message: PictureMessage, recognise: Recognise) -> Reply:
        """The query drops its `photo`, which is too small and grey for the checks of colour and detail."""
        query = replace(Query.from_photo(decode_picture(message.picture), self._model), photo=None)
        result = recognise(query, SearchRequest(top=self._top, filter=self._nearby(message.position)))
        if result.verdict == "likely":  # by votes alone, which a picture has enough features to do without
            result = replace(result, verdict="none", confidence=0.0, hits=())
        zoom = np.divide(message.size, query.size)
        hits, related = (
            tuple(_enlarged(hit, zoom) for hit in each) for each in (result.hits, result.related)
        )
        result = replace(result, hits=hits, related=related, query_size=message.size)
        reply = Reply(result, outdated=self._survey.changed_at(message.position))
        came_close = not result and (result.confidence >= _CLOSE or result.related)
        if came_close and len(message.picture) <= SMALL_PICTURE:
            return replace(reply, wants="picture", budget=SHARP_PICTURE)
        return reply

    def _nearby(self, position: Position) -> Filter:
        return Filter(near=position, radius_m=self._survey.radius_at(position))


def _enlarged(hit: Hit, zoom: F64) -> Hit:
    return replace(hit, outline=hit.outline and tuple(map(tuple, (hit.outline * zoom).round(1).tolist())))
