"""The first step of a search: the views most worth verifying, by votes from the inverted file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seenit.arrays import F32, I64, U16, U32, U64, Bool
from seenit.codes.vocabulary import VECTOR_SIZE, Vocabulary
from seenit.kernels import kernel, lowest_bit
from seenit.lanes import WIDTH, add_up, load, near_bits, prefetch, signs, splat
from seenit.search.postings import POSE_BITS, poses_of
from seenit.search.query import Query
from seenit.search.shelf import Part

_WORDS = 6  # read for each of the query's features
_CELLS = 3  # of the vocabulary, in which those are looked for
_FLIPS = 2  # of a split list's bits, this many of the least sure are tried both ways
_MAX_DISTANCE = 23  # bits in which residuals may differ
_LEAST = 0.25  # cosine between residuals at which a vote starts to count
_BURST = 0.7  # how strongly a feature is discounted for its popularity
_DAMP = 0.05  # the popularity below which that stops mattering
_NORM = 0.3  # how strongly a view is discounted for its number of features
_FINALISTS = 200  # views of each part whose votes are checked for agreeing in angle and scale
_SAME = 0.8  # the cosine between an offset and its own signs
_LISTS_AHEAD = 6  # are fetched from memory while one is read
_CLOSE = np.dtype([("posting", np.int64), ("feature", np.int32), ("weight", np.float32)])
_VOTE = np.dtype([("row", np.int32), ("feature", np.int32), ("pose", np.int32), ("weight", np.float32)])


@dataclass(frozen=True)
class Candidate:
    view_id: int
    score: float


@dataclass(frozen=True, eq=False)
class Ballot:
    """A query as the inverted file reads it: N features, each with its k nearest words."""

    words: U16  # (N, k)
    residuals: U64  # (N, k)
    offsets: F32  # (N, k, 64) the residuals before they were cut to signs
    poses: U32  # (N,)

    @classmethod
    def of(cls, query: Query, vocabulary: Vocabulary) -> "Ballot":
        words = vocabulary.nearest_words(query.vectors, _WORDS, _CELLS)
        poses = poses_of(query.keypoints, max(query.region[2:]))
        return cls(words, *vocabulary.residuals(query.vectors, words), poses)


@dataclass(frozen=True, eq=False)
class Votes:
    """What one part of the index says of a ballot."""

    part: Part
    votes: np.ndarray  # of _VOTE: each feature's best match in each view
    popularity: F32  # (N,) the weight of each feature's votes; summed over parts, the collection's statistics
    n_read: int  # postings

    @classmethod
    def cast(cls, ballot: Ballot, part: Part) -> "Votes":
        postings = part.postings
        n_words = (len(postings.starts) - 1) >> postings.split_bits
        if ballot.words.max(initial=0) >= n_words or part.allowed.shape != postings.view_ids.shape:
            raise ValueError("the ballot, the postings and their filter do not belong together")
        spans = _spans(ballot.words, ballot.residuals, ballot.offsets, postings.starts, postings.split_bits)
        np.clip(spans, 0, len(postings.entries), out=spans)  # a damaged file must not lead outside itself
        allowed = np.asarray(part.allowed, np.bool_).view()
        allowed.flags.writeable = False
        close = _scan(spans, ballot.residuals, ballot.offsets, postings.residuals)
        votes, popularity = _vote(close, ballot.poses, postings.entries, allowed)
        return cls(part, votes, popularity, int((spans[..., 1] - spans[..., 0]).sum()))

    def best(self, popularity: F32, count: int) -> list[Candidate]:
        """Return the part's best views. Given the same `popularity`, scores are comparable across parts."""
        postings = self.part.postings
        # A feature that matches everywhere says little (Jégou et al. 2009, "burstiness").
        worth = ((popularity + _DAMP) ** -_BURST).astype(np.float32)
        totals = _total_votes(self.votes, worth, len(postings.view_ids))
        rows = np.flatnonzero(totals > 0)
        fairness = (np.maximum(postings.sizes[rows], 100) / 1000) ** -_NORM
        if len(rows) > max(count, _FINALISTS):
            top = np.argpartition(-totals[rows] * fairness, max(count, _FINALISTS))[: max(count, _FINALISTS)]
            rows, fairness = rows[top], fairness[top]
        scores = _agreeing_votes(self.votes, worth, rows, len(totals)) * fairness
        order = np.lexsort((rows, -scores))[:count]
        return list(map(Candidate, postings.view_ids[rows[order]].tolist(), scores[order].tolist()))


def shortlist(query: Query, parts: Sequence[Part], vocabulary: Vocabulary, count: int) -> list[Candidate]:
    """Return up to `count` views, best first."""
    ballot = Ballot.of(query, vocabulary)
    polls = [Votes.cast(ballot, part) for part in parts]
    popularity = sum((poll.popularity for poll in polls), np.zeros(len(ballot.words), np.float32))
    candidates = [candidate for poll in polls for candidate in poll.best(popularity, count)]
    return sorted(candidates, key=lambda candidate: (-candidate.score, candidate.view_id))[:count]


@kernel
def _spans(words: U16, residuals: U64, offsets: F32, starts: I64, split_bits: int) -> I64:
    """Return (N, k, lists, 2): where each list that a feature's word leads to starts and ends."""
    n_flips = min(split_bits, _FLIPS)
    spans = np.empty((*words.shape, 1 << n_flips, 2), np.int64)
    lists = np.empty(1 << n_flips, np.int64)
    for feature in range(words.shape[0]):
        for rank in range(words.shape[1]):
            low = np.int64(residuals[feature, rank] & np.uint64((1 << split_bits) - 1))
            lists[0], flipped = np.int64(words[feature, rank]) << split_bits | low, 0
            for flip in range(n_flips):
                doubtful, least = 0, np.inf
                for bit in range(split_bits):
                    if not flipped >> bit & 1 and abs(offsets[feature, rank, bit]) < least:
                        doubtful, least = bit, abs(offsets[feature, rank, bit])
                flipped |= 1 << doubtful
                for known in range(1 << flip):
                    lists[(1 << flip) + known] = lists[known] ^ 1 << doubtful
            for probe, number in enumerate(lists):
                spans[feature, rank, probe, 0], spans[feature, rank, probe, 1] = (
                    starts[number],
                    starts[number + 1],
                )
    return spans


