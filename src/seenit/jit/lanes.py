"""Sixteen float32 values that kernels handle as one, for loops that LLVM would not vectorise alone.

`Lanes` values exist only inside kernels. They support `+`, `-`, `*`, `/`, `abs`, `min`, `max` and the
functions below. LLVM maps them to whatever the CPU has: one AVX-512 register, two of AVX2, four of NEON.
Arrays must be C-ordered (float32 unless stated), and an index counts elements from an array's start,
whatever its shape.
"""

from typing import Any

from seenit.jit.kernels import Intrinsic

WIDTH = 16
Lanes = Any  # for annotations

load = Intrinsic("load")
"""`load(array, index)`: the 16 elements from `index` on."""

store = Intrinsic("store")
"""`store(array, index, lanes)`: overwrite the 16 elements from `index` on."""

splat = Intrinsic("splat")
"""`splat(number)`: the number in every lane."""

sqrt = Intrinsic("sqrt")
"""`sqrt(lanes)`"""

floor = Intrinsic("floor")
"""`floor(lanes)`"""

greater = Intrinsic("greater")
"""`greater(a, b)`: an integer whose bit i says whether a > b in lane i."""

truncate = Intrinsic("truncate")
"""`truncate(lanes)`: an int32 in the place of each float."""

gather_pairs = Intrinsic("gather_pairs")
"""`gather_pairs(array, indices, start)`: `array[i]` and `array[i + 1]` for each of 16 stored int32 i."""

signs = Intrinsic("signs")
"""`signs(integer)`: 1 in lane i if bit i is set, otherwise -1."""

add_up = Intrinsic("add_up")
"""`add_up(lanes)`: their sum, as one float32."""

add_pair_products = Intrinsic("add_pair_products")
"""`add_pair_products(sums, a, b)`: take each lane of `sums` as an int32, and of `a` and `b` as two int16.
Add the dot product of those pairs. Most CPUs do this in one step, at twice the rate of floats.
"""

whole_numbers = Intrinsic("whole_numbers")
"""`whole_numbers(sums)`: those int32, as floats."""

near_bits = Intrinsic("near_bits")
"""`near_bits(words, index, end, word, limit)`: bit i says whether uint64 `words[index + i]` differs from
`word` in at most `limit` bits. Words from `end` on are not read, and give 0.
"""

prefetch = Intrinsic("prefetch")
"""`prefetch(array, index)`: start fetching an element of any C-ordered array."""
