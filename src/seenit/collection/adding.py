"""Adding and replacing pictures: the part of a collection that fills it."""

import builtins
import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Literal, TypeAlias

from seenit.collection.catalogue import BaseCatalogue
from seenit.errors import NotFoundError
from seenit.media.files import naming, source_after
from seenit.media.virtual import VirtualPath, is_lasting
from seenit.records.items import AddReport, Origin, Outcome, Progress, Upload
from seenit.records.options import check_flags, checked_id, checked_uid
from seenit.records.outlines import checked_outline

if TYPE_CHECKING:
    from narwhals.typing import IntoFrame

    from seenit.ingest.preparing import Preparer
    from seenit.media.photos import PhotoSource

Source: TypeAlias = "PhotoSource | IO[Any] | IntoFrame"
Sources: TypeAlias = "Source | Iterable[Source]"


class BaseAdding(BaseCatalogue):
    """How pictures get into a collection."""

    def add(
        self,
        sources: Sources,
        *,
        label: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        position: Sequence[float] | None = None,
        label_from: Literal["name", "folder"] | None = None,
        uid: str | int | None = None,
        uid_from: str | None = None,
        item: int | None = None,
        box: Sequence[float] | None = None,
        outline: Sequence[Sequence[float]] | None = None,
        detail: int | None = None,
        root: str | os.PathLike[str] | None = None,
        prune: bool = False,
        moved: bool = False,
        overwrite: bool = False,
        jobs: int | None = None,
        progress: Callable[[Progress], None] | None = None,
    ) -> AddReport:
        """Add photos and videos: from files, folders, archives, lists, DataFrames or memory.

        A source is a path, a URL, an open file, bytes, a PIL image, an array or a DataFrame, or several of
        these. A list is CSV, a workbook or Parquet. Its files are relative to its own folder, or to `root`:
        a folder, an archive or a URL. It reaches no host but its own and that of `root`.

        Files already added are skipped, changed ones replaced and moved ones followed. A file in a folder
        or list that cannot be read is reported as skipped; a photo given alone raises `InputError`.
        `label`, `metadata` and `position` go to every photo for which a list gives none. A rerun
        applies only what differs from the last time, so edits stay, unless you `overwrite` them. `prune` then
        removes the items whose files have gone from the given folders. `moved` also follows files from
        another machine, or from a disk that is not mounted. `jobs` is the number of cores to use, by default
        all. `progress` is called for each batch once it is safe on disk, and as each video advances.
        A video that was interrupted is carried on.

        Files with one `uid` are pictures of one item, which they join if it exists. `uid_from` is "name",
        "folder" or a column of a list. `item` is the id of an item that they join. Only what lies in a
        `box` (x, y, width, height) or an `outline` (points) is learned. Parts of a large picture as small as
        `detail` pixels will be found.
        """
        from seenit.ingest.batches import add_all
        from seenit.ingest.sources import gather

        check_flags(prune=prune, moved=moved, overwrite=overwrite)
        origin = Origin(overwrite=bool(overwrite))
        defaults = Upload(None, None, label, metadata, position, origin=origin)  # type: ignore[arg-type]
        into = None if item is None else self.get(checked_id(item)).id
        cut = checked_outline(outline, box)
        defaults = replace(defaults, uid=checked_uid(uid), into=into, outline=cut, detail=detail)
        gathered = gather(sources, defaults, label_from, self.source_prefix, uid_from, root)
        self._begin_adding()
        return add_all(self, gathered, prune, moved, jobs, progress)

    def replace(
        self,
        item_id: int,
        photo: "PhotoSource | IO[bytes]",
        *,
        picture: int | None = None,
        box: Sequence[float] | None = None,
        outline: Sequence[Sequence[float]] | None = None,
        name: str | None = None,
    ) -> Outcome:
        """Put a photo in the place of an item's `picture`, by default its first. `add` will not undo it.

        The item keeps its id, label and metadata. `name` becomes the source of a photo that is no file.
        """
        from seenit.ingest.disks import Disks
        from seenit.ingest.fetching import with_content
        from seenit.ingest.sources import with_digest
        from seenit.media.given import located

        # An upload without a photo would keep the old picture, so None is refused as an empty file.
        given = b"" if photo is None else located(photo)
        upload = Upload(given, name, item=checked_id(item_id), uploaded=name is not None)
        upload = replace(upload, picture=picture, outline=checked_outline(outline, box))
        if picture is not None and all(each.id != picture for each in self.get(item_id).pictures):
            raise NotFoundError(f"Item {item_id} has no picture {picture!r:.80}.")
        if is_lasting(given):
            source, stamp = source_after(self.source_prefix, given), Disks(self).stamp(given)
            upload = replace(upload, source=source, stamp=stamp, uploaded=False)
        with ExitStack() as held, naming(str(given) if isinstance(given, VirtualPath) else None):
            upload = with_content(upload, held)
            if name is not None and upload.uploaded:
                upload = replace(upload, source=name)
            return self.put(with_digest(upload) if isinstance(given, Path) else upload)

    def put(self, upload: Upload) -> Outcome:
        """Store one upload, or raise the reason why not."""
        prepared = self.prepare(upload)
        return prepared if isinstance(prepared, Outcome) else self.commit([prepared])[0]

    def preparer(self, jobs: int, expected: int = 0) -> "Preparer":
        """Return what prepares uploads for `jobs` threads, of which about `expected` are to come."""
        from seenit.ingest.preparing import Preparer

        return Preparer(self)

    def _begin_adding(self) -> None:
        """Make the collection, if there is none yet."""

    def settle(self) -> None:
        """Write the latest commits into index segments."""

    # What a folder and a server each provide.

    @abstractmethod
    def prepare(self, upload: Upload) -> Any:
        """Do the slow part of storing an upload. `add` calls this from several threads.

        A video is stored as it is read, so for one this returns an `Outcome`, which is not to be committed.
        """

    @abstractmethod
    def commit(self, prepared: Sequence[Any]) -> builtins.list[Outcome]:
        """Make what `prepare` returned durable and searchable, with one outcome each, in order."""
