"""Dividing shots into stretches that one sharp keyframe can stand for.

A stretch has two halves. In the first, the picture drifts from where the stretch began, and the best frame
so far is held as its keyframe. In the second, it drifts as far again from that keyframe. A still scene never
drifts, so it is one stretch, however long. Only a handful of frames are held at any time.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from seenit.video.filmstrips import FilmstripWriter
from seenit.video.shots import Step

_DRIFT = 0.15  # change × seconds that ends half a stretch: at once for a new picture, 1.5 s for a tenth
_NOISE = 0.03  # change below this is noise, and never ends a stretch
_REACH = 2  # pixels of a proxy frame by which a block may stray from the camera's motion
_FIRST_FRAME = 0.6  # a stretch's first frame is a worse keyframe than a later one by this factor


@dataclass(eq=False)
class Stretch:
    key: Step
    start_s: float
    end_s: float
    opens_shot: bool
    before: list[Step] = field(default_factory=list)  # the frames round the keyframe, nearest first
    after: list[Step] = field(default_factory=list)
    filmstrip: FilmstripWriter = field(default_factory=FilmstripWriter)


def stretches_of(steps: Iterable[Step], margin: int = 0) -> Iterator[Stretch]:
    """Yield the stretches that are not blank, each with up to `margin` frames on both sides of its key."""
    recent: deque[Step] = deque(maxlen=margin)
    growing: _Growing | None = None
    for step in steps:
        if step.cut:
            recent.clear()
        if growing and (step.cut or not growing.takes(step, recent)):
            yield growing.stretch
            growing = None
        if growing is None and not step.proxy.blank:
            growing = _Growing(step, recent, margin)
        if growing:
            growing.stretch.filmstrip.add(step.frame.time_s, step.end_s, step.preview)
        recent.appendleft(step)
    if growing:
        yield growing.stretch


class _Growing:
    def __init__(self, first: Step, recent: Sequence[Step], margin: int) -> None:
        self.stretch = Stretch(first, first.frame.time_s, first.end_s, first.cut, list(recent))
        self._first: Step | None = first  # None in the second half
        self._merit = _FIRST_FRAME * first.proxy.sharpness
        self._margin = margin

    def takes(self, step: Step, recent: Sequence[Step]) -> bool:
        """Extend the stretch by one frame, unless its keyframe cannot stand for that."""
        stretch = self.stretch
        drift = _drift(self._first or stretch.key, step)
        if drift >= 1 and self._first is None:
            return False
        if drift >= 1:
            self._first = None
            return self.takes(step, recent)
        stretch.end_s = step.end_s
        merit = step.proxy.sharpness * (_FIRST_FRAME + (1 - _FIRST_FRAME) * drift**0.5)
        if self._first and merit > self._merit:
            stretch.key, stretch.before, stretch.after, self._merit = step, list(recent), [], merit
        elif len(stretch.after) < self._margin:
            stretch.after.append(step)
        return True


def _drift(earlier: Step, later: Step) -> float:
    """Return 1 or more if one of two frames cannot stand for the other."""
    x, y = later.camera[0] - earlier.camera[0], later.camera[1] - earlier.camera[1]
    gained = later.proxy.against(earlier.proxy, (x, y), _REACH).change
    lost = earlier.proxy.against(later.proxy, (-x, -y), _REACH).change
    change = max(gained, lost)
    return change * (later.end_s - earlier.frame.time_s) / _DRIFT if change > _NOISE else 0.0
