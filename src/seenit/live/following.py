"""The quick part of a device: it carries outlines from frame to frame, and says when to look again.

Flow is smooth but drifts, and a look is true on average but noisy. So flow moves an outline, and each look
pulls it part of the way to where it was found. A look may take many frames: its findings are then caught up.
"""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from seenit.features.flow import FlowPyramid, flow_pyramid
from seenit.features.geometry import corners_of
from seenit.features.pose import Pose, pose_of, tallness
from seenit.features.surfaces import Homography, affine, inverted, moved, product, through_corners
from seenit.features.tracking import SIDE, flow_between
from seenit.jit.arrays import F64, U8
from seenit.live.spots import Spotting
from seenit.search.sightings import carried_corners

_LOOK_EVERY_S = 0.32
_LOOK_SOON_S = 0.09  # after a download, or the loss of an outline
_TRUST_S = 1.2  # how long an outline is followed without being verified again
_LASTING = 0.3  # the share of its points that must last: fewer may have stuck to whatever hid it
_KEPT_FRAMES = 24  # while a look is under way; beyond that, every second one is dropped
_PULL = 0.25  # the least share of the way that a look pulls an outline
_FAR = 0.04  # a gap, as a share of the matched part, that is no noise
_EXACT, _FADING = 24.0, 0.9  # inliers that place a thing well, and what a look leaves of the best count
_EASE_S = 0.2  # the time over which a pull is spread


@dataclass(frozen=True, eq=False)
class Shown:
    """A thing in view, as a device shows it."""

    view: int
    score: float
    inliers: int
    outline: Annotated[F64, 2]  # (4, 2) its corners in the frame
    outline_in_item: Annotated[F64, 2]  # (4, 2) the frame's corners in its picture
    pose: Pose | None


class FollowedItem:
    spot: Spotting  # the best estimate for the latest frame
    eased: Homography  # what is shown, which trails that
    verified_s: float
    n_looks: int
    n_points: int  # that it had when it was verified
    inliers: float  # the most that recent looks had: one with fewer is less exact
    pose: Pose | None

    def __init__(self, spot: Spotting, verified_s: float) -> None:
        self.spot, self.eased = spot, spot.frame_from_item
        self.verified_s, self.n_looks, self.pose = verified_s, 1, None
        self.inliers, self.n_points = float(spot.inliers), len(spot.xy)

    def follow(self, last: FlowPyramid, now: FlowPyramid, elapsed_s: float) -> bool:
        """Return false if the item is lost."""
        flow = flow_between(last, now, self.spot.xy)
        surface = flow.surface()
        if surface is None:
            return False
        motion, following = surface
        if following.sum() < _LASTING * self.n_points:
            return False
        self.spot = self.spot.carried(motion, flow.after[following])
        share = 1 - np.exp(-elapsed_s / _EASE_S)
        self.eased = _towards(product(motion, self.eased), self.spot, share, np.inf, 1.0)
        return True

    def renew(self, found: Spotting, verified_s: float) -> None:
        self.verified_s, self.n_looks = verified_s, self.n_looks + 1
        best = _FADING * self.inliers
        self.inliers = max(best, float(found.inliers))
        trust = (found.inliers / max(self.inliers, _EXACT)) ** 2
        share = max(1 / self.n_looks, _PULL, 1 - best / found.inliers)
        pulled = _towards(self.spot.frame_from_item, found, share, _FAR, trust)
        self.spot, self.n_points = replace(found, frame_from_item=pulled), len(found.xy)

    def shown(self, size: tuple[int, int], fov: float) -> Shown:
        seen = self.spot
        in_frame, item_from_frame = seen.xy.astype(np.float64), inverted(self.eased)
        in_item = moved(seen.xy, item_from_frame).astype(np.float64)
        outline = carried_corners(seen.corners, self.eased, in_item).copy()
        frame_in_item = carried_corners(
            corners_of((0, 0, size[0], size[1])), item_from_frame, in_frame
        ).copy()
        self.pose = pose_of(outline, tallness(seen.corners), size, fov, self.pose) if fov > 0 else None
        return Shown(seen.view, seen.score, seen.inliers, outline, frame_in_item, self.pose)


