"""Do the concerns of `seenit eval DB` fall on the things whose real photos fail?

    python -m benchmarks.forecast SET_FOLDER... [--keep FOLDER]

A set is `refs.csv` and `queries.csv`. A query fails unless it is a `match` with its label and no other. In
`cartons` and `shelves`, which have other cartons beside the one in the hand, a wrong label counts only over
the photo's centre. The thresholds were chosen on every second label of each family, the first included.
"""

import argparse
import csv
import json
import tempfile
import time
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np

import seenit

CROWDED = {"cartons", "shelves"}


def ask(db, folder):
    """Yield each known query's label, whether it failed, and the wrong labels that it got."""
    with (folder / "queries.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"]]
    for row in rows:
        result, labels = db.search(folder / row["file"]), row["label"].split(";")
        centre = tuple(side / 2 for side in result.query_size)
        wrong = [
            hit.label
            for hit in result.hits
            if hit.label not in (*labels, row.get("also"))
            and (
                folder.name not in CROWDED or cv2.pointPolygonTest(np.float32(hit.outline), centre, False) > 0
            )
        ]
        named = result.verdict == "match" and any(hit.label in labels for hit in result.hits) and not wrong
        yield labels[0], not named, wrong


def measure(folder):
    with tempfile.TemporaryDirectory() as scratch, seenit.open(Path(scratch, "db")) as db:
        db.add(folder / "refs.csv", jobs=1)
        queries, started = list(ask(db, folder)), time.process_time()
        forecast = db.forecast(jobs=1)
        seconds, ratings = time.process_time() - started, {}
        for item in db:
            ratings.setdefault(item.label, []).append(item.rating)
        return {"forecast": asdict(forecast), "queries": queries, "ratings": ratings, "seconds": seconds}


def tally(found, labels, flagged):
    """Count the things, the queries and the failures, among the flagged things and among the others."""
    counts = Counter({(True, "things"): len(labels & flagged), (False, "things"): len(labels - flagged)})
    for label, failed, _ in found["queries"]:
        if label in labels:
            counts[label in flagged, "queries"] += 1
            counts[label in flagged, "failed"] += failed
    return counts


def row_of(name, counts, *more):
    cells = [f"{counts[True, 'things']} of {counts[True, 'things'] + counts[False, 'things']}"]
    for flagged in (True, False):
        failed, queries = counts[flagged, "failed"], counts[flagged, "queries"]
        cells.append(f"{failed} of {queries}" + (f" ({failed / queries:.0%})" if queries else ""))
    return f"| {' | '.join([name, *cells, *more])} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which each set's results are kept and reused")
    options, totals, pairs = parser.parse_args(), {}, Counter()
    print("| Set | Things flagged | Their queries that fail | Others' that fail | CPU ms a picture |")
    for folder in options.sets:
        kept = options.keep and options.keep / f"{folder.name}.json"
        found = json.loads(kept.read_text()) if kept and kept.exists() else measure(folder)
        if kept:
            kept.write_text(json.dumps(found))
        concerns = [
            {each["name"] for each in concern["subjects"]} for concern in found["forecast"]["concerns"]
        ]
        labels, flagged = sorted(found["ratings"]), set().union(*concerns)
        poor = {label for label in labels if np.mean(found["ratings"][label]) < 0.7}
        parts = {"other sets": labels}
        if folder.parent.name == "families":
            parts = {"families": labels, "chosen on": labels[::2], "held out": labels[1::2]}
        for part, some in parts.items():
            for name, chosen in ((part, flagged), (f"{part}, by a rating under 0.7", poor)):
                totals.setdefault(name, Counter()).update(tally(found, set(some), chosen))
        pairs.update(
            {label, other} in concerns for label, _, wrong in found["queries"] for other in wrong[:1]
        )
        ms = 1000 * found["seconds"] / sum(map(len, found["ratings"].values()))
        print(row_of(folder.name, tally(found, set(labels), flagged), f"{ms:.0f}"), flush=True)
    for name, counts in totals.items():
        print(row_of(name, counts))
    print(f"Of {pairs.total()} queries with a wrong label, {pairs[True]} were of a pair that had been named.")


if __name__ == "__main__":
    main()
