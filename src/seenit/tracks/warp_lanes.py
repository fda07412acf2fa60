"""One step of dynamic time warping, for a vector of cells.

Neighbouring cells are taken from registers. Loaded one place to the left, they would straddle two stores that
are still under way, and wait for both.
"""

from typing import Any

from llvmlite import ir

from seenit.jit.intrinsics import intrinsic
from seenit.jit.kernels import kernel
from seenit.jit.lanes import WIDTH, Lanes

Cells = tuple[Lanes, Lanes]  # costs, and the segments at which their paths began


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    left, here = ([builder.extract_value(cells, part) for part in (0, 1)] for cells in arguments)
    best = here
    for back in (1, 2):
        order = ir.VectorType(ir.IntType(32), WIDTH)(list(range(WIDTH - back, 2 * WIDTH - back)))
        earlier = [builder.shuffle_vector(*pair, order) for pair in zip(left, here, strict=True)]
        cheaper = builder.fcmp_ordered("<", earlier[0], best[0])
        best = [builder.select(cheaper, *pair) for pair in zip(earlier, best, strict=True)]
    return context.make_tuple(builder, signature.return_type, best)


@intrinsic
def _cheapest(typing_context: Any, left: Any, here: Any) -> Any:
    return here(left, here), _generate


@kernel(inline=True)
def cheapest_of_three(left: Cells, here: Cells) -> Cells:
    """Return the cheapest of each cell of `here` and the two before it. `left` precedes `here` in its row."""
    return _cheapest(left, here)