class Follower:
    """Give it every frame. If it `wants_look`, pass `ask()` and that frame on, and `take` the answer."""

    items: list[FollowedItem]
    frames: list[FlowPyramid]  # from the frame that is being looked at, if any, to the latest
    time_s: float
    asked_s: float
    is_waiting: bool
    is_urgent: bool

    def __init__(self) -> None:
        items: list[FollowedItem] = []
        frames: list[FlowPyramid] = []
        self.items, self.frames = items, frames
        self.time_s, self.asked_s, self.is_waiting, self.is_urgent = 0.0, -np.inf, False, False

    def advance(self, grey: Annotated[U8, 2], zoom: float, time_s: float) -> None:
        """`zoom` is the width of `grey`'s pixels in those of the full frame."""
        now, elapsed_s = flow_pyramid(grey, (0.0, 0.0), zoom, SIDE), abs(time_s - self.time_s)
        kept = [item for item in self.items if item.follow(self.frames[-1], now, elapsed_s)]
        self.is_urgent = self.is_urgent or len(kept) < len(self.items)
        self.items, self.time_s = kept, time_s
        if not self.is_waiting:
            self.frames = [now]
        else:
            self.frames = self.frames[::2] if len(self.frames) > _KEPT_FRAMES else self.frames
            self.frames.append(now)

    def hurry(self) -> None:
        self.is_urgent = True

    def wants_look(self) -> bool:
        pause_s = _LOOK_SOON_S if self.is_urgent else _LOOK_EVERY_S
        return not self.is_waiting and abs(self.time_s - self.asked_s) >= pause_s

    def ask(self) -> list[Spotting]:
        """Return what is followed in the latest frame."""
        self.frames = self.frames[-1:]
        self.asked_s, self.is_waiting, self.is_urgent = self.time_s, True, False
        return [replace(item.spot, age_s=abs(self.time_s - item.verified_s)) for item in self.items]

    def take(self, findings: list[Spotting]) -> None:
        """Accept what was found in the frame of the last `ask`, best first."""
        for found in findings:
            if len(found.xy) == 0:
                self.items = [item for item in self.items if item.spot.view != found.view]
                continue
            fresh, alive = FollowedItem(found, self.asked_s), True
            for at in range(1, len(self.frames)):
                alive = alive and fresh.follow(self.frames[at - 1], self.frames[at], _EASE_S)
            if alive:
                self._admit(fresh)
        self.items = [item for item in self.items if abs(self.asked_s - item.verified_s) < _TRUST_S]
        self.frames, self.is_waiting = self.frames[-1:], False

    def shown(self, size: tuple[int, int], fov: float) -> list[Shown]:
        """Return what is in view in a frame of `size`, with poses if `fov` is not 0."""
        return [item.shown(size, fov) for item in self.items]

    def _admit(self, fresh: FollowedItem) -> None:
        """An outline keeps to its view for as long as that is verified: another's corners lie elsewhere."""
        for at, item in enumerate(self.items):
            if item.spot.repeats(fresh.spot):
                if item.verified_s != fresh.verified_s and item.spot.view == fresh.spot.view:
                    item.renew(fresh.spot, fresh.verified_s)
                elif item.verified_s != fresh.verified_s:
                    self.items[at] = fresh
                return
        self.items.append(fresh)


def _towards(start: Homography, goal: Spotting, share: float, far: float, trust: float) -> Homography:
    """Return a map that lies a `share` of the way to the `goal`, or more if that is `far`, times `trust`."""
    x, y = goal.xy[:, 0], goal.xy[:, 1]
    left, top, width, height = x.min(), y.min(), x.max() - x.min() + 1, y.max() - y.min() + 1
    box = affine(width, 0.0, left, 0.0, height, top)
    unit = corners_of((0, 0, 1, 1)).astype(np.float32)
    view_from_unit = product(inverted(goal.frame_from_item), box)
    there = moved(unit, box).astype(np.float64)
    here = moved(unit, product(start, view_from_unit)).astype(np.float64)
    gap = ((there - here) ** 2).sum() / 4 / (far * max(width, height)) ** 2
    share = trust * min(share + gap, 1.0) if np.isfinite(gap) else 1.0
    if not share < 1:
        return goal.frame_from_item
    return product(through_corners(here + share * (there - here)), inverted(view_from_unit))
