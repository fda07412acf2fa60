"""The fitted part of a verdict: the change detector, and small networks that turn measures into odds."""

import functools
from collections.abc import Mapping
from typing import Literal

import numpy as np

from seenit.codes.model import SHIPPED, VERDICT, Model, read_part
from seenit.errors import InputError
from seenit.jit.arrays import F32, for_kernel
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH
from seenit.verify.changes import N_ROWS
from seenit.verify.comparison import PIXELS
from seenit.verify.evidence import PAIRS
from seenit.verify.match import Sight
from seenit.verify.measures import Measures
from seenit.verify.probing import PROBES
from seenit.verify.rivals import RIVALS

EDITION = 2  # of the measures. A model that was fitted on another gives way to the shipped one
Setting = Literal["alone", "in_footage", "among_rivals"]
KINSHIP, DETECTOR = "kinship", "detector"
SEEN_BY: dict[Sight, Measures] = {"pairs": PAIRS, "probes": PAIRS | PROBES, "pixels": PAIRS | PIXELS}
SCORERS: dict[str, Measures] = {
    KINSHIP: PAIRS,  # that two pictures truly share a part, whether or not they show one thing
    **{str(sight): measures for sight, measures in SEEN_BY.items()},  # that they show one thing
    **{f"{sight}_in_footage": measures for sight, measures in SEEN_BY.items()},  # where things move
    **{f"{sight}_among_rivals": measures | RIVALS for sight, measures in SEEN_BY.items()},
}
CLIP = 4.0  # standard deviations, beyond which a measure says no more


class Judge:
    """A scorer is three arrays: `NAME.scaling` (3, measures), `NAME.hidden` (measures + 1, units) and
    `NAME.output` (units + 1,), the last row of each being the biases.
    """

    def __init__(self, part: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays = {name: for_kernel(array, np.float32) for name, array in part.items()}
        shapes: dict[str, tuple[int, ...]] = {DETECTOR: (N_ROWS, WIDTH)}
        for name, measures in SCORERS.items():
            units = np.size(arrays.get(f"{name}.output", 0)) - 1
            shapes |= {
                f"{name}.scaling": (3, len(measures)),
                f"{name}.hidden": (len(measures) + 1, units),
                f"{name}.output": (units + 1,),
            }
        if any(name not in arrays or arrays[name].shape != shape for name, shape in shapes.items()):
            raise InputError("The model's verdict is damaged; make the model again with `seenit train`.")
        self.detector = arrays[DETECTOR]

    def odds(self, scorer: str, measures: F32, setting: Setting = "alone") -> float:
        """Return the natural logarithm of the odds. The `scorer` is `KINSHIP` or a `Sight`."""
        return score(measures, *self.weights(scorer, setting))

    def weights(self, scorer: str, setting: Setting) -> tuple[F32, F32, F32]:
        name = scorer if setting == "alone" else f"{scorer}_{setting}"
        return self._arrays[f"{name}.scaling"], self._arrays[f"{name}.hidden"], self._arrays[f"{name}.output"]


@functools.lru_cache(maxsize=8)
def judge_of(model: Model) -> Judge:
    """Return the model's own judge, or else the shipped one. No stored code depends on either."""
    part = model.parts.get(VERDICT, {})
    return Judge(part if np.array_equal(part.get("edition", 0), EDITION) else read_part(SHIPPED, VERDICT))


@kernel(fastmath=True)
def score(measures: F32, scaling: F32, hidden: F32, output: F32) -> float:
    units = hidden[-1].copy()
    for row in range(len(measures)):
        value = (np.arcsinh(measures[row] / scaling[0, row]) - scaling[1, row]) / scaling[2, row]
        value = np.float32(min(max(value, -CLIP), CLIP))
        for unit in range(len(units)):
            units[unit] += value * hidden[row, unit]
    total = output[-1]
    for unit in range(len(units)):
        total += max(units[unit], np.float32(0)) * output[unit]
    return total
