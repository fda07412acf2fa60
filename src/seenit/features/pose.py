"""Where a flat thing is before the camera, from its outline.

A pose is the 4×4 `camera_from_item`. The camera looks along +z, with x to the right and y down. The item's
origin is its centre, its x runs right, its y down and its z into it, and its width is 1.
"""

from typing import Annotated

import numpy as np

from seenit.features.surfaces import affine, inverted, moved, product, solve, through_corners
from seenit.jit.arrays import F64
from seenit.jit.kernels import kernel

Pose = Annotated[F64, 2]

_GRID = 4  # points along a side of the item's visible part
_ROUNDS = 12
_LOOSEST = 0.06  # the miss, as a share of the points' spread, beyond which no flat thing has this outline
_NOISE = 0.3  # pixels, in an outline
_TURN = 0.003  # radians that are expected between two frames, in a direction that the outline hardly shows


def pose_of(
    outline: Annotated[F64, 2], tall: float, size: tuple[int, int], fov: float, last: Pose | None
) -> Pose | None:
    """Return the pose of a rectangle `tall` times as high as wide, unless none has this (4, 2) `outline`.

    `fov` is the angle, in degrees, across the longer side of a picture of `size`. A small or distant
    rectangle looks the same when tilted either way, and hardly shows its tilt. The `last` pose settles both.
    """
    focal = max(size[0], size[1]) / 2 / np.tan(np.radians(fov) / 2)
    ray_from_pixel = affine(1 / focal, 0.0, -size[0] / 2 / focal, 0.0, 1 / focal, -size[1] / 2 / focal)
    unit_from_item = affine(1.0, 0.0, 0.5, 0.0, 1 / tall, 0.5)
    ray_from_item = product(ray_from_pixel, product(through_corners(outline), unit_from_item))
    points = _visible_points(ray_from_item, tall, (size[0] / 2 / focal, size[1] / 2 / focal))
    rays = moved(points, ray_from_item)
    if not np.isfinite(rays).all():
        return None
    best, least, noise = np.zeros((4, 4)), np.inf, _NOISE / focal
    for way in (1.0, -1.0):
        pose = _first_guess(ray_from_item, float(points[:, 0].mean()), float(points[:, 1].mean()), way)
        miss = _refine(pose, points, rays, pose.copy(), 0.0)
        if miss < least:
            best, least = pose, miss
    if not least < _LOOSEST * np.sqrt(rays[:, 0].var() + rays[:, 1].var()):
        return None
    if last is not None:
        steady = last.copy()
        if _refine(steady, points, rays, last, (noise / _TURN) ** 2) < 1.2 * least + 2 * noise:
            return steady
    return best


def tallness(corners: Annotated[F64, 2]) -> float:
    """Return the height over the width of the thing that has these (4, 2) corners in its own picture."""
    down, across = (
        corners[2] + corners[3] - corners[0] - corners[1],
        corners[1] + corners[2] - corners[0] - corners[3],
    )
    return float(np.sqrt((down**2).sum() / (across**2).sum()))


