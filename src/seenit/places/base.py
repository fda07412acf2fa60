"""Places as users hold them. A folder and a server's URL both implement this, and answer alike."""

import builtins
import itertools
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from seenit.errors import InputError, NotFoundError
from seenit.media.files import printable
from seenit.places.records import (
    Example,
    ExampleOutcome,
    LearnReport,
    LocateOptions,
    Location,
    Method,
    Normalisation,
    Place,
    Settings,
    Tuning,
)
from seenit.records.options import DINOV2, check_flags, checked_label, checked_text, is_several

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

_BATCH = 32  # pictures in one transaction


class BasePlaces(ABC):
    """The scenes, rooms and routes of a collection. Any number of threads may share it."""

    def learn(
        self,
        sources: "PhotoSource | Iterable[PhotoSource]",
        *,
        place: str | None = None,
        route: bool | None = None,
        method: Method | None = None,
        normalisation: Normalisation | None = None,
        neural: bool | str | os.PathLike[str] | None = None,
        jobs: int | None = None,
        progress: Callable[[int, int | None], None] | None = None,
    ) -> LearnReport:
        """Learn folders named by place, CSV lists, videos of routes, or pictures of one `place`.

        `route` says whether pictures follow each other along a route, which is otherwise guessed.
        `method`, `normalisation` and `neural` (True, False, or a folder that holds DINOv2-small) change the
        collection's settings, for what it has learned already too, once all is learned. Unchanged files are
        not read again. A picture that is learned twice counts once, and one whose file has moved follows it.
        """
        from seenit.places.gathering import Gathering

        check_flags(route=route)
        try:
            known, settings = self.list(), self.settings()
        except NotFoundError:  # the first picture makes the collection
            known, settings = [], Settings()
        settings = _changed(settings, method, normalisation, neural)
        gathering = Gathering(sources, checked_label(place), route, known, self.source_prefix)
        places, moved, was_known = set(), set(), Counter[bool]()
        examples, done = gathering.examples(self.stamps(gathering.sources) if known else {}), 0
        while batch := builtins.list(itertools.islice(examples, _BATCH)):
            for example, outcome in zip(batch, self.put(batch, jobs, settings), strict=True):
                if outcome.skipped is None:
                    places.add(example.place)
                    was_known[outcome.known] += 1
                    moved |= {copy.picture for copy in outcome.copies if gathering.has_moved(copy, example)}
                else:
                    gathering.skipped.append(outcome.skipped)
            done += len(batch)
            if progress:
                progress(done, gathering.size)
        if not places:
            raise InputError(
                gathering.skipped[0] if gathering.skipped else "There are no pictures to learn from."
            )
        if moved:
            self.remove_names([], sorted(moved))
            self.put(gathering.named_again(self.list()), jobs, settings)
        self.configure(_changed(self.settings(), method, normalisation, neural))
        self.tuning()  # now, so that the first query is quick
        learned, unchanged, skipped = was_known[False], was_known[True], tuple(gathering.skipped)
        return LearnReport(learned, unchanged, len(places), gathering.routes, skipped, len(moved))

    def locate(self, photo: "PhotoSource", **options: Any) -> Location:
        """Say where a photo was taken. The options are the fields of `LocateOptions`."""
        return self.locate_group([photo], **options)

    def locate_group(self, photos: Iterable["PhotoSource"], **options: Any) -> Location:
        """Give one answer for several photos of one place."""
        from seenit.media.given import located_name

        if not is_several(photos):
            raise InputError("A group is a list of photos: for one photo, use `locate`.")
        photos = builtins.list(map(located_name, photos))
        names = [os.fspath(photo) for photo in photos if isinstance(photo, str | os.PathLike)]
        return replace(self.run_locate(photos, LocateOptions(**options)), query=", ".join(names) or None)

    def follow(self, **options: Any) -> Callable[["PhotoSource"], Location]:
        """Return a function that locates a moving camera's frames, each in the light of those before."""
        trail: str | None = ""

        def locate_next(frame: "PhotoSource") -> Location:
            nonlocal trail
            location = self.locate(frame, **options, trail=trail)
            trail = location.trail
            return location

        return locate_next

    def remove(self, *names: str) -> int:
        """Forget places, or whole routes, and return how many pictures went. If one is unknown, none goes."""
        texts = [printable(name) if isinstance(name, str) else name for name in names]
        removed = self.remove_names([checked_text(text, "A name") for text in texts])
        if self.list():
            self.tuning()
        return removed

    def warm(self) -> None:
        """Load the index and all that the first query would otherwise wait for."""
        self.tuning()

    @property
    def source_prefix(self) -> str:
        """See `BaseCollection.source_prefix`."""
        return ""

    # What a folder and a server each provide.

    @abstractmethod
    def list(self) -> builtins.list[Place]:
        """Return the places: by name, and then those of each route in its order."""

    @abstractmethod
    def settings(self) -> Settings: ...

    @abstractmethod
    def configure(self, settings: Settings) -> None: ...

    @abstractmethod
    def tuning(self) -> Tuning:
        """Return what cross-validation chose, after bringing the index up to date."""

    @abstractmethod
    def thumbnail(self, picture: int) -> bytes:
        """Return a JPEG of a learned picture."""

    @abstractmethod
    def stamps(self, sources: Sequence[str]) -> dict[str, str]:
        """Return the stamps of those of these files that have been learned."""

    @abstractmethod
    def put(
        self, examples: Sequence[Example], jobs: int | None = None, settings: Settings | None = None
    ) -> builtins.list[ExampleOutcome]:
        """Store pictures durably, with one outcome each. They are described for `settings`, if given."""

    @abstractmethod
    def run_locate(self, photos: Sequence["PhotoSource"], options: LocateOptions) -> Location:
        """`locate_group`, with its options in one value."""

    @abstractmethod
    def remove_names(self, names: Sequence[str], pictures: Sequence[int] = ()) -> int:
        """`remove`, and single `pictures` too. The index is brought up to date by the next query."""


def _changed(
    settings: Settings, method: Method | None, normalisation: Normalisation | None, neural: Any
) -> Settings:
    if neural is None or isinstance(neural, bool):
        location = settings.neural if neural is None else (settings.neural or DINOV2) if neural else None
    elif not isinstance(neural, str | os.PathLike) or neural == "":
        raise InputError(f"`neural` is True, False or a folder, not {neural!r}.")
    else:
        location = DINOV2 if neural == DINOV2 else os.path.abspath(neural)  # noqa: PTH100
    return Settings(
        settings.method if method is None else method,
        settings.normalisation if normalisation is None else normalisation,
        location,
    )
