"""Deciding what each file of an `add` needs, before any is described."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from seenit.ingest.destination import Destination, pictures_in
from seenit.ingest.disks import Disks, name_on_disk
from seenit.ingest.moves import AT_ONCE, Moves, Task, continuing
from seenit.ingest.preparing import attempt
from seenit.ingest.sources import with_digest
from seenit.media.files import is_older_stamp
from seenit.media.virtual import VirtualPath
from seenit.records.items import Item, Outcome, Upload

_REQUESTS = 8  # to a host, at once


class Planner:
    def __init__(self, collection: Destination, disks: Disks, moves: Moves, jobs: int) -> None:
        self._collection, self._disks, self._moves, self._jobs = collection, disks, moves, jobs

    def plan(self, entries: Sequence[Upload | Outcome]) -> list[Task | Outcome]:
        """Return an outcome for each file that needs no work, judged without opening it, and else a task."""
        plan: list[Task | Outcome] = []
        for start in range(0, len(entries), AT_ONCE):
            # Stamps are taken before a file is read, so that a change meanwhile is seen by the next run.
            chunk = self._all_stamped(entries[start : start + AT_ONCE])
            known = self._holders([each for each in chunk if isinstance(each, Upload) and each.stamp])
            plan += (
                each if isinstance(each, Outcome) else _task(each, known.get(each.source)) for each in chunk
            )
        rows = {row: task for row, task in enumerate(plan) if isinstance(task, tuple) and _may_differ(*task)}
        if any(item for _, item in rows.values()):
            for row, task in zip(rows, self._untangled(list(rows.values())), strict=True):
                plan[row] = task
        return plan

    def _all_stamped(self, entries: Sequence[Upload | Outcome]) -> list[Upload | Outcome]:
        files = (each.photo for each in entries if isinstance(each, Upload))
        if not any(isinstance(each, VirtualPath) and each.store.is_remote for each in files):
            return list(map(self._stamped, entries))
        pool = ThreadPoolExecutor(_REQUESTS, "seenit-add")
        try:
            return list(pool.map(self._stamped, entries))
        finally:
            pool.shutdown(cancel_futures=True)

    def _stamped(self, entry: Upload | Outcome) -> Upload | Outcome:
        if isinstance(entry, Upload) and isinstance(entry.photo, os.PathLike):
            return replace(entry, stamp=self._disks.stamp(entry.photo))
        return entry

    def _holders(self, uploads: Sequence[Upload]) -> dict[str | None, Item]:
        """Return the items at these paths, once those of a disk that has returned have theirs back."""
        aside = {each.source: name_on_disk(each.source, each.stamp) for each in uploads if each.source}
        if not aside:
            return {}
        known = {
            item.source: item
            for item in pictures_in(self._collection.lookup(sources=[*aside, *aside.values()]))
        }
        returned = [
            (source, known[name], known.get(source))
            for source, name in aside.items()
            if name in known and not (source in known and self._disks.has(known[source]))
        ]
        if not returned:
            return known
        self._moves.take_turns(returned)
        return {item.source: item for item in pictures_in(self._collection.lookup(sources=list(aside)))}

    def _untangled(self, tasks: Sequence[Task]) -> list[Task | Outcome]:
        """A changed file may have another's content, and its own may be in any other, so all are hashed."""
        distinct = {upload.source: (upload, item) for upload, item in tasks}
        pool = ThreadPoolExecutor(self._jobs, "seenit-add")
        try:
            hashed = list(pool.map(lambda task: attempt(with_digest, task[0]), distinct.values()))
        finally:
            pool.shutdown(cancel_futures=True)
        readable = [(each, distinct[each.source][1]) for each in hashed if isinstance(each, Upload)]
        decided = {upload.source: (upload, item) for upload, item in self._moves.untangled(readable)}
        failed = {each.source: each for each in hashed if isinstance(each, Outcome)}

        def task_for(upload: Upload) -> Task | Outcome:
            if upload.source in failed:
                return failed[upload.source]
            like, item = decided[upload.source]
            same = {
                name: getattr(like, name)
                for name in ("photo", "item", "picture", "digest", "outline", "detail")
            }
            return replace(upload, **same), item

        return [task_for(upload) for upload, _ in tasks]


def _task(upload: Upload, item: Item | None) -> Task | Outcome:
    if item is None or upload.stamp is None:
        return upload, None
    upload, was_replaced = continuing(upload, item), item.replaced_source == item.source
    if upload.origin.overwrite if was_replaced else upload.redescribes(item):
        return upload, item
    if upload.stamp != item.stamp:
        trusted = item.kind == "video" and is_older_stamp(item.stamp, upload.stamp)  # too long to read again
        return (replace(upload, photo=None) if trusted else upload), item
    if not upload.regroups(item) and upload.applied_to(item) == item:
        return upload.outcome(item, item)
    return replace(upload, photo=None), item


def _may_differ(upload: Upload, item: Item | None) -> bool:
    if upload.photo is None or upload.stamp is None:
        return False
    return item is None or not (item.stamp == upload.stamp or is_older_stamp(item.stamp, upload.stamp))
