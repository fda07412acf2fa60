"""What is asked about landmarks, and what is answered. The field names are those of `--json` and the API."""

from dataclasses import dataclass
from typing import Literal, get_args

from seenit.errors import InputError
from seenit.records.items import Position
from seenit.records.options import DEFAULT_RADIUS_M, check_flags, check_top, checked_id
from seenit.records.results import Result

Form = Literal["pools", "words"]
Step = Literal["position", "code", "longer code", "features", "picture"]
Bounds = tuple[float, float, float, float]  # south, west, north, east; west exceeds east across 180°

REACH_M = DEFAULT_RADIUS_M  # a position further than this from every photo is in no region
REGION_SIZE, MAX_REGION_SIZE = 16, 32  # landmarks
FOLDS = 3  # a region with fewer landmarks cannot leave some out, to learn how a strange building scores
CODE_BITS, MIN_CODE_BITS, MAX_CODE_BITS = 64, 8, 255
WORD_BOOK_BITS, POOL_BOOK_BITS, MIN_BOOK_BITS = 1500, 64_000, 256


@dataclass(frozen=True)
class LandmarkOptions:
    """Everything about a landmark search but its photo and position."""

    bits: int = CODE_BITS  # the most that one code may take
    escalate: bool = True  # if false, the first code is as long as `bits` allows, and it alone answers
    codebook: Form = "pools"
    codebook_bits: int | None = None  # fetch only this much of each codebook
    top: int = 10
    patches: bool = False  # say where the codebook's words fired
    picture: bool = False  # if true, the last resort is a small grey picture, in place of more features

    def __post_init__(self) -> None:
        check_flags(escalate=self.escalate, patches=self.patches, picture=self.picture)
        if not MIN_CODE_BITS <= checked_id(self.bits, "`bits`") <= MAX_CODE_BITS:
            raise InputError(f"A code takes {MIN_CODE_BITS} to {MAX_CODE_BITS} bits, not {self.bits}.")
        if self.codebook not in get_args(Form):
            raise InputError(f"The codebook is 'pools' or 'words', not {self.codebook!r}.")
        if (
            self.codebook_bits is not None
            and checked_id(self.codebook_bits, "`codebook_bits`") < MIN_BOOK_BITS
        ):
            raise InputError(f"A codebook needs at least {MIN_BOOK_BITS} bits, not {self.codebook_bits}.")
        check_top(self.top)


@dataclass(frozen=True)
class Patch:
    """A part of the query on which a codebook's word fired."""

    x: float
    y: float
    radius: float
    word: int


@dataclass(frozen=True)
class LandmarkResult(Result):
    """A `Result` whose `sent_bytes` counts every message that went up, the position's included."""

    near: Position | None = None  # the device's own position
    region: int | None = None  # the nearest; None if the position is far from all
    step: Step = "position"  # the last message that the answer needed
    code_bits: int = 0  # of the longest short code, without its framing
    position_bits: int = 0  # 0 if the device knew its regions already
    codebook_bits: int = 0  # of the codebooks used, whether or not they were cached
    fetched_bytes: int = 0  # of those that were not
    outdated: bool = False  # photos near here have changed since the last build
    patches: tuple[Patch, ...] = ()  # on request, the weightiest first


@dataclass(frozen=True)
class Reply:
    """The server's answer to a message."""

    result: Result | None = None  # the best answer so far
    tags: tuple[int, ...] = ()  # after a position: the codebooks of the regions there, nearest first
    region: int | None = None  # after a position: the nearest
    wants: Step | None = None  # "position": a codebook was stale
    budget: int = 0  # bytes, for the picture, or for all features so far
    outdated: bool = False
    receipt: int | None = None  # with this, a device need only add to the features that it has sent
    only_picture: bool = False  # more features in place of the picture would not change the answer


@dataclass(frozen=True)
class Region:
    id: int  # a region that is learned again gets a new one
    photos: int
    landmarks: int
    code_bits: dict[str, int]  # of a first code, by form
    codebook_bits: dict[str, int]
    outline: tuple[Position, ...]  # the convex hull of its photos, anticlockwise
    outdated: bool


@dataclass(frozen=True)
class Spot:
    """The geotagged items that are too close together to be shown apart."""

    position: Position
    items: int
    id: int  # the first of them
    name: str
    region: int | None


@dataclass(frozen=True)
class BuildReport:
    photos: int  # all that have a position
    regions: int
    learned: int  # the regions that this build made; the others are as they were
    seconds: float


def checked_region_size(size: int | None) -> int | None:
    if size is not None and not 1 <= checked_id(size, "A region's size") <= MAX_REGION_SIZE:
        raise InputError(f"A region's size is 1 to {MAX_REGION_SIZE} landmarks, not {size}.")
    return size
