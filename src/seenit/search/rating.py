"""How well a picture will be recognised, judged when it is added."""

from dataclasses import dataclass

from seenit.codes.local import LocalCodes
from seenit.features.extract import Features


@dataclass(frozen=True)
class Rating:
    score: float  # 0 to 1
    reason: str


def rate(features: Features, codes: LocalCodes) -> Rating:
    score = min(len(codes) / 500, 1)
    return Rating(score, "plenty of detail" if score > 0.5 else "little detail")
