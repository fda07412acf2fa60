"""`seenit watch`."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seenit.cli import output
from seenit.cli.arguments import Commands, Db, Filters, Json, open_collection
from seenit.draw.wording import clock, name_of
from seenit.errors import InputError
from seenit.records.options import DEFAULT_FOV, Coding

if TYPE_CHECKING:
    from seenit.live.device import Watched

commands = Commands()


@commands.add(
    "watch",
    "shop 0",
    "shop clip.mp4 --draw outlined.mp4",
    "http://127.0.0.1:8000 rtsp://192.168.1.20/live --json",
)
def watch(
    db: Db,
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A camera's number, a video file or a stream's URL.")
    ],
    coding: Annotated[Coding, typer.Option(help="How frames are told to the collection.")] = "auto",
    level: Annotated[
        int, typer.Option(min=1, max=3, help="For codings but auto: 1 is the whole signature, 3 a quarter.")
    ] = 1,
    pose: Annotated[bool, typer.Option("--pose", help="With --json: add each flat thing's pose.")] = False,
    fov: Annotated[
        float, typer.Option(metavar="DEGREES", help="For the pose: the angle of view across the longer side.")
    ] = DEFAULT_FOV,
    *,
    wanted: Filters,
    draw: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Write a video with the outlines: .mp4, .mov or .webm."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Recognise and follow items in a camera, video or stream, sending no pictures. Ctrl-C ends it."""
    from seenit.draw.films import draw_watched, filming

    if draw and draw.exists() and Path(source).exists() and draw.samefile(source):
        raise InputError("--draw would overwrite the video that is being watched: choose another name.")
    tally, film = _Tally(), None
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        collection = stack.enter_context(open_collection(db))
        frames = collection.watch(source, coding=coding, level=level, pose=pose, fov=fov, **wanted)
        show = stack.enter_context(_status_line(hidden=as_json and sys.stdout.isatty()))
        for watched in stack.enter_context(contextlib.closing(frames)):
            if as_json:
                output.print_json({f.name: getattr(watched, f.name) for f in fields(watched) if f.repr})
            else:
                _print_changes(watched, tally)
            tally.add(watched)
            show(f"{', '.join(tally.names) or 'nothing known in view'} · {tally.frame_rate} · {tally.rates}")
            if draw:
                film = film or stack.enter_context(filming(draw))  # once the source is known to work
                film(draw_watched(watched, tally.rates), watched.time_s)
    if not as_json:
        seen = output.count(len(tally.seen), "item")
        output.note(f"{seen} in {output.count(tally.frames, 'frame')} · {tally.frame_rate} · {tally.rates}")
    if film:
        output.note(f"Drew {draw}.")
    raise typer.Exit(0 if tally.seen else 1)


@dataclass
class _Tally:
    """The stream so far."""

    frames: int = 0
    time_s: float = 0.0
    up_bits: int = 0
    down_bits: int = 0
    connected: bool = True
    names: list[str] = field(default_factory=list)  # in view now
    seen: set[str] = field(default_factory=set)
    started: float = 0.0  # the clock at the first frame and at the latest
    ended: float = 0.0

    def add(self, watched: "Watched") -> None:
        self.ended = time.perf_counter()
        self.started, self.frames = self.started or self.ended, self.frames + 1
        self.time_s, self.connected = watched.time_s, watched.connected
        self.up_bits, self.down_bits = self.up_bits + watched.up_bits, self.down_bits + watched.down_bits
        self.names = sorted(map(name_of, watched.hits))
        self.seen.update(self.names)

    @property
    def frame_rate(self) -> str:
        return f"{(self.frames - 1) / max(self.ended - self.started, 1e-3):.0f} frames/s"

    @property
    def rates(self) -> str:
        up, down = (bits / max(self.time_s, 1) / 1000 for bits in (self.up_bits, self.down_bits))
        return f"{up:.2f} kbps up, {down:.1f} down{'' if self.connected else ', offline'}"


def _print_changes(watched: "Watched", before: _Tally) -> None:
    when, names = (f"{clock(watched.time_s):>7}  ", "dim"), {name_of(hit) for hit in watched.hits}
    if watched.connected != before.connected:
        change = "Connected again." if watched.connected else "The server is gone: using the cache meanwhile."
        output.say(when, (change, "yellow"), err=True)
    for name in sorted(names.difference(before.names)):
        output.say(when, ("+ ", "green"), (name, "bold"))
    for name in sorted(set(before.names) - names):
        output.say(when, (f"- {name}", "dim"))


@contextlib.contextmanager
def _status_line(hidden: bool) -> Iterator[Callable[[str], None]]:
    """Keep one line up to date below all else, on a terminal only."""
    if hidden or not sys.stderr.isatty():
        yield lambda text: None
        return
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    with Live(console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty()) as line:
        yield lambda text: line.update(Text(output.escaped(text), "cyan", no_wrap=True, overflow="ellipsis"))
