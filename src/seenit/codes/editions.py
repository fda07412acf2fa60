"""Telling an older shipped model from one that a user has trained."""

from seenit.codes.model import Model

# The digests of the parts that seenit has shipped. A model with any other part is the user's own.
ONCE_SHIPPED = {
    "extractor": {"8ff831b9fa49e056"},
    "local": {"9b2aca984a0581b5"},
    "revv": {"dfef3905d685a220"},
    "look": {"448a33a7f7d59e99"},
    "concepts": {"8b3f4748617f627e"},
    "neural": {"b5f8be9eed345dad"},
    "background": {"c7fb89ffe8bfdc74"},
    "neural-background": {"b266aaaa464c1204"},
}
_BORROWED = frozenset({"background", "neural-background"})  # from the shipped model, by one that lacks them


def was_shipped(digests: dict[str, str]) -> bool:
    now = Model.shipped().digests
    return all(each == now.get(part) or each in ONCE_SHIPPED.get(part, ()) for part, each in digests.items())


def changed_parts(old: dict[str, str], new: dict[str, str]) -> frozenset[str]:
    return frozenset(part for part in old.keys() | new.keys() - _BORROWED if old.get(part) != new.get(part))


def is_outdated(digests: dict[str, str]) -> bool:
    """Say whether `reread` would by itself replace the model with these digests."""
    return was_shipped(digests) and bool(changed_parts(digests, Model.shipped().digests))
