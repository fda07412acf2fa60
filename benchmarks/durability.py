"""Kill adds, merges, removals and upgrades at random moments, fill the disk, and see what is lost.

    python -m benchmarks.durability DATA_FOLDER [--kills 1000] [--small-disk FOLDER]

`--small-disk` names a folder on a file system of about 50 MB, which is then really filled. Without it, a
limit on the size of files stands in for one.
"""

import json
import multiprocessing
import random
import resource
import shutil
import sqlite3
import tarfile
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from benchmarks import common
from seenit.collection.local import Collection
from seenit.errors import CollectionError
from seenit.records.items import Progress
from seenit.store.database import Database

Tell = Callable[[str, Any], None]
FORMAT_1 = Path(__file__).parents[1] / "tests" / "formats" / "format-1.tar.xz"  # has every kind of content


State = dict[str, int]  # each picture's file -> its item
WORK = "add", "merge", "remove"


@dataclass
class Ledger:
    """What the writers have reported, and so what the collection must hold."""

    present: State = field(default_factory=dict)
    intended: State | None = None  # after a change that was begun but not reported: it is whole or absent
    adding: list[str] = field(default_factory=list)  # files, any of which may be there before it is reported
    doing: str = "opening"
    error: str | None = None

    def note(self, event: str, value: Any) -> None:
        if event == "added":
            self.present |= value
        elif event == "done":
            self.present = self.present if self.intended is None else self.intended
            self.intended, self.adding = None, []
        else:
            setattr(self, event, value)

    def faults(self, folder: Path) -> list[str]:
        """Compare the collection with what was reported, and go on from what it holds."""
        with Collection(folder, create=False) as collection:
            held, faults = state_of(collection), []
            unreported = {file: held[file] for file in self.adding if file in held}
            if held not in (unreported | self.present, self.intended):
                faults.append(
                    f"a kill during {self.doing} changed {sorted(held.items() ^ self.present.items())}"
                )
            views = [picture.view for item in collection for picture in item.pictures]
            with collection.snapshot() as snapshot:
                searched = [
                    view for part in snapshot.segments for view in part.postings.view_ids[part.allowed]
                ]
            if sorted(searched) != sorted(views):
                faults.append("the index and the items differ")
            report = collection.check()
        self.present, self.intended, self.adding = held, None, []
        return [*faults, *report.problems, *report.repairs]


def state_of(collection: Collection) -> State:
    return {picture.source: item.id for item in collection for picture in item.pictures}


def add(collection: Collection, photos: Sequence[Path], tell: Tell, jobs: int = 2) -> None:
    def report(progress: Progress) -> None:
        tell("added", {each.source: each.id for each in progress.outcomes if each.id})

    tell("doing", "add")
    tell("adding", [str(photo) for photo in photos])
    collection.add(photos, label_from="name", jobs=jobs, progress=report)
    tell("done", None)


def change(tell: Tell, doing: str, intended: State, work: Callable[[], Any]) -> Any:
    tell("doing", doing)
    tell("intended", intended)
    result = work()
    tell("done", None)
    return result


def churn(folder: Path, photos: Sequence[Path], rng: random.Random, work: str, tell: Tell) -> None:
    """Do one kind of work for ever, and others only to prepare for it. Tell when it first begins."""
    collection = Collection(folder)
    while True:
        state = state_of(collection)
        ids, absent = sorted(set(state.values())), [photo for photo in photos if str(photo) not in state]
        is_stocked = len(ids) >= max(3, len(photos) // 3)
        has_room = len(absent) > len(photos) // 4
        if has_room if work == "add" else (absent and not is_stocked):
            tell("begun", work == "add")
            add(collection, rng.sample(absent, min(len(absent), rng.choice([1, 3, 10, 40]))), tell)
            continue
        tell("begun", work == "remove" or (work == "merge" and is_stocked))
        chosen = rng.sample(ids, min(len(ids), rng.randint(2, 3) if work == "merge" else rng.randint(1, 4)))
        rest = {file: item for file, item in state.items() if item not in chosen}
        if work == "merge" and is_stocked:
            merged = dict.fromkeys(state, chosen[0]) | rest
            change(tell, "merge", merged, partial(collection.merge, *chosen))
        elif rng.random() < 0.6:
            change(tell, "remove", rest, partial(collection.remove, *chosen))
        else:
            removal = change(tell, "discard", rest, partial(collection.discard, chosen))
            change(tell, "restore", state, partial(collection.restore, removal.id))


def fill(folder: Path, photos: Sequence[Path], limit_bytes: int | None, tell: Tell) -> None:
    if limit_bytes is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit_bytes, limit_bytes))
    try:
        with Collection(folder) as collection:
            for start in range(0, len(photos), 8):
                add(collection, photos[start : start + 8], tell)
    except CollectionError as error:
        tell("error", str(error))


