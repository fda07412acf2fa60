"""What a caller can ask of a search or a listing, and the checks on what describes an item."""

import json
import math
import operator
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, cast, get_args

from seenit.errors import InputError, LimitError
from seenit.records.items import Changes, Position

Where = Mapping[str, Any]  # a metadata key, or "label" -> a value, or a list of values of which any will do
Kind = Literal["photo", "document", "video"]
Coding = Literal["auto", "independent", "scp", "sfp", "sfp-local"]  # of a live stream
Right = Literal["search", "positions", "footage", "manage"]  # what a server may allow a caller

DINOV2 = "facebook/dinov2-small"  # the network of the `neural` extra, by its name on the model hub
DEFAULT_RADIUS_M = 1000.0
DEFAULT_FOV = 65.0  # degrees across the longer side, as a phone's main camera has
MAX_PAGE = 1000
MIN_BUDGET = 64  # bytes: a header and four features
MAX_TEXT_CHARACTERS = 4096
MAX_METADATA_BYTES = 1_000_000
MAX_METADATA_DEPTH = 32
MAX_FILTER_KEYS = 100


@dataclass(frozen=True)
class Filter:
    """Which items take part. An item must pass every condition."""

    where: dict[str, tuple[str, ...]] = field(default_factory=dict)  # values are compared as text
    near: Position | None = None  # items without a position stay in a search, but not in a listing
    radius_m: float = DEFAULT_RADIUS_M
    text: str | None = None  # must occur in the label, the uid or a value of the metadata

    @classmethod
    def of(
        cls,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
    ) -> "Filter":
        """Check what a user gave."""
        if radius is not None and near is None:
            raise InputError("A radius needs a position to measure from: give `near` too.")
        if radius is not None and not (_is_number(radius) and 0 < radius < math.inf):
            raise InputError(f"The radius must be a positive number of metres, not {radius!r}.")
        if not isinstance(where, Mapping | None):
            raise InputError(f"`where` must map keys to values, such as {{'shelf': 'A'}}, not {where!r}.")
        if where and len(where) > MAX_FILTER_KEYS:
            raise LimitError(f"The filter has {len(where)} keys, and the limit is {MAX_FILTER_KEYS}.")
        wanted = {checked_text(key, "A key"): texts_of(value) for key, value in (where or {}).items()}
        for value in (value for values in wanted.values() for value in values):
            checked_text(value, "A filter's value")
        text = None if text is None else checked_text(text, "The text to look for").strip() or None
        return cls(wanted, checked_position(near), radius or DEFAULT_RADIUS_M, text)

    def __bool__(self) -> bool:
        return bool(self.where or self.text) or self.near is not None


class Option(NamedTuple):
    """What the command line and HTTP need to know of a field of `SearchOptions`."""

    help: str
    needs: Right = "manage"  # so that a new option is closed to a server's visitors until it is opened
    least: int | None = None  # of a whole number
    metavar: str | None = None


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """The keyword options of `search` and `search_packet` that steer the engine."""

    top: Annotated[int, Option("The most hits for a query.", "search", least=1, metavar="K")] = 10
    unverified: Annotated[bool, Option("Append the best of the other candidates.", "search")] = False
    similar: Annotated[bool, Option("Rank by overall look, not by identity.", "search")] = False
    points: Annotated[bool, Option("Add the matched points to each hit.", "search")] = False
    pose: Annotated[bool, Option("Add each flat thing's pose before the camera.", "search")] = False
    fov: Annotated[
        float, Option("For the pose: the angle of view across the longer side.", "search", metavar="DEGREES")
    ] = DEFAULT_FOV
    quick: Annotated[
        bool, Option("Skip the closer look at a large photo that matched nothing.", "search")
    ] = False
    unlogged: Annotated[bool, Option("Keep this search out of a server's scan log.", "search")] = False

    def __post_init__(self) -> None:
        for name, (kind, _, option) in SEARCH_OPTIONS.items():
            if kind is bool:
                check_flags(**{name: getattr(self, name)})
            elif option.least is not None:
                checked_count(getattr(self, name), f"`{name}`", option.least)
        checked_fov(self.fov)


