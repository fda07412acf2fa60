"""What a change of model costs, from files and from thumbnails, and whether a kill harms it.

    python -m benchmarks.rereading SET_FOLDER... [--kills N]

The other model is the shipped one with each cell's words in reverse: as good, but no code carries over.
"""

import argparse
import itertools
import os
import random
import shutil
import tempfile
from pathlib import Path

import seenit
from benchmarks.common import cpu_timed
from benchmarks.forecast import ask
from seenit.store import database


def other_model():
    parts = seenit.Model.shipped().parts
    words, spreads = parts["local"]["words"], parts["local"]["spreads"]
    turned = {"words": words[:, ::-1].copy(), "spreads": spreads.reshape(len(words), -1)[:, ::-1].ravel()}
    return seenit.Model({**parts, "local": {**parts["local"], **turned}})


def compare(folder, scratch):
    with seenit.open(scratch / folder.name) as db:
        db.add(folder / "refs.csv", jobs=1)
        report, ms = cpu_timed(lambda: db.reread(model=other_model(), jobs=1))
        named = [[not failed for _, failed, _ in ask(db, folder)]]
        with db.database.write() as connection:
            connection.execute("UPDATE pictures SET source = NULL")
        assert db.reread(model="shipped", from_thumbnails=True, jobs=1).from_thumbnails == report.reread
        named.append([not failed for _, failed, _ in ask(db, folder)])
    cells = (f"{sum(each)} of {len(each)}" for each in named)
    print(f"| {folder.name} | {' | '.join(cells)} | {ms / report.reread:.0f} |", flush=True)


def reread_until(folder, model, last):
    """End the process at that SQL statement. Return how many there were, if it was not reached."""
    connect, counter = database.connect, itertools.count()

    def dying(*arguments):
        connection = connect(*arguments)
        connection.execute("PRAGMA cache_size = 1")  # so that unfinished work reaches the disk
        connection.set_trace_callback(lambda _: next(counter) == last and os._exit(9))
        return connection

    database.connect = dying
    with seenit.open(folder) as db:
        db.reread(model=model, jobs=1)
    database.connect = connect
    return next(counter)


def kill(folder, scratch, count):
    photos, model, rng = sorted((folder / "refs").rglob("*.jpg"))[:36], other_model(), random.Random(0)
    with seenit.open(scratch / "whole") as db:
        ids = db.add(photos, jobs=1).ids
    statements, changed = reread_until(shutil.copytree(scratch / "whole", scratch / "count"), model, -1), 0
    for number in range(count):
        copy, last = shutil.copytree(scratch / "whole", scratch / f"kill-{number}"), rng.randrange(statements)
        if not (child := os.fork()):
            reread_until(copy, model, last)
            os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
        with seenit.open(copy) as db:
            changed += db.model.digests == model.digests
            assert db.search(photos[number % 36]).hits[0].id == ids[number % 36] and db.check()
            assert db.reread(model=model, jobs=1) and db.search(photos[0]).hits[0].id == ids[0]
        shutil.rmtree(copy)
    print(f"Of {count} kills, {changed} left the new model. Each left a sound collection that answered.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--kills", type=int, default=20)
    options = parser.parse_args()
    print("| Set | Named, from files | From thumbnails | CPU ms a picture |")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.sets:
            compare(folder, Path(scratch))
        kill(options.sets[0], Path(scratch), options.kills)


if __name__ == "__main__":
    main()
