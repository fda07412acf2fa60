"""Where frames come from: a file or pictures, each in its turn, or a camera or stream, newest first."""

import itertools
import logging
import os
import re
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple

import av
import cv2
import numpy as np

from seenit.errors import InputError
from seenit.media.photos import Photo, PhotoSource, read_photo
from seenit.media.video import Frame, Video

LiveSource = int | str | os.PathLike[str] | Iterable[PhotoSource]

PICTURE_RATE = 30  # frames a second, that bare pictures are taken to have


class TimedPhoto(NamedTuple):
    """A frame of a source."""

    number: int
    time_s: float
    photo: Photo


@contextmanager
def open_source(source: LiveSource) -> Iterator[tuple[Iterator[TimedPhoto], bool]]:
    """Yield a source's frames, and whether it is live."""
    text = os.fspath(source) if isinstance(source, os.PathLike) else source
    if isinstance(text, int | str) and (camera := re.fullmatch(r"(?:/dev/video)?([0-9]{1,4})", str(text))):
        frames, live = newest(_camera(int(camera[1]))), True
    elif isinstance(text, str):
        frames, live = (newest(_stream(text)), True) if "://" in text else (_file(text), False)
    elif isinstance(text, Iterable) and not isinstance(text, bytes):
        frames = (TimedPhoto(n, n / PICTURE_RATE, read_photo(each)) for n, each in enumerate(text))
        live = False
    else:
        raise InputError(f"A source is a camera's number, a path, a URL or pictures, not {source!r:.40}.")
    with closing(frames):
        yield frames, live


def newest(photos: Generator[Photo, None, None]) -> Generator[TimedPhoto, None, None]:
    """Read `photos` on a thread as fast as they come, and yield the newest one each time."""
    arrived, stopped = threading.Condition(), threading.Event()
    waiting: list[TimedPhoto | Exception | None] = []  # the newest frame, and after it how the source ended

    def read() -> None:
        ending, started = None, None
        try:
            with closing(photos):
                for number, photo in enumerate(itertools.takewhile(lambda _: not stopped.is_set(), photos)):
                    started = started or time.monotonic()
                    with arrived:
                        waiting[:] = [TimedPhoto(number, time.monotonic() - started, photo)]
                        arrived.notify()
        except Exception as error:
            ending = error
        with arrived:
            waiting.append(ending)
            arrived.notify()

    reader = threading.Thread(target=read, name="seenit-frames", daemon=True)
    reader.start()
    try:
        while True:
            with arrived:
                arrived.wait_for(lambda: waiting)
                frame = waiting.pop(0)
            if isinstance(frame, Exception):
                raise frame
            if frame is None:
                return
            yield frame
    finally:
        stopped.set()
        reader.join(1)  # long enough to release a camera, but not for a silent stream


def _file(path: str) -> Generator[TimedPhoto, None, None]:
    with Video(path) as video:
        for number, frame in enumerate(video.frames()):
            yield TimedPhoto(number, frame.time_s, frame.photo())
        if video.damage:
            logging.getLogger("seenit").warning(video.damage)


def _camera(number: int) -> Generator[Photo, None, None]:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it complains once for each driver
    camera = cv2.VideoCapture(number)
    try:
        if not camera.isOpened():
            raise InputError(f"Camera {number} cannot be opened: check that it is there, free and allowed.")
        while (frame := camera.read())[0]:
            yield read_photo(np.asarray(cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB)))
        raise InputError(f"Camera {number} has stopped giving frames.")
    finally:
        camera.release()


def _stream(url: str) -> Generator[Photo, None, None]:
    from seenit.media.streams import open_stream, stream_name

    with open_stream(url) as container:
        if not container.streams.video:
            raise InputError(f"{stream_name(url)} holds no video.")
        yield from _decoded(container)


def _decoded(container: av.container.InputContainer) -> Iterator[Photo]:
    """Skip what was damaged on the way. Play a recording at its own pace, or nearly all would be dropped."""
    stream = container.streams.video[0]
    started = time.monotonic() - (container.start_time or 0) / av.time_base
    for packet in container.demux(stream):
        with suppress(av.InvalidDataError):
            for frame in packet.decode():
                if container.duration:
                    time.sleep(min(max((frame.time or 0) - (time.monotonic() - started), 0), 1))
                yield Frame(frame, 0.0, float(stream.sample_aspect_ratio or 1)).photo()
