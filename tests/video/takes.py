"""Footage in which things move, and the ways in which it is copied."""

import cv2
import numpy as np

from tests.pictures import picture
from tests.video.clips import RATE


def _paths(seed, seconds, count):
    rng, times = np.random.default_rng(seed), np.arange(round(seconds * RATE)) / RATE
    return np.sin(
        times[:, None, None] * rng.uniform(0.5, 3, (3, count)) + rng.uniform(0, 7, (3, count))
    ).mean(1)


def studio(take, seconds):
    """The same two figures on the same set, before a fixed camera. They move differently in each take."""
    frames = []
    for places in _paths(take, seconds, 4).reshape(-1, 2, 2):
        frame = _SET.copy()
        for figure, (x, y) in zip(_FIGURES, (places * (140, 60) + (140, 85)).astype(int), strict=True):
            frame[y : y + 70, x : x + 40] = figure
        frames.append(frame)
    return frames


def hand_held(take, seconds):
    """One still scene, over which the camera wanders differently in each take."""
    return [
        _WALL[y : y + 240, x : x + 320].copy() for x, y in (_paths(take, seconds, 2) * 55 + 60).astype(int)
    ]


def with_logo(frames):
    frames = [frame.copy() for frame in frames]
    for frame in frames:
        frame[8:56, 248:312] = _LOGO
    return frames


def captioned(frames):
    frames = [frame.copy() for frame in frames]
    for frame in frames:
        frame[195:] = 30
        cv2.putText(frame, "BREAKING NEWS", (10, 228), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (255,) * 3, 2)
    return frames


def letterboxed(frames):
    return [np.pad(cv2.resize(frame, (200, 150)), ((100, 100), (0, 0), (0, 0))) for frame in frames]


def off_a_screen(frames):
    corners, room = np.float32([[0, 0], [320, 0], [320, 240], [0, 240]]), picture(60) // 2
    seen = cv2.getPerspectiveTransform(corners, np.float32([[45, 25], [280, 40], [270, 200], [35, 215]]))
    filmed = []
    for frame, (x, y) in zip(frames, 8 * _paths(61, 3 * len(frames) / RATE, 2)[::3], strict=True):
        whole = cv2.warpPerspective(frame, seen, (320, 240), room.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        filmed.append(cv2.warpAffine(whole, np.array([[1, 0, x], [0, 1, y]]), (320, 240)) // 4 * 3 + 30)
    return filmed


def at_speed(frames, speed):
    return [frames[round(at)] for at in np.arange(0, len(frames) - 0.5, speed)]


def between(frames, start_s, end_s):
    return frames[round(start_s * RATE) : round(end_s * RATE)]


_SET, _WALL = picture(50), cv2.resize(picture(51), (440, 360))
_LOGO = cv2.resize(picture(77), (64, 48), interpolation=cv2.INTER_AREA)
_FIGURES = [cv2.resize(picture(seed)[:105, :60], (40, 70), interpolation=cv2.INTER_AREA) for seed in (52, 53)]
