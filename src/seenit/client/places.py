"""The places of a served collection."""

import builtins
import operator
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from seenit.client.photos import name_of, naming, open_photo, renamed
from seenit.client.transport import SLOW_ANSWER, Transport
from seenit.errors import InputError
from seenit.places.base import BasePlaces
from seenit.places.records import (
    Lesson,
    LocateOptions,
    Location,
    Place,
    Settings,
    Taught,
    Tuning,
    check_group,
)

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

_SOURCES = 2000  # asked about in one request


class RemotePlaces(BasePlaces):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def _post(self, answer: Any, path: str, **options: Any) -> Any:
        """Send a request that may have to wait for the index of places to be rebuilt."""
        return self._transport.call(answer, "POST", f"places/{path}", timeout=SLOW_ANSWER, **options)

    def list(self) -> builtins.list[Place]:
        return self._transport.call(builtins.list[Place], "GET", "places")

    def settings(self) -> Settings:
        return self._transport.call(Settings, "GET", "places/settings")

    def configure(self, settings: Settings) -> None:
        self._post(Settings, "settings", json=asdict(settings), repeatable=True)

    def tuning(self) -> Tuning:
        return self._transport.call(Tuning, "GET", "places/tuning", timeout=SLOW_ANSWER)

    def thumbnail(self, picture: int) -> bytes:
        return self._transport.send("GET", f"places/pictures/{operator.index(picture)}/thumbnail")

    def stamps(self, sources: Sequence[str]) -> dict[str, str]:
        stamps: dict[str, str] = {}
        for start in range(0, len(sources), _SOURCES):
            some = {"sources": sources[start : start + _SOURCES]}
            stamps |= self._post(dict[str, str], "stamps", json=some, repeatable=True)
        return stamps

    def teach(self, lessons: Sequence[Lesson], jobs: int | None = None) -> builtins.list[Taught]:
        return [self._teach(lesson) for lesson in lessons]  # in turn, so that ids are those of a folder

    def _teach(self, lesson: Lesson) -> Taught:
        try:
            content = b"" if lesson.photo is None else _content(lesson.photo)
        except InputError as error:
            return Taught(str(error))
        params = vars(lesson) | {"photo": None, "keep": lesson.photo is None}
        taught = self._post(
            Taught, "pictures", params=params, content=content, repeatable=bool(lesson.source)
        )
        return Taught(taught.skipped and renamed(taught.skipped, name_of(lesson.photo)))

    def run_locate(self, photos: Sequence["PhotoSource"], options: LocateOptions) -> Location:
        started = time.perf_counter()
        check_group(len(photos), options)
        if len(photos) == 1:
            path, name, body = "locate", name_of(photos[0]), {"content": _content(photos[0])}
        else:
            path, name = "locate-group", None
            body = {"files": [("photos", ("photo", _content(photo))) for photo in photos]}  # type: ignore[dict-item]
        with naming(name):
            location = self._post(Location, path, params=asdict(options), repeatable=True, **body)
        return replace(location, ms=1000 * (time.perf_counter() - started))

    def remove_names(self, names: Sequence[str]) -> int:
        return self._post(dict[str, int], "removals", json={"names": names})["pictures"]


def _content(photo: "PhotoSource") -> bytes:
    with open_photo(photo) as file:
        return file.read()