class SearchKeywords(TypedDict, total=False):
    """`SearchOptions` for type checkers, which cannot read keyword arguments from a dataclass."""

    top: int
    unverified: bool
    similar: bool
    points: bool
    pose: bool
    fov: float
    quick: bool
    unlogged: bool


# Name -> type, default and description. Flags, query parameters and visitors' rights are made from this.
SEARCH_OPTIONS: dict[str, tuple[Any, Any, Option]] = {
    each.name: (get_args(each.type)[0], each.default, get_args(each.type)[1])
    for each in fields(SearchOptions)
}


@dataclass(frozen=True, kw_only=True)
class SearchRequest(SearchOptions):
    """Everything about a search but its photo."""

    box: tuple[float, float, float, float] | None = None  # x, y, width, height: search this part only
    filter: Filter = field(default_factory=Filter)


@dataclass(frozen=True)
class PageRequest:
    """Which page of which items."""

    filter: Filter = field(default_factory=Filter)
    text: str | None = None  # must occur in the label, the file's name or a value of the metadata
    after: int | None = None  # the previous page's `next`
    limit: int = 100
    newest_first: bool = False
    kind: Kind | None = None
    in_sources: bool = True  # if false, `text` is looked for in the label and metadata only

    def __post_init__(self) -> None:
        if self.kind not in (None, *get_args(Kind)):
            raise InputError(f"An item's kind is 'photo', 'document' or 'video', not {self.kind!r}.")
        if not 1 <= checked_id(self.limit, "A page's size") <= MAX_PAGE:
            raise InputError(f"A page holds 1 to {MAX_PAGE} items, not {self.limit}.")
        if self.after is not None and not 0 <= checked_id(self.after) < 2**63:
            raise InputError(f"`after` must be an item's id, not {self.after}.")
        checked_text("" if self.text is None else self.text, "The text to look for")


def numbers(text: str | None, option: str, form: str) -> Any:
    """Read numbers between commas, as many as `form` ("LAT,LON") has, into a tuple. None stays None."""
    if text is None:
        return None
    try:
        values = tuple(float(part) for part in text.strip("()[] ").replace("−", "-").split(","))
    except ValueError:
        values = ()
    if len(values) != form.count(",") + 1 or not all(map(math.isfinite, values)):
        raise InputError(f"{option} takes {form}, with a point in any decimals, not {text!r}.")
    return values


def texts_of(value: Any) -> tuple[str, ...]:
    """Return a value, or each in a list, as filters compare it: 3 and "3" are the same."""
    values = value if isinstance(value, list | tuple | set | frozenset | range) else [value]
    return tuple(each if isinstance(each, str) else json.dumps(each, default=_plain) for each in values)


def checked_text(text: Any, what: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"{what} must be text, not {text!r}.")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise LimitError(f"{what} has {len(text)} characters, and the limit is {MAX_TEXT_CHARACTERS}.")
    if "\0" in text:
        raise InputError(f"{what} cannot hold a null character: {text!a}.")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InputError(f"{what} is not valid Unicode: {text!a}.") from None
    return text


def checked_id(value: Any, what: str = "An id") -> int:
    """Return a whole number. Booleans are refused, although Python counts them as integers."""
    try:
        if not _is_flag(value):
            return operator.index(value)
    except TypeError:
        pass
    raise InputError(f"{what} must be a whole number, not {value!r:.80}.")


def checked_ids(ids: Any) -> list[int]:
    return [checked_id(each) for each in checked_list(ids, "The ids")]


def checked_count(value: Any, what: str, least: int = 1) -> int:
    if (count := checked_id(value, what)) < least:
        raise InputError(f"{what} must be at least {least}, not {count}.")
    return count


def checked_list(values: Any, what: str) -> list[Any]:
    """Return the members of an iterable. Text and bytes are refused, not split into characters."""
    if not is_several(values):
        raise InputError(f"{what} must be a list, not {values!r:.80}.")
    return list(values)


def is_several(value: Any) -> bool:
    whole = (
        isinstance(value, str | bytes | bytearray | memoryview | Mapping) or getattr(value, "ndim", 1) == 0
    )
    return isinstance(value, Iterable) and not whole


