"""Finding the cuts in a run of frames, and following the camera between them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np

from seenit.jit.arrays import U8
from seenit.media.video import Frame
from seenit.video.proxy_frames import PREVIEW_SIDE, Comparison, ProxyFrame

_CUT = 0.7  # the least change at a cut
_STANDS_OUT = 0.25  # a cut must exceed the changes round it by this, since fast action changes much too
_CONTEXT = 3  # frames before a cut
_STILL = Comparison(0.0, (0.0, 0.0))


@dataclass(frozen=True, eq=False)
class Step:
    """A frame, with what is known of it from its neighbours."""

    frame: Frame
    end_s: float  # when the next frame replaces it
    preview: U8
    proxy: ProxyFrame
    cut: bool  # it is the first of a shot, or of a run of blank frames
    camera: tuple[float, float]  # how far the view has travelled, in pixels of a proxy frame


@dataclass(frozen=True, eq=False)
class _Seen:
    frame: Frame
    preview: U8
    proxy: ProxyFrame
    since_last: Comparison


def steps_of(frames: Iterable[Frame], last_end_s: Callable[[], float]) -> Iterator[Step]:
    """Judge each frame, one frame late. The first counts as a cut."""
    recent: deque[_Seen] = deque(maxlen=_CONTEXT)
    camera = 0.0, 0.0
    for seen, following in pairwise(chain(_compared(frames), [None])):
        if seen is None:
            return
        camera = camera[0] + seen.since_last.shift[0], camera[1] + seen.since_last.shift[1]
        end_s = following.frame.time_s if following else last_end_s()
        yield Step(seen.frame, end_s, seen.preview, seen.proxy, _is_cut(recent, seen, following), camera)
        recent.append(seen)


def _compared(frames: Iterable[Frame]) -> Iterator[_Seen]:
    last: ProxyFrame | None = None
    for frame in frames:
        preview = frame.photo(PREVIEW_SIDE).grey
        proxy = ProxyFrame.of(preview)
        yield _Seen(frame, preview, proxy, _STILL if last is None else _difference(last, proxy))
        last = proxy


def _difference(before: ProxyFrame, after: ProxyFrame) -> Comparison:
    comparison = after.against(before)
    if after.sharpness > 0.7 * before.sharpness:
        return comparison
    # A plain title has too little detail of its own to show that everything else has gone.
    return Comparison(max(comparison.change, before.against(after).change), comparison.shift)


def _is_cut(recent: deque[_Seen], seen: _Seen, following: _Seen | None) -> bool:
    if not recent or seen.proxy.blank != recent[-1].proxy.blank:
        return True
    if (change := seen.since_last.change) < _CUT:
        return False
    usual = float(np.median([each.since_last.change for each in recent]))
    if change < usual + _STANDS_OUT or (following and _is_action(seen, following)):
        return False
    # A flash or a glitch is no cut: the old picture comes back after it.
    across = [(recent[-1], following), (recent[-min(2, len(recent))], seen)]
    return all(_difference(a.proxy, b.proxy).change >= _CUT for a, b in across if b)


def _is_action(seen: _Seen, following: _Seen) -> bool:
    """Tell a sudden fast movement, which goes on, from a cut, which changes everything once."""
    return seen.since_last.change < min(following.since_last.change + _STANDS_OUT, 0.95)
