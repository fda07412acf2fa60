"""What `add` needs of the collection that it fills, be that a folder or a server."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from seenit.records.items import Item, Outcome, Upload

if TYPE_CHECKING:
    from seenit.ingest.preparing import Preparer


class Destination(Protocol):
    """`BaseCollection` says what each method does."""

    @property
    def source_prefix(self) -> str: ...
    def preparer(self, jobs: int, expected: int = 0) -> "Preparer": ...
    def prepare(self, upload: Upload) -> Any: ...
    def commit(self, prepared: Sequence[Any]) -> list[Outcome]: ...
    def put(self, upload: Upload) -> Outcome: ...
    def settle(self) -> None: ...
    def lookup(
        self, *, ids: Sequence[int] = (), sources: Sequence[str] = (), digests: Sequence[str] = ()
    ) -> list[Item]: ...
    def items(self, *, text: str | None = None) -> Iterator[Item]: ...
    def remove_pictures(self, ids: Sequence[int]) -> list[Item]: ...


def pictures_in(items: Iterable[Item]) -> list[Item]:
    """`add` deals with files, so it sees an item once for each of its pictures."""
    return [each for item in items for each in item.by_picture()]