@kernel
def _scan(spans: I64, asked: U64, offsets: F32, residuals: U64) -> np.ndarray:
    """Return the postings that are close to the (N, k) `asked` residuals, in the order of the features."""
    n_words, n_lists = spans.shape[1], spans.shape[2]
    lists, flat = spans.reshape(-1, 2), asked.ravel()
    close, count = np.empty(64 * len(asked), _CLOSE), 0
    for number in range(len(lists)):
        if number + _LISTS_AHEAD < len(lists):
            start, end = lists[number + _LISTS_AHEAD, 0], lists[number + _LISTS_AHEAD, 1]
            for at in range(start, min(end + 7, start + 256), 8):
                prefetch(residuals, at)
        start, end, probe = lists[number, 0], lists[number, 1], number // n_lists
        if count + end - start > len(close):
            close = _enlarged(close, 2 * len(close) + end - start)
        count = _scan_list(residuals, start, end, flat[probe], offsets, probe, probe // n_words, close, count)
    return close[:count]


@kernel(inline=True)
def _scan_list(
    residuals: U64,
    start: int,
    end: int,
    asked: int,
    offsets: F32,
    probe: int,
    feature: int,
    close: np.ndarray,
    count: int,
) -> int:
    for block in range(start, end, 4 * WIDTH):
        near = 0
        for at in range(0, 4 * WIDTH, WIDTH):  # 64 at once, since each look at `near` may be mispredicted
            near |= near_bits(residuals, block + at, end, asked, _MAX_DISTANCE) << at
        while near:
            posting = block + lowest_bit(near)
            near &= near - 1
            excess = (_cosine(offsets, probe * VECTOR_SIZE, residuals[posting]) - _LEAST) / (_SAME - _LEAST)
            close[count].posting, close[count].feature, close[count].weight = (
                posting,
                feature,
                excess * excess,
            )
            count += excess > 0
    return count


@kernel
def _vote(close: np.ndarray, poses: U32, entries: U32, allowed: Bool) -> tuple[np.ndarray, F32]:
    """Give each feature one vote in each allowed view, for its closest posting there."""
    votes, count = np.empty(len(close), _VOTE), 0
    latest = np.zeros(len(allowed), np.int32)  # one past each view's latest vote
    popularity = np.zeros(len(poses), np.float32)
    first_vote, feature = 0, -1
    for index in range(len(close)):
        prefetch(entries, close[min(index + 32, len(close) - 1)].posting)
        if close[index].feature != feature:
            first_vote, feature = count, close[index].feature
        entry, weight = entries[close[index].posting], close[index].weight
        row = entry >> POSE_BITS
        if row >= len(allowed) or not allowed[row]:
            continue
        if latest[row] <= first_vote:
            votes[count].row, votes[count].feature, votes[count].weight = row, feature, 0
            count += 1
            latest[row] = count
        vote = votes[latest[row] - 1]
        if weight >= vote.weight:
            popularity[feature] += weight - vote.weight
            vote.weight, vote.pose = weight, _change_of_pose(entry, poses[feature])
    return votes[:count], popularity


@kernel(inline=True)
def _cosine(offsets: F32, start: int, residual: int) -> float:
    total = splat(0)
    for at in range(0, VECTOR_SIZE, WIDTH):
        total += load(offsets, start + at) * signs(np.uint16(residual >> np.uint64(at)))
    return add_up(total) / np.sqrt(VECTOR_SIZE)


@kernel(inline=True)
def _change_of_pose(stored: int, asked: int) -> int:
    """Return a cell of a 16×16 grid: the turn in 16ths above the zoom in octaves."""
    turn = ((np.int64(asked) >> 4) - (np.int64(stored) >> 4) & 63) >> 2
    return turn << 4 | (np.int64(asked & 15) - np.int64(stored & 15) + 16) >> 1


@kernel
def _enlarged(close: np.ndarray, size: int) -> np.ndarray:
    larger = np.empty(size, _CLOSE)
    for index in range(len(close)):
        larger[index] = close[index]
    return larger


@kernel
def _total_votes(votes: np.ndarray, worth: F32, n_views: int) -> F32:
    totals = np.zeros(n_views, np.float32)
    for vote in votes:
        totals[vote.row] += vote.weight * worth[vote.feature]
    return totals


@kernel
def _agreeing_votes(votes: np.ndarray, worth: F32, rows: I64, n_views: int) -> F32:
    """For each of `rows`, weigh the votes that agree on a turn, within 45°, and a zoom, within two octaves."""
    places = np.zeros(n_views, np.int32)
    for place, row in enumerate(rows):
        places[row] = place + 1
    grids = np.zeros((len(rows) + 1, 257 + 16), np.float32)
    for vote in votes:
        grids[places[vote.row], vote.pose] += vote.weight * worth[vote.feature]
    scores = np.zeros(len(rows), np.float32)
    for place in range(len(rows)):
        grid = grids[place + 1]
        for cell in range(16):
            grid[256 + cell] = grid[cell]  # turns wrap round
        best = np.float32(0)
        for cell in range(256):
            best = max(best, grid[cell] + grid[cell + 1] + grid[cell + 16] + grid[cell + 17])
        scores[place] = best
    return scores