def checked_lookup(ids: Any, sources: Any, digests: Any, uids: Any = ()) -> dict[str, list[Any]]:
    wanted: dict[str, list[Any]] = {"ids": [checked_id(each) for each in checked_list(ids, "`ids`")]}
    for name, texts in (("sources", sources), ("digests", digests), ("uids", uids)):
        wanted[name] = checked_list(texts, f"`{name}`")
        if not all(isinstance(text, str) for text in wanted[name]):
            raise InputError(f"`{name}` must be a list of texts.")
    return wanted


def check_flags(**flags: Any) -> None:
    """Refuse values that are not booleans: the string "no" would count as true."""
    for name, value in flags.items():
        if not (_is_flag(value) or value is None or (isinstance(value, int) and value in (0, 1))):
            raise InputError(f"`{name}` must be True or False, not {value!r:.80}.")


def check_top(top: int) -> None:
    checked_count(top, "`top`")


def checked_fov(fov: Any) -> float:
    if not (_is_number(fov) and 1 <= fov <= 170):
        raise InputError(f"`fov` is an angle of view from 1 to 170 degrees, not {fov!r:.80}.")
    return float(fov)


def checked_budget(budget: Any) -> int:
    if not hasattr(budget, "__index__") or budget < MIN_BUDGET:
        raise InputError(f"A budget is a whole number of bytes, at least {MIN_BUDGET}, not {budget!r}.")
    return int(budget)


def checked_label(label: Any) -> str | None:
    """Return a label without the space round it. An empty label is none."""
    return None if label is None else checked_text(label, "A label").strip() or None


def checked_uid(uid: Any) -> str | None:
    """Return a uid as text, without the space round it. An empty one is none."""
    if uid is None:
        return None
    text = str(uid) if hasattr(uid, "__index__") and not _is_flag(uid) else checked_text(uid, "A uid")
    return unicodedata.normalize("NFC", text).strip() or None


def checked_position(position: Any) -> Position | None:
    if position is None:
        return None
    try:
        parts = list(position) if is_several(position) and not isinstance(position, set | frozenset) else []
        latitude, longitude = (float(part) for part in parts if not _is_flag(part))
    except (TypeError, ValueError):
        raise InputError(f"A position is two numbers, latitude and longitude, not {position!r}.") from None
    if not (abs(latitude) <= 90 and abs(longitude) <= 180):
        raise InputError(f"Latitude must be within ±90 and longitude ±180, not {latitude}, {longitude}.")
    return latitude, longitude


def checked_metadata(metadata: Any) -> dict[str, Any]:
    """Return a copy, as it will be read back."""
    if not isinstance(metadata, Mapping | None):
        raise InputError(f"Metadata must map keys to values, not be a {type(metadata).__name__}.")
    if not metadata:
        return {}
    try:
        encoded = json.dumps(dict(metadata), ensure_ascii=False, allow_nan=False, default=_plain).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"Metadata must be text, finite numbers, lists and mappings: {error}.") from None
    if len(encoded) > MAX_METADATA_BYTES:
        raise LimitError(f"The metadata takes {len(encoded)} bytes, and the limit is {MAX_METADATA_BYTES}.")
    copy = json.loads(encoded)
    level = [copy]
    for _ in range(MAX_METADATA_DEPTH):
        inner = (value for each in level for value in (each.values() if isinstance(each, dict) else each))
        if not (level := [value for value in inner if isinstance(value, dict | list)]):
            return copy
    raise LimitError(f"The metadata is nested more deeply than the limit, {MAX_METADATA_DEPTH} levels.")


def checked_changes(changes: Changes) -> Changes:
    checks = {"label": checked_label, "metadata": checked_metadata, "position": checked_position}
    checks["uid"] = checked_uid
    if unknown := changes.keys() - checks.keys():
        raise InputError(f"An edit can change uid, label, metadata and position, not {min(unknown)!r}.")
    return cast(Changes, {key: None if new is None else checks[key](new) for key, new in changes.items()})


def _is_flag(value: Any) -> bool:
    return isinstance(value, bool) or getattr(value, "dtype", None) == "bool"


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not _is_flag(value)


def _plain(value: Any) -> Any:
    """Turn numpy's numbers and arrays, and dates, into what JSON holds."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise InputError(f"A {type(value).__name__} cannot be used as a value")
