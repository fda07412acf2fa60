"""How much a compressed file may unpack to, before it is taken for one that was made to fill the memory."""

from seenit.errors import LimitError

# Photos and videos hardly shrink and tables some tenfold, but a few blank scans shrink a thousandfold.
MAX_RATIO, ANY_RATIO_BYTES = 100, 256 * 10**6
MAX_MEMBERS = 1_000_000  # of an archive


def check_ratio(name: str, packed: int, unpacked: int, cure: str) -> None:
    if unpacked > max(ANY_RATIO_BYTES, MAX_RATIO * packed):
        raise LimitError(f"{name} would unpack to over {MAX_RATIO} times its size: if you trust it, {cure}.")
