"""Items and their pictures, as a collection holds them."""

from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from seenit.records.items.names import display_name
from seenit.records.merging import History, fields_of

Position = tuple[float, float]  # latitude and longitude in degrees
Polygon = tuple[tuple[float, float], ...]  # x and y in the upright picture's pixels


@dataclass(frozen=True)
class Picture:
    """One of an item's pictures: a photo, a document or a video. `Item` explains the shared fields."""

    id: int  # never reused, and kept when the picture is replaced or goes to another item
    source: str | None = None
    kind: str = "photo"
    size: tuple[int, int] | None = None
    view: int | None = None
    rating: float | None = None
    rating_reason: str | None = None
    digest: str | None = None
    stamp: str | None = None
    uploaded: bool = False
    replaced_source: str | None = None
    replaced_digest: str | None = None
    pages: int | None = None
    outline: Polygon | None = None  # along which it was cut out of its file
    corners: Polygon | None = None  # the thing's four corners in what was cut out, unless that is a box
    detail: int | None = None  # the smallest part that must be found, in pixels
    given_uid: str | None = None  # what `add` last gave for it
    guest: bool = False  # it was moved or merged here, so what is given with its file is about another item


# What an item shows of one of its pictures.
FILE_FIELDS = (
    *("source", "kind", "size", "view", "rating", "rating_reason", "digest", "stamp", "uploaded"),
    *("replaced_source", "replaced_digest", "pages"),
)


@dataclass(frozen=True)
class Item:
    """A thing in a collection. The fields that describe a file are those of its first picture."""

    id: int  # never reused, and kept when the item is replaced, moved or edited
    label: str | None = None
    source: str | None = None  # the absolute path of its file, after `MACHINE:` if that is another machine
    metadata: dict[str, Any] = field(default_factory=dict)
    position: Position | None = None
    kind: str = "photo"
    size: tuple[int, int] | None = None  # width and height in pixels
    view: int | None = None  # the id of its first view, which names its thumbnail
    rating: float | None = None  # 0 to 1: how readily it will be recognised
    rating_reason: str | None = None
    digest: str | None = None  # the SHA-256 of its content, in hex
    stamp: str | None = None  # its file's size, times and disk when last read
    added: float | None = None  # seconds since 1970
    uploaded: bool = False  # its source is only a name that a client sent: a server must never open it
    history: History = field(default_factory=dict, repr=False)  # fingerprints of what its sources last gave
    replaced_source: str | None = None  # the file whose picture `replace` took the place of
    replaced_digest: str | None = None  # that file's SHA-256, or the start of it
    uid: str | None = None  # the user's own unique name for it
    pages: int | None = None  # of a document
    picture: int | None = None  # the id of the picture that the fields above describe
    pictures: tuple[Picture, ...] = field(default=(), repr=False)

    def showing(self, picture: Picture) -> "Item":
        """Return the item with the fields of one of its pictures."""
        return replace(self, picture=picture.id, **{name: getattr(picture, name) for name in FILE_FIELDS})

    def by_picture(self) -> list["Item"]:
        """Return the item once for each of its pictures, with that one's fields."""
        return [self if each.id == self.picture else self.showing(each) for each in self.pictures]

    @property
    def shown(self) -> Picture:
        """The picture whose fields it has."""
        return next((each for each in self.pictures if each.id == self.picture), Picture(0))

    @property
    def shows_first(self) -> bool:
        return not self.pictures or self.pictures[0].id == self.picture

    @property
    def name(self) -> str:
        return display_name(self.id, self.label or self.uid, self.source)

    @property
    def fields(self) -> dict[str, Any]:
        """Its label, position and metadata, by the names that an `Outcome` uses."""
        return fields_of(self.label, self.position, self.metadata)

    def holds(self, digest: str | None) -> bool:
        """Tell whether this content is the item's: as it is shown, or as it was before `replace`."""
        return digest is not None and (digest == self.digest or self.was_replaced(self.source, digest))

    def was_replaced(self, source: str | None, digest: str | None) -> bool:
        if digest is None or self.replaced_digest is None:
            return False
        return source == self.replaced_source and digest.startswith(self.replaced_digest)

    def edited(self, changes: "Changes") -> "Item":
        metadata = changes.get("metadata", {})
        laid_over = {} if metadata is None else self.metadata | metadata
        return replace(
            self,
            uid=changes.get("uid", self.uid),
            label=changes.get("label", self.label),
            metadata={key: value for key, value in laid_over.items() if value is not None},
            position=changes.get("position", self.position),
        )


@dataclass(frozen=True)
class Page:
    """Part of a listing."""

    items: tuple[Item, ...]
    next: int | None = None  # pass this as `after` for the next page; None on the last
    total: int | None = None  # the items on all pages; counted for the first page only


class Changes(TypedDict, total=False):
    """An edit. What is left out is kept, and None clears."""

    uid: str | None
    label: str | None
    metadata: dict[str, Any] | None  # laid over the item's own; a value of None deletes its key
    position: Position | None
