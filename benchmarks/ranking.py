"""The score by which Video Google reports its rankings."""

from collections.abc import Sequence

import numpy as np


def normalised_rank(relevant: Sequence[bool]) -> float:
    """Score a whole ranking: 0 if its relevant places come first, and about 0.5 if they fall at random."""
    ranks = np.flatnonzero(relevant) + 1
    return float((ranks.sum() - len(ranks) * (len(ranks) + 1) / 2) / max(1, len(relevant) * len(ranks)))
