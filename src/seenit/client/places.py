"""The places of a served collection."""

import builtins
import time
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from seenit.client.photos import naming, open_photo, renamed
from seenit.client.transport import SLOW_ANSWER, RemoteCapability
from seenit.errors import InputError
from seenit.media.files import path_text
from seenit.places.base import BasePlaces
from seenit.places.records import (
    Example,
    ExampleOutcome,
    LocateOptions,
    Location,
    Place,
    Settings,
    Tuning,
    check_group,
)
from seenit.records.options import checked_id

if TYPE_CHECKING:
    from seenit.media.photos import PhotoSource

_SOURCES = 2000  # asked about in one request


class RemotePlaces(RemoteCapability, BasePlaces):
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
        picture = checked_id(picture, "A picture's id")
        return self._transport.send("GET", f"places/pictures/{picture}/thumbnail")

    def stamps(self, sources: Sequence[str]) -> dict[str, str]:
        stamps: dict[str, str] = {}
        for start in range(0, len(sources), _SOURCES):
            some = {"sources": sources[start : start + _SOURCES]}
            stamps |= self._post(dict[str, str], "stamps", json=some, repeatable=True)
        return stamps

    def put(
        self, examples: Sequence[Example], jobs: int | None = None, settings: Settings | None = None
    ) -> builtins.list[ExampleOutcome]:
        neural = None if settings is None else settings.neural or ""
        # One at a time, so that pictures get the same ids as in a folder.
        return [self._put_one(each, neural) for each in examples]

    def _put_one(self, example: Example, neural: str | None) -> ExampleOutcome:
        try:
            content = b"" if example.photo is None else _content(example.photo)
        except InputError as error:
            return ExampleOutcome(str(error))
        params = vars(example) | {"photo": None, "keep": example.photo is None, "neural": neural}
        latitude, longitude = example.position or (None, None)
        params |= {"position": None, "lat": latitude, "lon": longitude}
        outcome = self._post(ExampleOutcome, "pictures", params=params, content=content, repeatable=True)
        return replace(
            outcome, skipped=outcome.skipped and renamed(outcome.skipped, path_text(example.photo))
        )

    def run_locate(self, photos: Sequence["PhotoSource"], options: LocateOptions) -> Location:
        started = time.perf_counter()
        check_group(len(photos), options)
        if len(photos) == 1:
            path, name, body = "locate", path_text(photos[0]), {"content": _content(photos[0])}
        else:
            path, name = "locate-group", None
            body = {"files": [("photos", ("photo", _content(photo))) for photo in photos]}  # type: ignore[dict-item]
        with naming(name):
            location = self._post(Location, path, params=asdict(options), repeatable=True, **body)
        return replace(location, ms=1000 * (time.perf_counter() - started))

    def remove_names(self, names: Sequence[str], pictures: Sequence[int] = ()) -> int:
        return self._post(dict[str, int], "removals", json={"names": names, "pictures": pictures})["pictures"]


def _content(photo: "PhotoSource") -> bytes:
    with open_photo(photo) as file:
        return file.read()
