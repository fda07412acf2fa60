"""What the fitted scorers are told: each measure's name, and which way it may move the odds."""

FOR, AGAINST, EITHER = 1, -1, 0
"""A measure that counts for a match can only raise its odds. That keeps a scorer sane on new things."""

Measures = dict[str, int]  # in the order in which a kernel writes them


def prefixed(prefix: str, measures: Measures) -> Measures:
    return {f"{prefix}_{name}": direction for name, direction in measures.items()}
