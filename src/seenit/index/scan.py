"""Hamming embedding: reading a probe plan's lists in one part of the inverted file.

Postings within the Hamming threshold are weighed asymmetrically, by the cosine between the query's
unquantised residual and their bits. Weak ones are dropped and the rest squared, like the selective match
kernel of Tolias, Avrithis and Jégou (2013).
"""

import numpy as np

from seenit.codes.vocabulary import VECTOR_SIZE
from seenit.index.checksums import BlockChecksums
from seenit.index.postings import POSE_BITS, Postings
from seenit.index.probes import LEAST, SAME, ProbePlan
from seenit.jit.arrays import F32, I32, I64, U16, U32, U64, Bool, read_only
from seenit.jit.kernels import kernel, lowest_bit, popcount
from seenit.jit.lanes import WIDTH, add_up, load, near_bits, prefetch, signs, splat

VOTE = np.dtype([("row", np.int32), ("feature", np.int32), ("pose", np.int32), ("weight", np.float32)])
_CLOSE = np.dtype([("posting", np.int64), ("probe", np.int32), ("weight", np.float32)])
_SPANS_AHEAD = 6  # are fetched from memory while one is read
_ROOM = 2**16  # for close postings, which is nearly always enough


def scan(
    plan: ProbePlan, postings: Postings, allowed: Bool, checksums: BlockChecksums | None
) -> tuple[np.ndarray, F32, int]:
    """Return each feature's best `VOTE` in each allowed view, their (N,) weight, and the postings read."""
    n_words = (len(postings.starts) - 1) >> postings.split_bits
    if plan.words.max(initial=0) >= n_words or allowed.shape != postings.view_ids.shape:
        raise ValueError("the probe plan, the postings and their filter do not belong together")
    spans = _spans(plan.words, plan.residuals, plan.trusted, postings.split_bits)
    if checksums is not None:
        checksums.verify(postings.starts, spans[:, 1], spans[:, 2], extra=1)
    n_read = _look_up(spans, postings.starts, len(postings.entries))
    if checksums is not None:
        checksums.expect(postings.residuals, spans[:, 1], spans[:, 2])
    close = _close(spans, postings.residuals, plan)
    if checksums is not None:
        checksums.verify(postings.residuals, spans[:, 1], spans[:, 2], expected=True)
        checksums.verify(postings.entries, close["posting"], close["posting"], extra=1)
    allowed = read_only(np.asarray(allowed, np.bool_))
    return *_vote(close, plan.features, plan.poses, postings.entries, allowed), n_read


def list_lengths(words: U16, postings: Postings, checksums: BlockChecksums | None) -> I64:
    """Return how many postings each of the `words` has."""
    first = words.astype(np.int64) << postings.split_bits
    last = first + (1 << postings.split_bits)
    if checksums is not None:
        ends = np.column_stack((first, last))  # strided columns, like a scan's: one kernel serves
        checksums.verify(postings.starts, ends[:, 0], ends[:, 1], extra=1)
    return postings.starts[last] - postings.starts[first]


@kernel
def _spans(words: U16, residuals: U64, trusted: I64, split_bits: int) -> I64:
    """Return (S, 3): a probe, and the first and one past the last of a run of lists that agree with it."""
    every = (1 << split_bits) - 1
    count = 0
    for mask in trusted:
        count += 1 << popcount(every & ~mask & -_run(mask, split_bits))
    spans, count = np.empty((count, 3), np.int64), 0
    for probe, mask in enumerate(trusted):
        run = _run(mask, split_bits)
        free, flips = every & ~mask & -run, 0
        first = np.int64(words[probe]) << split_bits | np.int64(residuals[probe]) & mask & every
        for _ in range(1 << popcount(free)):
            spans[count, 0], spans[count, 1], spans[count, 2] = probe, first | flips, (first | flips) + run
            count += 1
            flips = flips - free & free  # the next subset
    return spans


@kernel(inline=True)
def _run(trusted: int, split_bits: int) -> int:
    """Return how many neighbouring lists differ only in bits below the lowest trusted one."""
    return 1 << lowest_bit(trusted | 1 << split_bits)


