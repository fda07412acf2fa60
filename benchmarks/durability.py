"""Kill `add`, `remove` and an upgrade at random moments, fill the disk, and see whether anything is lost.

    python -m benchmarks.durability DATA_FOLDER [--kills 50] [--small-disk FOLDER]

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
from pathlib import Path
from typing import Any

from benchmarks import common
from seenit.collection.local import Collection
from seenit.errors import CollectionError
from seenit.records.items import Progress
from seenit.store.database import Database

Tell = Callable[[str, Any], None]
FORMAT_1 = Path(__file__).parents[1] / "tests" / "formats" / "format-1.tar.xz"  # has every kind of content


@dataclass
class Ledger:
    """What the writers have reported, and so what the collection must hold."""

    present: dict[int, str] = field(default_factory=dict)  # id -> file
    removed: set[int] = field(default_factory=set)
    doing: str = "opening"
    error: str | None = None

    def note(self, event: str, value: Any) -> None:
        if event == "added":
            self.present |= dict(value)
        elif event == "removing":  # until it is reported, a removal may or may not have happened
            self.present = {key: file for key, file in self.present.items() if key not in value}
        elif event == "removed":
            self.removed |= set(value)
        else:
            setattr(self, event, value)

    def faults(self, folder: Path) -> list[str]:
        with Collection(folder, create=False) as collection:
            items = {item.id: item for item in collection}
            faults = [f"lost {key}" for key, file in self.present.items() if key not in items]
            faults += [
                f"{key} names another file"
                for key in items
                if self.present.get(key) not in (None, items[key].source)
            ]
            faults += [f"{key} came back" for key in self.removed & items.keys()]
            with collection.snapshot() as snapshot:
                searched = [
                    view for part in snapshot.segments for view in part.postings.view_ids[part.allowed]
                ]
            if sorted(searched) != sorted(item.view or 0 for item in items.values()):
                faults.append("the index and the items differ")
            report = collection.check()
        return [*faults, *report.problems, *report.repairs]


def add(collection: Collection, photos: Sequence[Path], tell: Tell, jobs: int = 2) -> None:
    def report(progress: Progress) -> None:
        tell("added", [(each.id, each.source) for each in progress.outcomes if each.id])

    tell("doing", "add")
    collection.add(photos, jobs=jobs, progress=report)


def churn(folder: Path, photos: Sequence[Path], rng: random.Random, removing: bool, tell: Tell) -> None:
    """Add and remove for ever, in runs of all lengths, so that a kill always meets work."""
    collection = Collection(folder, create=True)
    while True:
        if removing:
            tell("doing", "remove")
            ids = [item.id for item in collection]
            rng.shuffle(ids)
            while chosen := ids[: rng.randint(1, 4)]:
                del ids[: len(chosen)]
                tell("removing", chosen)
                collection.remove(*chosen)
                tell("removed", chosen)
        for _ in range(20):
            add(collection, rng.sample(photos, min(len(photos), rng.choice([1, 3, 40, 100]))), tell)
        removing = True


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
    """Run `work` in a fork of this warm process and note its reports. Time runs from the first."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)
    child = context.Process(target=work, args=[lambda *event: writer.send_bytes(json.dumps(event).encode())])
    child.start()
    writer.close()
    reader.poll(None)
    deadline = None if kill_after_s is None else time.monotonic() + kill_after_s
    try:
        while True:
            if deadline is not None and not reader.poll(max(0, deadline - time.monotonic())):
                child.kill()
            ledger.note(*json.loads(reader.recv_bytes()))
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
    ledger, rng, faults, interrupted = Ledger(), random.Random(0), [], Counter[str]()
    for kill in range(kills):
        removing, seeded = kill % 3 == 2, random.Random(kill)
        delay_s = rng.uniform(0, longest_s / 10 if removing else longest_s)
        watch(ledger, lambda tell: churn(folder, photos, seeded, removing, tell), delay_s)  # noqa: B023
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
        if collection.add(photos[: len(ledger.present) + 1]).counts["added"] != 1:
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
        tell("doing", "upgrade")
        with closing(Database(folder)):
            time.sleep(60)

    for name in ("warm", "whole"):
        whole = shutil.copytree(original, scratch / name)
        _, upgrade_ms = common.timed(lambda: Database(whole).close())  # noqa: B023
    before, after = stored(original), stored(whole)
    rng, faults, left = random.Random(0), [], Counter[int]()
    for kill in range(kills):
        shutil.copytree(original, folder)
        watch(Ledger(), upgrade, rng.uniform(0, upgrade_ms / 1000))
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
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    photos = [photo.path for photo in common.distractors(arguments.data)]
    with tempfile.TemporaryDirectory() as scratch:
        with Collection(Path(scratch, "warm"), create=True) as warm:
            warm.warm()
            _, add_ms = common.timed(lambda: warm.add(photos[:100]))  # kills fall within this much work
        faults, ledger, interrupted = run_kills(
            Path(scratch, "killed"), photos, arguments.kills, add_ms / 1000
        )
    print(
        f"Kills during {dict(interrupted)}: {len(ledger.removed)} items removed, {len(ledger.present)} left"
    )
    print(f"Faults: {faults or 'none'}")
    with tempfile.TemporaryDirectory(dir=arguments.small_disk) as scratch:
        full_faults, ledger = run_full_disk(
            Path(scratch, "full"), photos, None if arguments.small_disk else 8_000_000
        )
    print(f"Full disk after {len(ledger.present)} adds: {ledger.error}\nFaults: {full_faults or 'none'}")
    with tempfile.TemporaryDirectory() as scratch:
        upgrade_faults, left = run_upgrade_kills(Path(scratch), arguments.kills)
    print(f"Kills during an upgrade, by the format left: {dict(left)}\nFaults: {upgrade_faults or 'none'}")
    raise SystemExit(bool(faults or full_faults or upgrade_faults))


if __name__ == "__main__":
    main()
