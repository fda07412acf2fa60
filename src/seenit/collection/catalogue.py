"""Listing, editing, grouping and removing items: the part of a collection that needs no pixels."""

import builtins
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, TextIO, Unpack

from seenit.errors import InputError, NotFoundError
from seenit.media.files import printable, source_after
from seenit.records.items import (
    Changes,
    Item,
    Page,
)
from seenit.records.keeping import Facet, MergeReport, Removal
from seenit.records.options import (
    MAX_PAGE,
    Filter,
    Kind,
    PageRequest,
    Where,
    checked_changes,
    checked_count,
    checked_id,
    checked_text,
    is_several,
)

Target = int | str | Item


class BaseCatalogue(ABC):
    """The items of a collection."""

    @property
    def source_prefix(self) -> str:
        """What precedes the paths of this machine's files in sources: its name, if a server is elsewhere."""
        return ""

    def remove(self, *targets: Target | Iterable[Target]) -> builtins.list[Item]:
        """Remove items by id (an int) or by label (a str), and return them. If one is unknown, none goes."""
        return self.remove_ids(self._ids_of(targets))

    def edit(self, item_id: int, **changes: Unpack[Changes]) -> Item:
        """Change an item's `uid`, `label`, `metadata` or `position`.

        What is left out is kept, and None clears.
        Metadata is laid over the item's own, and a value of None deletes its key.
        """
        return self.edit_all(checked_id(item_id), **changes)[0]

    def edit_all(
        self, *targets: Target | Iterable[Target], **changes: Unpack[Changes]
    ) -> builtins.list[Item]:
        """`edit` items by id (an int) or by label (a str), and return them. All change, or none does."""
        return self.edit_ids(self._ids_of(targets), checked_changes(changes))

    def merge(self, keep: int | Item, *others: Target | Iterable[Target]) -> MergeReport:
        """Make items one, in one transaction. `keep` takes their pictures, and the facts that it lacks.

        The report has each value that gave way to one of its own. Their ids end, and their uids lead to it.
        """
        return self.merge_ids(keep.id if isinstance(keep, Item) else checked_id(keep), self._ids_of(others))

    def facets(
        self, key: str | None = None, text: str | None = None, limit: int = 20
    ) -> builtins.list[Facet]:
        """Return the keys that `where` can name, or one `key`, with the commonest values that hold `text`."""
        for given, what in ((key, "A key"), (text, "The text to look for")):
            checked_text("" if given is None else given, what)
        return self.read_facets(key, text, min(checked_count(limit, "`limit`"), MAX_PAGE))

    def export(self, target: str | os.PathLike[str] | TextIO, **filters: Any) -> int:
        """Write the items that pass the filters of `items` as a CSV list that `add` reads back.

        It has a row for each picture. Return how many were left out because they came from no file.
        """
        from seenit.ingest.lists import entries_of
        from seenit.media.list_rows import write_list

        items = self.list(**filters)
        write_list(target, entries := entries_of(items, self.source_prefix))
        return sum(len(item.pictures) for item in items) - len(entries)

    def _ids_of(self, targets: Iterable[Any]) -> builtins.list[int]:
        ids: builtins.list[int] = []
        for target in chain.from_iterable(each if is_several(each) else [each] for each in targets):
            if not isinstance(target, str):
                ids.append(target.id if isinstance(target, Item) else checked_id(target))
            elif labelled := self._labelled(target):
                ids += [item.id for item in labelled]
            else:
                raise NotFoundError(f"No item has the label {target!r}.")
        return builtins.list(dict.fromkeys(ids))

    def resolve(self, typed: str) -> builtins.list[Item]:
        """Return the items that a person means by an id, a uid, a label or a file's path.

        Where it could mean different items, `id:12`, `uid:12` and `label:12` tell them apart.
        """
        if not isinstance(typed, str | os.PathLike):
            raise InputError(f"An id, a label or a path must be given as text, not as {typed!r:.80}.")
        typed = printable(os.fspath(typed))
        digits = typed.removeprefix("id:")
        meanings = {
            "id": self.lookup(ids=[int(digits)]) if digits.isdecimal() and len(digits) < 19 else [],
            "uid": self.lookup(uids=[typed]) or self.lookup(uids=[typed.removeprefix("uid:")]),
            "label": self._labelled(typed) or self._labelled(typed.removeprefix("label:")),
        }
        found = {name: items for name, items in meanings.items() if items}
        if len({tuple(item.id for item in items) for items in found.values()}) > 1:
            kinds = " and ".join("an id" if name == "id" else f"a {name}" for name in found)
            choices = " or ".join(f"{name}:{digits if name == 'id' else typed}" for name in found)
            raise InputError(f"{typed} is {'both ' * (len(found) == 2)}{kinds}: write {choices}.")
        if items := next(iter(found.values()), None) or self.lookup(
            sources=[source_after(self.source_prefix, typed)]
        ):
            return items
        raise NotFoundError(f"No item has the id, label or file {typed!r}, nor that uid.")

    def get(self, item_id: int) -> Item:
        for item in self.lookup(ids=[item_id]):
            return item
        raise NotFoundError(f"There is no item {item_id}.")

    def items(
        self,
        *,
        where: Where | None = None,
        near: Sequence[float] | None = None,
        radius: float | None = None,
        text: str | None = None,
        kind: Kind | None = None,
    ) -> Iterator[Item]:
        """Yield the items that pass the filters, oldest first, fetching a page at a time.

        `text` must occur, in any letter case, in the uid, the label, a value of the metadata, or the name
        of a file or its folder; with a slash in it, anywhere in the path.
        `near` leaves out items without a position.
        """
        return self.items_passing(Filter.of(where, near, radius, text), kind)

    def items_passing(self, wanted: Filter, kind: Kind | None = None) -> Iterator[Item]:
        """`items`, with its filters in one value."""
        request = PageRequest(wanted, after=0, limit=MAX_PAGE, kind=kind)
        while request.after is not None:
            page = self.page(request)
            yield from page.items
            request = replace(request, after=page.next)

    def list(self, **filters: Any) -> builtins.list[Item]:
        """Return all that `items` yields."""
        return builtins.list(self.items(**filters))

    def _labelled(self, label: str) -> builtins.list[Item]:
        """Unlike a filter, this minds letter case: it chooses what to change or remove."""
        return [item for item in self.items(where={"label": label}) if item.label == label]

    def __iter__(self) -> Iterator[Item]:
        return self.items()

    def __len__(self) -> int:
        return self.page(PageRequest(limit=1)).total or 0

    # What a folder and a server each provide.

    @abstractmethod
    def lookup(
        self,
        *,
        ids: Sequence[int] = (),
        sources: Sequence[str] = (),
        digests: Sequence[str] = (),
        uids: Sequence[str] = (),
    ) -> builtins.list[Item]:
        """Return the items that have any of these ids or uids, or a picture with such a source or digest."""

    @abstractmethod
    def read_facets(self, key: str | None, text: str | None, limit: int) -> builtins.list[Facet]:
        """`facets`, once its arguments are checked."""

    @abstractmethod
    def page(self, request: PageRequest) -> Page:
        """Return one page of a listing."""

    @abstractmethod
    def edit_ids(self, ids: Sequence[int], changes: Changes) -> builtins.list[Item]:
        """Make one change to these items in one transaction, and return them."""

    @abstractmethod
    def remove_ids(self, ids: Sequence[int]) -> builtins.list[Item]:
        """Remove these items in one transaction, and return them. If one is unknown, none goes."""

    @abstractmethod
    def remove_pictures(self, ids: Sequence[int]) -> builtins.list[Item]:
        """Remove pictures, and each item that is left with none. If one is unknown, none goes.

        Return each one as its item was, showing it.
        """

    @abstractmethod
    def move_pictures(self, ids: Sequence[int], to: int | None = None) -> Item:
        """Give pictures to the item `to`, or to a new one, and return that. `add` will not undo it.

        An item that would be left with no picture is merged into it.
        """

    @abstractmethod
    def merge_ids(self, keep: int, others: Sequence[int]) -> MergeReport:
        """`merge`, by ids alone."""

    @abstractmethod
    def discard(self, items: Sequence[int] = (), pictures: Sequence[int] = ()) -> Removal:
        """Remove items and pictures by id, but erase them only five minutes later.

        Unknown ids are passed over.
        """

    @abstractmethod
    def restore(self, removal: int) -> builtins.list[Item]:
        """Undo a `discard` by its id, and return the items that it had touched."""

    @abstractmethod
    def erase(self, removal: int | None = None) -> int:
        """Erase now what one `discard` took, or what all took. Return the number of pictures."""
