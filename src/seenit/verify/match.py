"""A placement that has been weighed."""

import math
from dataclasses import dataclass
from typing import Literal

from seenit.verify.comparison import PixelComparison
from seenit.verify.placing import Placement

Sight = Literal["pairs", "probes", "pixels"]
"""What there is to go by: only features, the query's pixels too, or the pixels of both."""


@dataclass(frozen=True, eq=False)
class Match(Placement):
    """Its `measures` are those of its `sight`. Odds are natural logarithms, so 0 is an even chance."""

    sight: Sight
    comparison: PixelComparison | None
    kinship: float = 0.0  # the odds that the pictures truly share a part
    odds: float = 0.0  # that the query shows this very item, before any rival is heard; in a decision, after

    @property
    def chance(self) -> float:
        return 1 / (1 + math.exp(min(-self.odds, 30)))

    @property
    def score(self) -> float:
        """What ranks matches: the evidence, as far as it can be believed."""
        return self.evidence * self.chance

    @property
    def is_related(self) -> bool:
        return max(self.kinship, self.odds) > 0
