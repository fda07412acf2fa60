"""The search of a large collection, tried on small ones that are told that they are large."""

from dataclasses import replace

import numpy as np
import pytest

from seenit.codes.local import LocalCodes
from seenit.codes.model import Model
from seenit.codes.query import Query
from seenit.index import postings
from seenit.index.postings import Postings
from seenit.index.probes import LEAST, SAME, ProbePlan
from seenit.index.shortlist import Votes, elect, plan_for
from seenit.index.snapshot import IndexSegment
from seenit.media.photos import read_photo
from tests.pictures import picture

MILLION = 1_000_000 * 525  # postings


@pytest.fixture(scope="module")
def vocabulary():
    return Model.shipped().vocabulary


def described(pixels):
    return Query.from_photo(read_photo(np.ascontiguousarray(pixels)), Model.shipped())


@pytest.fixture(scope="module")
def codes(vocabulary):
    queries = [described(picture(seed)) for seed in range(12)]
    return [LocalCodes.of(each.size, each.keypoints, each.vectors, vocabulary) for each in queries]


@pytest.fixture(scope="module")
def query():
    return described(picture(5)[30:, 41:])


def part_of(codes, ids, vocabulary):
    built = Postings.build(np.array(ids), [codes[number] for number in ids], vocabulary.n_words)
    return IndexSegment(built, np.ones(len(ids), bool))


def slow_votes(plan, codes):
    votes = {}
    for row, view in enumerate(map(postings.indexed, codes)):
        for probe, posting in zip(*np.nonzero(plan.words[:, None] == view.words), strict=True):
            residual = int(view.residuals[posting])
            differing = residual ^ int(plan.residuals[probe])
            cosine = plan.offsets[probe] @ [1 if residual >> bit & 1 else -1 for bit in range(64)] / 8
            near = differing.bit_count() <= plan.max_distances[probe] and not differing & int(
                plan.trusted[probe]
            )
            if near and cosine > plan.floors[probe]:
                key = row, plan.features[probe]
                votes[key] = max(votes.get(key, 0), ((cosine - LEAST) / (SAME - LEAST)) ** 2)
    return votes


@pytest.mark.parametrize("n_postings", [0, MILLION // 100, MILLION])
@pytest.mark.parametrize("split_bits", [0, 1, 5, 8])
def test_votes_do_not_depend_on_how_lists_are_split(
    split_bits, n_postings, codes, query, vocabulary, monkeypatch
):
    monkeypatch.setattr(postings, "_split_bits", lambda _: split_bits)
    plan = ProbePlan.of(query.best(150), vocabulary, n_postings)
    votes = Votes.cast(plan, part_of(codes, range(8), vocabulary)).votes
    found = {(vote["row"], vote["feature"]): vote["weight"] for vote in votes}
    assert len(found) == len(votes) > 20
    assert found == pytest.approx(slow_votes(plan, codes[:8]), abs=1e-4)


def test_a_larger_collection_reads_a_smaller_share_and_still_finds_the_view(
    codes, query, vocabulary, monkeypatch
):
    monkeypatch.setattr(postings, "_split_bits", lambda _: 8)
    part = part_of(codes, [0, 1, 2, 3, 4, 5, 6], vocabulary)
    others = part_of(codes, [7, 8, 9, 10, 11], vocabulary)
    plans = [ProbePlan.of(query, vocabulary, size) for size in (0, MILLION // 20, MILLION)]
    everything, some, few = (Votes.cast(plan, others).n_read for plan in plans)
    assert everything > 1.5 * some and some > 2 * few
    for plan in plans:
        best, *rest = elect([Votes.cast(plan, part)], 2)
        assert best.view_id == 5 and all(best.score > 5 * each.score for each in rest)


@pytest.mark.parametrize("n_postings", [0, MILLION])
def test_scores_are_the_same_in_one_part_and_in_several(n_postings, codes, query, vocabulary):
    plan = ProbePlan.of(query, vocabulary, n_postings)
    whole = elect([Votes.cast(plan, part_of(codes, range(12), vocabulary), without=[3])], 12)
    polls = [Votes.cast(plan, part_of(codes, range(first, 12, 3), vocabulary), [3]) for first in range(3)]
    sent = [poll.finalists(3 * poll.popularity, 12) for poll in polls]
    scores = {each.view_id: each.score for each in elect(sent, 12)}
    assert 3 not in scores and scores == pytest.approx({each.view_id: each.score for each in whole}, rel=1e-4)


def test_nothing_to_ask_or_nothing_to_read_gives_no_candidates(codes, query, vocabulary):
    part = part_of(codes, [5], vocabulary)
    assert elect([Votes.cast(ProbePlan.of(query.best(0), vocabulary, MILLION), part)], 5) == []
    assert elect([Votes.cast(ProbePlan.of(query, vocabulary), replace(part, allowed=~part.allowed))], 5) == []
    assert elect([], 5) == []


def test_only_a_crowded_list_asks_more_of_its_votes(vocabulary, codes, query):
    word = codes[5].words[0]
    print_like = [replace(each, words=np.full_like(each.words, word)) for each in codes]
    parts = [part_of(codes, range(12), vocabulary), part_of(print_like, range(12), vocabulary)]

    plan = plan_for(query, parts, vocabulary, 0)

    assert word in plan.words
    assert plan.floors == pytest.approx(np.where(plan.words == word, 0.65, LEAST))
