"""Kill `add` and `remove` at random moments, fill the disk, and see whether anything reported is lost.

    python -m benchmarks.durability DATA_FOLDER [--kills 50] [--small-disk FOLDER]

`--small-disk` names a folder on a file system of about 50 MB, which is then really filled. Without it, a
limit on the size of files stands in for one.
"""

import json
import multiprocessing
import random
import resource
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks import common
from seenit.collection import Collection
from seenit.errors import CollectionError
from seenit.records import Progress

Tell = Callable[[str, Any], None]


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
            with collection.shelf() as shelf:
                searched = [view for part in shelf.parts for view in part.postings.view_ids[part.allowed]]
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
    collection = Collection(folder)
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
    Collection(folder).close()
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


def main() -> None:
    parser = common.arguments(__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--small-disk", type=Path)
    arguments = parser.parse_args()
    photos = [photo.path for photo in common.distractors(arguments.data)]
    with tempfile.TemporaryDirectory() as scratch:
        with Collection(Path(scratch, "warm")) as warm:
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
    raise SystemExit(bool(faults or full_faults))


if __name__ == "__main__":
    main()