def _visible_points(ray_from_item: F64, tall: float, halves: tuple[float, float]) -> np.ndarray:
    """Return a grid on the part of the item that is in view, since the rest of an outline is a guess."""
    view = np.array([[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]) * np.array(halves)
    item_from_ray = inverted(ray_from_item)
    left, top, right, bottom = -0.5, -tall / 2, 0.5, tall / 2
    if (view[:, 0] * item_from_ray[2, 0] + view[:, 1] * item_from_ray[2, 1] + item_from_ray[2, 2]).min() > 0:
        seen = moved(view.astype(np.float32), item_from_ray)
        left, right = max(left, float(seen[:, 0].min())), min(right, float(seen[:, 0].max()))
        top, bottom = max(top, float(seen[:, 1].min())), min(bottom, float(seen[:, 1].max()))
    cells, points = np.arange(_GRID**2), np.empty((_GRID**2, 2), np.float32)
    points[:, 0] = left + (right - left) * (cells % _GRID + 0.5) / _GRID
    points[:, 1] = top + (bottom - top) * (cells // _GRID + 0.5) / _GRID
    return points


def _first_guess(h: F64, x: float, y: float, way: float) -> Pose:
    """Return one of the two poses that agree with `h` to first order at (x, y) (Collins and Bartoli 2014)."""
    ray = h[:, 0] * x + h[:, 1] * y + h[:, 2]
    length = np.sqrt((ray**2).sum())
    ahead = ray / length
    across = h[:, 0] / length - ahead * (h[:, 0] * ahead).sum() / length
    down = h[:, 1] / length - ahead * (h[:, 1] * ahead).sum() / length
    a, b, c = (across**2).sum(), (across * down).sum(), (down**2).sum()
    square = (a + c) / 2 + np.sqrt(((a - c) / 2) ** 2 + b * b) + 1e-30  # of one over the distance
    pose = np.eye(4)
    pose[:3, 0] = across / np.sqrt(square) + way * np.sqrt(max(1 - a / square, 0.0)) * ahead
    pose[:3, 1] = (
        down / np.sqrt(square) + (way if b < 0 else -way) * np.sqrt(max(1 - c / square, 0.0)) * ahead
    )
    for axis in range(3):
        one, other = (axis + 1) % 3, (axis + 2) % 3
        pose[axis, 2] = pose[one, 0] * pose[other, 1] - pose[other, 0] * pose[one, 1]
    pose[:3, 3] = ahead / np.sqrt(square) - x * pose[:3, 0] - y * pose[:3, 1]
    return pose if (pose[:3, 2] * ahead).sum() > 0 else pose * np.nan  # a mirror image shows its back


@kernel
def _refine(pose: F64, points: np.ndarray, rays: np.ndarray, prior: F64, stiffness: float) -> float:
    """Move `pose` by Gauss-Newton steps, with a spring to the `prior` rotation. Return the typical miss."""
    system, slope, turn, miss = np.zeros((6, 7)), np.zeros(7), np.zeros((3, 3)), 0.0
    for _ in range(_ROUNDS):
        system[:], miss = 0.0, 0.0
        for row in range(len(points)):
            x = pose[0, 0] * points[row, 0] + pose[0, 1] * points[row, 1]
            y = pose[1, 0] * points[row, 0] + pose[1, 1] * points[row, 1]
            z = pose[2, 0] * points[row, 0] + pose[2, 1] * points[row, 1]
            depth = z + pose[2, 3]
            if not depth > 0:
                return np.inf
            for axis in range(2):
                at = ((y if axis else x) + pose[axis, 3]) / depth
                dx, dy, dz = (1 - axis) / depth, axis / depth, -at / depth
                slope[0], slope[1], slope[2] = y * dz - z * dy, z * dx - x * dz, x * dy - y * dx
                slope[3], slope[4], slope[5], slope[6] = dx, dy, dz, rays[row, axis] - at
                miss += slope[6] ** 2 / len(points)
                for entry in range(42):
                    system[entry // 7, entry % 7] += slope[entry // 7] * slope[entry % 7]
        for axis in range(3):
            a, b = (axis + 1) % 3, (axis + 2) % 3
            system[axis, axis] += stiffness + 1e-3 * miss + 1e-12
            for k in range(3):
                system[axis, 6] += stiffness * (prior[b, k] * pose[a, k] - prior[a, k] * pose[b, k]) / 2
        if not solve(system):
            return np.inf
        square = (system[0, 6] ** 2 + system[1, 6] ** 2 + system[2, 6] ** 2) / 4
        for axis in range(3):  # Cayley's form, which is a rotation whatever the step
            a, b = (axis + 1) % 3, (axis + 2) % 3
            turn[axis, axis] = (1 - square + system[axis, 6] ** 2 / 2) / (1 + square)
            turn[a, b] = (system[a, 6] * system[b, 6] / 2 - system[axis, 6]) / (1 + square)
            turn[b, a] = (system[a, 6] * system[b, 6] / 2 + system[axis, 6]) / (1 + square)
            pose[axis, 3] += system[3 + axis, 6]
        turned = product(turn, pose)
        for entry in range(9):
            pose[entry // 3, entry % 3] = turned[entry // 3, entry % 3]
    return np.sqrt(miss)
