"""The tracks of a collection as users hold them. A folder and a server's URL both implement this."""

import builtins
import io
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from seenit.errors import InputError, NotFoundError
from seenit.jit.arrays import U8
from seenit.media.files import source_of
from seenit.media.tables import write_table
from seenit.records.options import check_flags, checked_id, checked_list
from seenit.tracks.files import Files, OnShare, ReadOptions, TrackFile, track_files
from seenit.tracks.reading import read_queries
from seenit.tracks.records import (
    Recording,
    Selection,
    Track,
    TrackOptions,
    TrackQuery,
    TrackResult,
    qualified,
)

if TYPE_CHECKING:
    from seenit.media.playback import FootageFile

Queries: TypeAlias = Files | Selection | TrackQuery
FRAME_SIDE = 1280


class BaseTracks(ABC):
    """Recordings of how things moved. Any number of threads may share one."""

    def add(
        self, files: Files, *, as_cameras: bool = False, progress: OnShare | None = None, **options: Any
    ) -> builtins.list[Recording]:
        """Add each file as a recording or, with `as_cameras`, all as the cameras of one.

        A file is a tracker's output, or a video from a fixed camera, in which seenit finds the tracks itself.
        For a folder, `progress` hears what share of a recording's videos has been tracked.

        The `options` are those of `ReadOptions`. A file that was added before is replaced, even under
        another name. Each recording is stored whole or not at all, and can be searched at once.
        """
        reading = ReadOptions(**options)
        check_flags(as_cameras=as_cameras)
        groups = recordings_in(files, as_cameras or reading.shared_ids)
        return [self.put(group, reading.completed_for(group), progress) for group in groups]

    def add_arrays(
        self, name: str, tracks: Iterable[Track], geographic: bool = False, **options: Any
    ) -> Recording:
        """Add tracks that are in memory, as the recording `name`."""
        tracks, text = builtins.list(tracks), io.StringIO()
        width = 5 if any(track.camera for track in tracks) else 4
        header = ["id", "time", *(("lon", "lat") if geographic else ("x", "y")), "camera"]
        rows = (
            [track.object, *sample, track.camera][:width]
            for track in tracks
            for sample in track.samples.tolist()
        )
        write_table(text, header[:width], rows)
        options.setdefault("keep_copies", True)  # the name was chosen for these very tracks
        return self.put([TrackFile(name, text.getvalue().encode())], ReadOptions(**options))

    def search(self, query: Queries, **options: Any) -> TrackResult:
        """Find when things moved like `query`: a file, several as cameras, a `Selection` or a `TrackQuery`.

        The `options` are those of `TrackOptions` and, for files, of `ReadOptions`.
        """
        started = time.perf_counter()
        wanted = TrackOptions(
            **{f.name: options.pop(f.name) for f in fields(TrackOptions) if f.name in options}
        )
        first, *others = self.queries(query, **options)
        if others:
            raise InputError(
                f"The query holds {len(others) + 1} independent tracks: search each of `queries()`."
            )
        return replace(
            self.run_search(first, wanted), query=first.name, ms=1000 * (time.perf_counter() - started)
        )

    def queries(self, query: Queries, **options: Any) -> builtins.list[TrackQuery]:
        """Read a query, with the options of `ReadOptions`. Independent tracks give a query each."""
        reading = ReadOptions(**options)
        if isinstance(query, TrackQuery | Selection) and reading != ReadOptions():
            unused = next(
                name for name, value in vars(reading).items() if value != getattr(ReadOptions, name)
            )
            raise InputError(f"`{unused}` says how to read a file, and this query is not one.")
        if isinstance(query, TrackQuery):
            return [query]
        if not isinstance(query, Selection):
            files = track_files(query)
            return read_queries(files, reading.completed_for(files))
        recording = self.get(query.recording)
        if not (tracks := self.read(replace(query, recording=recording.id))):
            times = f"{recording.start_s:.12g} to {recording.end_s:.12g} s"
            raise NotFoundError(
                f"{recording.name}, which runs from {times}, has no such tracks at that time."
            )
        if not recording.shared_ids and len({track.camera for track in tracks}) > 1:
            tracks = [replace(track, object=qualified(track.object, track.camera)) for track in tracks]
        return [TrackQuery(tracks, recording.space, recording.name, stored_in=recording.id)]

    def get(self, recording: int | str | os.PathLike[str]) -> Recording:
        """Return the recording with this id, name or file."""
        if not isinstance(recording, str | os.PathLike):
            return self.find(checked_id(recording, "A recording's id"))
        if os.path.isfile(recording):  # noqa: PTH113 (Path.is_file can raise)
            with suppress(NotFoundError):
                return self.find(self.source_prefix + source_of(recording))
        return self.find(os.fspath(recording))

    def remove(self, recording: int | str | os.PathLike[str], objects: Sequence[str | int] = ()) -> Recording:
        """Remove a recording, or only some of its objects, and return what is left of it."""
        return self.delete(self.get(recording).id, [str(name) for name in checked_list(objects, "`objects`")])

    def frame(
        self, recording: int | str | os.PathLike[str], time_s: float | None = None, camera: str | None = None
    ) -> U8:
        """Return a camera's picture at a time of the recording, as RGB. By default it is the first of both.

        A large one is reduced: tracks and sketches are in the pixels of the `size` of the recording's video.
        """
        found = self.get(recording)
        video = found.video_of(camera)
        return self.read_frame(found.id, video.number, 0 if time_s is None else time_s - video.offset_s)

    def warm(self) -> None:  # noqa: B027 (a server sees to this itself)
        """Load now whatever the first search would have to."""

    @property
    def source_prefix(self) -> str:
        """See `BaseCollection.source_prefix`."""
        return ""

    # Footage. `number` is that of a `CameraVideo`, and times are the video's own.

    def video_file(self, recording_id: int, number: int) -> "FootageFile":
        """Return where a video lies on this machine."""
        raise NotFoundError("That footage is on another machine.")

    def read_frame(self, recording_id: int, number: int, time_s: float) -> U8:
        """`frame`, by id."""
        with self.video_file(recording_id, number).open() as video:
            return video.frame_at(time_s).photo(FRAME_SIDE).rgb

    def cut(self, recording_id: int, number: int, start_s: float, end_s: float, target: Path) -> None:
        """Write a stretch of a video as an MP4."""
        from seenit.media.transcoding import write_clip

        with target.open("wb") as file:
            write_clip(self.video_file(recording_id, number), start_s, end_s, file)

    # What a folder and a server each provide.

    @abstractmethod
    def put(
        self, files: Sequence[TrackFile], options: ReadOptions, progress: OnShare | None = None
    ) -> Recording:
        """Store the files of one recording in one transaction."""

    @abstractmethod
    def run_search(self, query: TrackQuery, options: TrackOptions) -> TrackResult:
        """`search`, with a query that has been read."""

    @abstractmethod
    def list(self) -> builtins.list[Recording]:
        """Return all recordings, oldest first."""

    @abstractmethod
    def find(self, recording: int | str) -> Recording:
        """`get`, without looking at this machine's files."""

    @abstractmethod
    def read(self, selection: Selection, max_points: int | None = None) -> builtins.list[Track]:
        """Return stored tracks, thinned to about `max_points` if that is given."""

    @abstractmethod
    def delete(self, recording_id: int, objects: Sequence[str]) -> Recording:
        """`remove`, by id."""


def recordings_in(files: Files, as_cameras: bool) -> list[list[TrackFile]]:
    """Group files into those of each recording."""
    found = track_files(files)
    return [found] if as_cameras else [[file] for file in found]
