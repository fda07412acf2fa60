"""The entry points for a live camera: following in every frame, and looking, packed or connected."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from seenit.codes.model import Model
from seenit.features.pose import Pose, pose_of
from seenit.features.tracking import SIDE
from seenit.index.snapshot import IndexSnapshot
from seenit.jit.arrays import F64, U8
from seenit.jit.kernels import kernel
from seenit.live.cache import CAPACITY
from seenit.live.following import Follower, Shown
from seenit.live.scout import Scout
from seenit.live.spots import from_numbers, to_numbers
from seenit.live.spotter import Spotter
from seenit.live.windows import DETAIL_SIDE, FramePixels
from seenit.media.photos import MAX_SIDE
from seenit.scanner.frames import CameraFrame
from seenit.scanner.models import DeviceModel
from seenit.scanner.packed import PackedSnapshot
from seenit.scanner.sections import require


@dataclass(frozen=True)
class FollowedFrame:
    shown: list[Shown]
    wants_look: bool


@dataclass(frozen=True, eq=False)
class PackedLook:
    findings: F64
    wanted: list[int]  # views whose details must be added before anything new can be named


@dataclass(frozen=True, eq=False)
class ViewRecord:
    view: int
    record: U8  # JSON


@dataclass(frozen=True)
class Received:
    hurry: bool  # it is worth looking again soon
    records: list[ViewRecord]  # of the views that came
    held: list[int]  # all views in the cache


def open_follower() -> Follower:
    return Follower()


def follow(follower: Follower, rgba: U8, width: int, height: int, time_s: float, fov: float) -> FollowedFrame:
    step = 1
    while max(width, height) > 1.5 * SIDE * step and min(width, height) >= 2 * step:
        step *= 2
    follower.advance(_reduced_luma(_checked(rgba, width, height), step), float(step), time_s)
    return FollowedFrame(follower.shown((width, height), fov), follower.wants_look())


def ask_look(follower: Follower) -> F64:
    return to_numbers(follower.ask())


def take_look(follower: Follower, findings: F64) -> None:
    follower.take(from_numbers(findings))


def hurry(follower: Follower) -> None:
    follower.hurry()


def open_spotter() -> Spotter:
    return Spotter()


def look_packed(
    spotter: Spotter, snapshot: PackedSnapshot, rgba: U8, width: int, height: int, request: F64
) -> PackedLook:
    snapshot.wanted, followed = snapshot.wanted[:0], from_numbers(request)
    frame, detail = _pixels_of(_checked(rgba, width, height), True)
    look = spotter.look(frame, detail, followed, cast(IndexSnapshot, snapshot))
    findings = look.findings
    if snapshot.wanted:  # a rival may be among them
        findings = [each for each in findings if any(each.view == old.view for old in followed)]
        spotter.lead = look.glances[-1].window if look.glances[-1].is_close else None
    return PackedLook(to_numbers(findings), snapshot.wanted)


def open_scout(model: DeviceModel, digest: int) -> Scout:
    return Scout(cast(Model, model), 0, 1, (digest, 0), CAPACITY)


def greet(scout: Scout) -> None:
    scout.greet()


def hang_up(scout: Scout) -> None:
    scout.hang_up()


def look_connected(scout: Scout, rgba: U8, width: int, height: int, time_s: float, request: F64) -> F64:
    frame, detail = _pixels_of(_checked(rgba, width, height), False)
    return to_numbers(scout.look(frame, detail, from_numbers(request), time_s))


def receive(scout: Scout, message: U8) -> Received:
    reply, _ = scout.receive(message)
    records = [ViewRecord(download.view, download.record) for download in reply.downloads]
    return Received(reply.alters_cache, records, [each.download.view for each in scout.cache.views])


def outgoing(scout: Scout) -> U8 | None:
    return scout.outgoing()


def unanswered(scout: Scout) -> int:
    return len(scout.inquiries)


def pose(outline: F64, tall: float, width: int, height: int, fov: float) -> Pose | None:
    require(len(outline) == 8 and tall > 0 and 0 < fov < 180)
    return pose_of(outline.reshape(4, 2), tall, (width, height), fov, None)


def _checked(rgba: U8, width: int, height: int) -> U8:
    require(min(width, height) > 0 and len(rgba) == 4 * width * height)
    return rgba.reshape(height, width, 4)


def _pixels_of(rgba: U8, in_colour: bool) -> tuple[FramePixels, FramePixels]:
    side, whole = max(rgba.shape[0], rgba.shape[1]), CameraFrame(rgba, MAX_SIDE)
    frame = FramePixels(whole.grey, whole.rgb if in_colour else None, side / max(whole.grey.shape))
    if side <= MAX_SIDE:
        return frame, frame
    fine = CameraFrame(rgba, DETAIL_SIDE)
    return frame, FramePixels(fine.grey, fine.rgb if in_colour else None, side / max(fine.grey.shape))


@kernel
def _reduced_luma(rgba: U8, step: int) -> U8:
    """Average four pixels of each square of `step`. Flow needs no exact luma, so two channels share a sum."""
    grey, near, far = (
        np.empty((rgba.shape[0] // step, rgba.shape[1] // step), np.uint8),
        step // 4,
        3 * step // 4,
    )
    pixels = rgba.reshape(rgba.shape[0], -1).view(np.uint32)
    for y in range(len(grey)):
        line, upper, lower = grey[y], pixels[y * step + near], pixels[y * step + far]
        for x in range(len(line)):
            outer = green = 0
            for pixel in (
                upper[x * step + near],
                upper[x * step + far],
                lower[x * step + near],
                lower[x * step + far],
            ):
                outer, green = outer + (pixel & 0xFF00FF), green + (pixel >> 8 & 0xFF)
            line[x] = 5 * (outer & 0xFFFF) + 9 * green + 2 * (outer >> 16) + 32 >> 6
    return grey


ENTRIES: list[Callable[..., Any]] = [
    open_follower,
    follow,
    ask_look,
    take_look,
    hurry,
    pose,
    open_scout,
    greet,
    hang_up,
    receive,
    outgoing,
    unanswered,
    look_connected,
    open_spotter,
    look_packed,
]
