"""The tracks of a served collection."""

import builtins
import contextlib
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from seenit.client.transport import RemoteCapability
from seenit.jit.arrays import U8
from seenit.tracks.base import FRAME_SIDE, BaseTracks
from seenit.tracks.files import OnShare, ReadOptions, TrackFile
from seenit.tracks.messages import PlainTrack, TrackSearch
from seenit.tracks.records import Recording, Selection, Track, TrackOptions, TrackQuery, TrackResult


class RemoteTracks(RemoteCapability, BaseTracks):
    """See `BaseTracks`. Queries are read here; recordings are sent as they are, and read there."""

    def put(
        self, files: Sequence[TrackFile], options: ReadOptions, progress: OnShare | None = None
    ) -> Recording:
        sources = [self.source_prefix * isinstance(file.content, Path) + file.source for file in files]
        form = {"reading": _json(options), "sources": sources}
        with contextlib.ExitStack() as stack:
            parts = [("files", ("tracks", stack.enter_context(file.open()))) for file in files]
            return self._transport.order(Recording, "tracks", data=form, files=parts)

    def run_search(self, query: TrackQuery, options: TrackOptions) -> TrackResult:
        result = self._ask(TrackResult, "tracks/search", TrackSearch.of(query, options))
        return replace(result, query=query.name)

    def list(self) -> builtins.list[Recording]:
        return self._transport.call(list[Recording], "GET", "tracks")

    def find(self, recording: int | str) -> Recording:
        wanted = {"id" if isinstance(recording, int) else "name": recording}
        return self._transport.call(Recording, "GET", "tracks/recording", params=wanted)

    def read(self, selection: Selection, max_points: int | None = None) -> builtins.list[Track]:
        wanted = {"selection": selection, "max_points": max_points}
        return [plain.track() for plain in self._ask(list[PlainTrack], "tracks/samples", wanted)]

    def delete(self, recording_id: int, objects: Sequence[str]) -> Recording:
        wanted = {"recording": recording_id, "objects": [*objects]}
        return self._transport.order(Recording, "tracks/removals", json=wanted)

    def read_frame(self, recording_id: int, number: int, time_s: float) -> U8:
        from seenit.media.photos import read_photo

        path = f"tracks/{recording_id}/videos/{number}/frame"
        return read_photo(self._transport.send("GET", path, params={"time_s": time_s}), FRAME_SIDE).rgb

    def cut(self, recording_id: int, number: int, start_s: float, end_s: float, target: Path) -> None:
        from seenit.client.footage import download

        path = f"tracks/{recording_id}/videos/{number}/clip"
        download(self._transport, path, target, {"start_s": start_s, "end_s": end_s})

    def _ask(self, answer: Any, path: str, question: object) -> Any:
        return self._transport.order(answer, path, json=json.loads(_json(question)), repeatable=True)


def _json(value: object) -> str:
    """Write dataclasses, and the numpy values that users put in them."""
    return json.dumps(value, default=lambda each: each.tolist() if hasattr(each, "tolist") else vars(each))