def watch(ledger: Ledger, work: Callable[[Tell], None], kill_after_s: float | None = None) -> None:
    """Run `work` in a fork of this warm process and note its reports. Time runs from "begun"."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=work, args=[lambda *event: writer.send_bytes(json.dumps(event).encode())])
    child.start()
    writer.close()
    deadline = None
    try:
        while True:
            if deadline is not None and not reader.poll(max(0, deadline - time.monotonic())):
                child.kill()
            event, value = json.loads(reader.recv_bytes())
            if event != "begun":
                ledger.note(event, value)
            elif value and deadline is None and kill_after_s is not None:
                deadline = time.monotonic() + kill_after_s
            if deadline is not None and time.monotonic() > deadline:
                child.kill()
    except (EOFError, OSError):
        child.join()
    if child.exitcode != (0 if kill_after_s is None else -9):
        raise RuntimeError(f"The writer ended by itself, with status {child.exitcode}.")


def run_kills(
    folder: Path, photos: Sequence[Path], kills: int, longest_s: float
) -> tuple[list[str], Ledger, Counter[str]]:
    """Return the faults found, all that was reported, and what the kills interrupted."""
    Collection(folder, create=True).close()
    ledger, rng, faults, interrupted = Ledger(), random.Random(0), [], Counter[str]()
    for kill in range(kills):
        work = WORK[kill % len(WORK)]
        delay_s = rng.uniform(0, longest_s if work == "add" else longest_s / 5)
        watch(ledger, partial(churn, folder, photos, random.Random(kill), work), delay_s)
        interrupted[ledger.doing] += 1
        faults += ledger.faults(folder)
    return faults, ledger, interrupted


def run_full_disk(folder: Path, photos: Sequence[Path], limit_bytes: int | None) -> tuple[list[str], Ledger]:
    """Add until the disk is full. Return the faults found then, and after making room and adding again."""
    Collection(folder, create=True).close()
    ballast = folder.with_name("ballast")
    ballast.write_bytes(bytes(0 if limit_bytes else shutil.disk_usage(folder).free * 2 // 3))
    ledger = Ledger()
    watch(ledger, lambda tell: fill(folder, photos, limit_bytes, tell))
    faults = ledger.faults(folder) + ([] if ledger.error else ["the disk never filled"])
    ballast.unlink()
    with Collection(folder) as collection:
        before = len(ledger.present)
        add(collection, photos[: before + 1], ledger.note)
        if len(ledger.present) != before + 1:
            faults.append("a second run did not carry on")
    return faults + ledger.faults(folder), ledger


def stored(folder: Path) -> tuple[int, dict[str, list[str]]]:
    """Return a collection's format and the rows of its tables, without upgrading it."""
    with closing(sqlite3.connect(folder / "seenit.sqlite")) as connection:
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        rows = {name: sorted(map(repr, connection.execute(f"SELECT * FROM {name}"))) for (name,) in tables}
        return connection.execute("PRAGMA user_version").fetchone()[0], rows


def run_upgrade_kills(scratch: Path, kills: int) -> tuple[list[str], Counter[int]]:
    """Return the faults found, and how many kills left each format."""
    with tarfile.open(FORMAT_1) as tar:
        tar.extractall(scratch, filter="data")
    original, folder = scratch / "collection", scratch / "killed"

    def upgrade(tell: Tell) -> None:
        tell("begun", True)
        with closing(Database(folder)):
            time.sleep(60)

    for name in ("warm", "whole"):
        whole = shutil.copytree(original, scratch / name)
        _, upgrade_ms = common.timed(lambda: Database(whole).close())  # noqa: B023
    before, after = stored(original), stored(whole)
    rng, faults, left = random.Random(0), [], Counter[int]()
    for kill in range(kills):
        shutil.copytree(original, folder)
        watch(Ledger(), upgrade, rng.uniform(0, 1.5 * upgrade_ms / 1000))
        found = stored(shutil.copytree(folder, scratch / "seen"))  # a copy: reading would recover the log
        left[found[0]] += 1
        Database(folder).close()
        if found not in (before, after) or stored(folder) != after:
            faults.append(f"kill {kill} changed what was stored")
        with Collection(folder) as collection:
            report = collection.check()
        faults += [*report.problems, *report.repairs]
        for each in (folder, scratch / "seen"):
            shutil.rmtree(each)
    return faults, left


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--kills", type=int, default=1000, help="in all; a fifth fall in upgrades")
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    photos = [photo.path for photo in common.distractors(arguments.data)]
    upgrades = arguments.kills // 5
    with tempfile.TemporaryDirectory() as scratch:
        small = [Path(scratch, photo.name) for photo in photos[:80]]  # so that storing is most of an add
        for photo, copy in zip(photos, small, strict=False):
            ImageOps.contain(Image.open(photo), (160, 160)).save(copy)
        with Collection(Path(scratch, "warm"), create=True) as warm:
            warm.add(small[40:])
            warm.merge(1, 2)
            warm.check()
            _, add_ms = common.timed(lambda: warm.add(small[:40]))  # kills fall within this much work
        faults, ledger, interrupted = run_kills(
            Path(scratch, "killed"), small, arguments.kills - upgrades, add_ms / 1000
        )
    print(f"Kills within {add_ms:.0f} ms, during {dict(interrupted)}: {len(ledger.present)} pictures left")
    print(f"Faults: {faults or 'none'}")
    with tempfile.TemporaryDirectory(dir=arguments.small_disk) as scratch:
        full_faults, ledger = run_full_disk(
            Path(scratch, "full"), photos, None if arguments.small_disk else 8_000_000
        )
    print(f"Full disk after {len(ledger.present)} adds: {ledger.error}\nFaults: {full_faults or 'none'}")
    with tempfile.TemporaryDirectory() as scratch:
        upgrade_faults, left = run_upgrade_kills(Path(scratch), upgrades)
    print(f"Kills during an upgrade, by the format left: {dict(left)}\nFaults: {upgrade_faults or 'none'}")
    raise SystemExit(bool(faults or full_faults or upgrade_faults))


if __name__ == "__main__":
    main()
