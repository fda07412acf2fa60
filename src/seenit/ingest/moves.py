"""Keeping each record with its content, when files are moved or trade names, and when disks take turns.

One picture holds a path at a time. Another that had it is set aside under a name that no file has, from which
it is followed, or pruned, like any picture whose file is gone.
"""

import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from seenit.errors import InputError
from seenit.ingest.destination import Destination, pictures_in
from seenit.ingest.disks import Disks, name_on_disk
from seenit.ingest.preparing import attempt
from seenit.ingest.sources import with_digest
from seenit.records.items import Item, Outcome, Upload, file_name, is_upload_name

Task = tuple[Upload, Item | None]  # an upload, and the item that shows the picture which it is to become

AT_ONCE = 256  # files looked up, or items renamed


class Moves:
    """Follows the moved files of one `add`. If `trusting`, a file that is out of reach counts as gone."""

    def __init__(self, collection: Destination, disks: Disks, trusting: bool) -> None:
        self._collection, self._disks, self._trusting = collection, disks, trusting
        self._digests: dict[str | None, str | None] = {}  # of the files that `untangled` was given
        self._followed: set[int | None] = set()  # pictures
        self._lock = threading.Lock()

    def untangled(self, tasks: Sequence[Task]) -> list[Task]:
        """Decide for all new and changed files at once, which have their digests, whose content each has.

        The items that lose their paths are set aside now, so the tasks can then be done in any order.
        """
        self._digests |= {upload.source: upload.digest for upload, _ in tasks}
        strange = [new for new, item in tasks if new.digest and not (item and item.holds(new.digest))]
        twins = self._twins(strange)
        heirs = {upload.source: self._follow(upload, twins) for upload in strange}
        decided: list[Task] = []
        renamed: list[Upload] = []
        for upload, holder in tasks:
            heir = heirs.get(upload.source)
            if holder and upload.source in heirs:
                if not self._disks.has(holder):
                    renamed.append(self._set_aside(holder, on_its_disk=True))
                    holder = None
                elif heir or holder.picture in self._followed:
                    renamed.append(self._set_aside(holder, on_its_disk=False))
                    holder = None
            decided.append((_taking_over(upload, heir), heir) if heir else (upload, holder))
        self._rename(renamed)
        return decided

    def take_turns(self, returned: Sequence[tuple[str, Item, Item | None]]) -> None:
        """Give each path back to the item whose disk has returned, from the item that holds it, if any."""
        self._rename([self._set_aside(holder, on_its_disk=True) for _, _, holder in returned if holder])
        self._rename([_named(item, source) for source, item, _ in returned])

    def without_known_content(self, tasks: Sequence[Task | Outcome]) -> list[Upload | Outcome]:
        """Leave out each photo whose file was only touched, or moved here from a path that it has left."""
        twins = self._twins(task[0] for task in tasks if isinstance(task, tuple) and task[1] is None)
        return [task if isinstance(task, Outcome) else self._lightened(*task, twins) for task in tasks]

    def _lightened(self, upload: Upload, item: Item | None, twins: dict[str | None, list[Item]]) -> Upload:
        if upload.digest is None or upload.source is None or upload.uploaded:  # which has no path to follow
            return upload
        if item is not None:
            known = upload.digest == item.digest if upload.origin.overwrite else item.holds(upload.digest)
            return replace(upload, photo=None) if known and not _is_recut(upload, item) else upload
        for twin in twins.get(upload.digest, ()):
            if twin.source != upload.source and twin.was_replaced(upload.source, upload.digest):
                photo = upload.photo if upload.origin.overwrite else None
                return replace(upload, photo=photo, item=twin.id, picture=twin.picture)
        heir = self._follow(upload, twins)
        return _taking_over(upload, heir) if heir else upload

    def _twins(self, uploads: Iterable[Upload]) -> dict[str | None, list[Item]]:
        digests = list({upload.digest for upload in uploads if upload.digest and upload.source})
        twins: dict[str | None, list[Item]] = {}
        for start in range(0, len(digests), AT_ONCE):
            for twin in pictures_in(self._collection.lookup(digests=digests[start : start + AT_ONCE])):
                for digest in {twin.digest, twin.replaced_digest}:
                    twins.setdefault(digest, []).append(twin)
        return twins

    def _follow(self, upload: Upload, twins: dict[str | None, list[Item]]) -> Item | None:
        for twin in twins.get(upload.digest, ()):
            if (
                twin.picture not in self._followed
                and twin.holds(upload.digest)
                and self._has_left(twin, upload)
            ):
                with self._lock:
                    if twin.picture not in self._followed:  # of two copies of a moved file, one is new
                        self._followed.add(twin.picture)
                        return twin
        return None

    def _has_left(self, item: Item, upload: Upload) -> bool:
        """Tell whether an item's content is known to be at its path no longer."""
        if item.source == name_on_disk(upload.source or "", item.stamp):
            return True  # the same file at the same path, on a copy of its disk
        if is_upload_name(item.source, item.digest) and file_name(item.source) == file_name(upload.source):
            return True  # it came from the page, which is told no paths
        if (path := self._disks.file_of(item)) is None:
            return self._trusting
        if not (self._trusting or self._disks.has(item)):
            return False
        if (stamp := self._disks.stamp(path)) is None:
            return self._trusting or self._disks.lacks(item)
        if item.source not in self._digests:
            if stamp == item.stamp or (isinstance(path, Path) and not os.path.isfile(path)):  # noqa: PTH113
                return False
            hashed = attempt(with_digest, Upload(path))
            self._digests[item.source] = hashed.digest if isinstance(hashed, Upload) else None
        digest = self._digests[item.source]
        return digest is not None and not item.holds(digest)

    def _set_aside(self, item: Item, on_its_disk: bool) -> Upload:
        name = name_on_disk(item.source or "", item.stamp) if on_its_disk else None
        if name is None or self._collection.lookup(sources=[name]):
            number = f"{item.id}.{item.picture}" if len(item.pictures) > 1 else item.id
            name = f"{item.source} (formerly, item {number})"
        return _named(item, name)

    def _rename(self, uploads: Sequence[Upload]) -> None:
        for start in range(0, len(uploads), AT_ONCE):
            prepared = [self._collection.prepare(upload) for upload in uploads[start : start + AT_ONCE]]
            for outcome in self._collection.commit(prepared):
                if outcome.status == "skipped":
                    raise InputError(f"The collection changed meanwhile, so add again: {outcome.cause}")


def continuing(upload: Upload, item: Item) -> Upload:
    """Give a known file the outline and the detail that it had, where it is given no others."""
    shown = item.shown
    if upload.origin.overwrite or item.replaced_source == item.source or not (shown.outline or shown.detail):
        return upload
    return replace(upload, outline=upload.outline or shown.outline, detail=upload.detail or shown.detail)


def _is_recut(upload: Upload, item: Item) -> bool:
    return upload.digest == item.digest and upload.redescribes(item)


def _taking_over(upload: Upload, heir: Item) -> Upload:
    upload = replace(continuing(upload, heir), item=heir.id, picture=heir.picture)
    return upload if _is_recut(upload, heir) else replace(upload, photo=None)


def _named(item: Item, source: str) -> Upload:
    return Upload(None, source, item=item.id, picture=item.picture, stamp=item.stamp)
