"""What `reread` is asked, and what it answers. The report's fields are those of `--json` and of HTTP."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from seenit.records.options import check_flags, checked_count

if TYPE_CHECKING:
    from seenit.media.virtual import AnyPath


@dataclass(frozen=True)
class RereadRequest:
    model: Any = None  # a `Model`, its path or "shipped"
    look_in: "tuple[AnyPath, ...]" = ()
    from_thumbnails: bool = False
    jobs: int | None = None
    served: bool = False  # so no path that a client may have sent is opened, and the model stays

    @classmethod
    def of(cls, model: Any, look_in: Any, from_thumbnails: bool, jobs: int | None) -> "RereadRequest":
        """Check what a user has given."""
        from seenit.media.listing import paths_in

        check_flags(from_thumbnails=from_thumbnails)
        jobs = None if jobs is None else checked_count(jobs, "`jobs`")
        return cls(model, tuple(paths_in(look_in)), bool(from_thumbnails), jobs)


@dataclass(frozen=True)
class UnreadPicture:
    """A picture whose file could not be read again."""

    id: int | None  # of its item, or None for a picture of a place
    name: str  # of that item or place
    source: str | None
    cause: str


@dataclass(frozen=True)
class RereadReport:
    """What `reread` did. A video or a document counts as one picture. It is false if the model waits."""

    model: Literal["same", "replaced", "waiting"]  # while it waits, the collection is as it was
    reread: int  # from their files
    unchanged: int  # were read, and had those codes already
    from_thumbnails: int  # of the `unread`
    unread: tuple[UnreadPicture, ...]  # with the same model, these keep their codes and still answer
    summary: str  # all of this in words, with what is left to do

    def __bool__(self) -> bool:
        return self.model != "waiting"
