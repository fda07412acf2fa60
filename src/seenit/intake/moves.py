"""Recognising content that a collection already has, so that it is not described again."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from seenit.intake.disks import absent_disk, left_of, own_file
from seenit.records import Item, Outcome, Upload

if TYPE_CHECKING:
    from seenit.api import BaseCollection

Task = tuple[Upload, Item | None]  # an upload, and the item that its path already has


class Moves:
    """Follows the moved files of one `add`. If `trusting`, a file that is out of reach counts as gone."""

    def __init__(self, collection: "BaseCollection", trusting: bool) -> None:
        self._collection = collection
        self._trusting = trusting
        self._followed: set[int] = set()
        self._lock = threading.Lock()

    def without_known_content(self, tasks: Sequence[Task | Outcome]) -> list[Upload | Outcome]:
        """Leave out each photo whose file was only touched, or moved here from a path that is gone."""
        new = [task[0] for task in tasks if isinstance(task, tuple) and task[1] is None]
        digests = [upload.digest for upload in new if upload.digest and upload.source]
        twins: dict[str | None, list[Item]] = {}
        for twin in self._collection.lookup(digests=digests) if digests else ():
            twins.setdefault(twin.digest, []).append(twin)
        return [task if isinstance(task, Outcome) else self._lightened(*task, twins) for task in tasks]

    def _lightened(self, upload: Upload, item: Item | None, twins: dict[str | None, list[Item]]) -> Upload:
        if upload.digest is None or upload.source is None:
            return upload
        if item is not None:
            return replace(upload, photo=None) if item.digest == upload.digest else upload
        for twin in twins.get(upload.digest, ()):
            if twin.id not in self._followed and self._is_gone(twin):
                with self._lock:
                    if twin.id not in self._followed:  # of two copies of a moved file, one is new
                        self._followed.add(twin.id)
                        return replace(upload, photo=None, item=twin.id)
        return upload

    def _is_gone(self, item: Item) -> bool:
        prefix = self._collection.source_prefix
        if self._trusting:
            return (path := own_file(item, prefix)) is None or not os.path.exists(path)  # noqa: PTH110
        return left_of(item, prefix) is not None and absent_disk(item) is None
