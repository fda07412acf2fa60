"""Little films of test pictures on a plain table."""

import numpy as np

from tests.pictures import picture

PICTURES = {seed: picture(seed)[:, :200, 1] for seed in (0, 1, 2, 50)}  # 50 is in no collection


def frame(places):
    """`places` maps a seed to its picture's left edge. Its top is at 40."""
    table = np.full((320, 480), 120, np.uint8)
    for seed, left in places.items():
        shown = PICTURES[seed][:, : max(0, 480 - left)]
        table[40:280, left : left + shown.shape[1]] = shown
    return table


def labels(watched):
    return sorted(hit.label for hit in watched.hits)