@kernel
def _look_up(spans: I64, starts: I64, n_postings: int) -> int:
    """Turn the spans' lists into postings, and count those. A damaged file must not lead outside itself."""
    count = 0
    for span in range(len(spans)):
        prefetch(starts, spans[min(span + 32, len(spans) - 1), 1])
        start = min(max(starts[spans[span, 1]], 0), n_postings)
        end = min(max(starts[spans[span, 2]], start), n_postings)
        spans[span, 1], spans[span, 2] = start, end
        count += end - start
    return count


def _close(spans: I64, residuals: U64, plan: ProbePlan) -> np.ndarray:
    """Return the postings that are close to their probes, in the order of the probes."""
    asked = plan.residuals, plan.trusted, plan.offsets, plan.max_distances, plan.floors
    found = np.empty(0, _CLOSE)
    while len(spans):  # growing the array inside the kernel would have numba count references in its loop
        close = np.empty(max(_ROOM, len(found)) + spans[0, 2] - spans[0, 1], _CLOSE)
        n_spans, count = _read(spans, residuals, *asked, close)
        spans = spans[n_spans:]
        found = np.concatenate((found, close[:count])) if len(found) else close[:count]
    return found


@kernel
def _read(
    spans: I64,
    residuals: U64,
    asked: U64,
    trusted: I64,
    offsets: F32,
    max_distances: I64,
    floors: F32,
    close: np.ndarray,
) -> tuple[int, int]:
    """Fill `close` from as many spans as are sure to fit. Return how many spans, and postings, that is."""
    span, count = 0, 0
    while span < len(spans) and count + spans[span, 2] - spans[span, 1] <= len(close):
        probe, end = spans[span, 0], count
        max_distance, floor = max_distances[probe], floors[probe]
        while (
            span < len(spans)
            and spans[span, 0] == probe
            and end + spans[span, 2] - spans[span, 1] <= len(close)
        ):
            ahead = min(span + _SPANS_AHEAD, len(spans) - 1)
            for at in range(spans[ahead, 1], min(spans[ahead, 2] + 7, spans[ahead, 1] + 256), 8):
                prefetch(residuals, at)
            end = _near(residuals, spans[span, 1], spans[span, 2], asked[probe], max_distance, close, end)
            span += 1
        for index in range(count, end):
            posting = close[index].posting
            cosine = _cosine(offsets, probe * VECTOR_SIZE, residuals[posting])
            excess = (cosine - LEAST) / (SAME - LEAST)
            close[count].posting, close[count].probe, close[count].weight = posting, probe, excess * excess
            # A small part's lists are not split by every trusted bit.
            count += (cosine > floor) & (np.int64(residuals[posting] ^ asked[probe]) & trusted[probe] == 0)
    return span, count


@kernel(inline=True)
def _near(residuals: U64, start: int, end: int, asked: int, limit: int, close: np.ndarray, count: int) -> int:
    """Append the postings within `limit` bits of `asked` to `close`, and return its new count."""
    for block in range(start, end, 4 * WIDTH):
        near = 0
        for at in range(0, 4 * WIDTH, WIDTH):  # 64 at once, since each look at `near` may be mispredicted
            near |= near_bits(residuals, block + at, end, asked, limit) << at
        while near:
            close[count].posting = block + lowest_bit(near)
            near &= near - 1
            count += 1
    return count


@kernel
def _vote(
    close: np.ndarray, features: I32, poses: U32, entries: U32, allowed: Bool
) -> tuple[np.ndarray, F32]:
    """Keep each feature's best vote in each allowed view, so that a burst within a view counts once."""
    votes, count = np.empty(len(close), VOTE), 0
    latest = np.zeros(len(allowed), np.int32)  # one past each view's latest vote
    popularity = np.zeros(len(poses), np.float32)
    first_vote, feature = 0, -1
    for index in range(len(close)):
        prefetch(entries, close[min(index + 32, len(close) - 1)].posting)
        if features[close[index].probe] != feature:
            first_vote, feature = count, features[close[index].probe]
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
def _change_of_pose(stored: int, asked: int) -> np.int64:
    """Return a cell of a 16×16 grid: the turn in 16ths above the zoom in octaves."""
    turn = ((np.int64(asked) >> 4) - (np.int64(stored) >> 4) & 63) >> 2
    return turn << 4 | (np.int64(asked & 15) - np.int64(stored & 15) + 16) >> 1
