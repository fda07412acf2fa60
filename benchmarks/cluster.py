"""Two Dask worker processes on this machine against one collection, with workers being killed."""

import os
import signal
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

from distributed import Client

import seenit
from benchmarks import common
from benchmarks.common import print_table, timed
from seenit.cluster.workers import connect
from seenit.records.items import Progress


def main() -> None:
    data = common.arguments(__doc__).parse_args().data
    common.use_one_thread()
    references, queries = (
        common.standard_collection(data),
        [each.path for each in common.standard_queries(data)],
    )
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ["SEENIT_SHARDS"] = str(scratch / "shards")
        listing = common.write_listing(scratch, references)
        with connect("local", 2) as client, seenit.open(scratch / "plain", create=True) as plain:
            figures = adding(client, plain, scratch / "spread", listing)
            client.wait_for_workers(2)
            sharded, splitting = timed(partial(seenit.open, scratch / "spread", cluster=client, shards=2))
            with sharded:
                figures |= {"Splitting into two shards, s": f"{splitting / 1000:.1f}"}
                figures |= searching(plain, sharded, queries) | losing_a_shard(
                    client, plain, sharded, queries
                )
    print_table(["", "Measured"], figures.items())


def kill(client: Client, worker: str) -> None:
    os.kill(client.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)


def adding(client: Client, plain: seenit.BaseCollection, folder: Path, listing: Path) -> dict[str, str]:
    """Add the standard collection both ways. The cluster is timed midway, and then loses a worker."""
    plain.warm()
    total, marks = len(listing.read_text().splitlines()) - 1, {}
    plain_ms = timed(partial(plain.add, listing, jobs=2))[1] / total

    def watch(progress: Progress) -> None:
        if len(marks) < 2 and progress.done > (0.15, 0.75)[len(marks)] * total:
            marks[progress.done] = time.perf_counter()
            if len(marks) == 2:
                kill(client, min(client.nthreads()))

    with seenit.open(folder, create=True, cluster=client) as spread:
        spread.add(listing, progress=watch)
        same = [(item.source, item.digest) for item in spread] == [
            (item.source, item.digest) for item in plain
        ]
        views = spread.info().views
    (first, began), (last, ended) = marks.items()
    spread_ms, items = 1000 * (ended - began) / (last - first), "the same" if same else "OTHER"
    return {
        "Adding, ms a photo: two cores, two workers": f"{plain_ms:.1f}, {spread_ms:.1f}",
        "After a worker is killed during `add`": f"{views} of {total} photos, {items} items",
    }


def gist(result: seenit.Result) -> tuple[str, list[str | None]]:
    return result.verdict, [hit.label for hit in result.hits]


def searching(
    plain: seenit.BaseCollection, sharded: seenit.BaseCollection, queries: list[Path]
) -> dict[str, str]:
    pairs = [(plain.search(query), sharded.search(query)) for query in queries]
    same = sum(gist(a) == gist(b) for a, b in pairs)
    times = (statistics.median(result.ms for result in results) for results in zip(*pairs, strict=True))
    return {
        "Queries with the same verdict and labels": f"{same} of {len(pairs)}",
        "Median query, ms: one collection, two shards": ", ".join(f"{ms:.1f}" for ms in times),
    }


def losing_a_shard(
    client: Client, plain: seenit.BaseCollection, sharded: seenit.BaseCollection, queries: list[Path]
) -> dict[str, str]:
    """Kill a shard's worker, and go on searching."""
    counts = dict.fromkeys(["right", "right but marked incomplete", "refused", "wrong"], 0)
    kill(client, sharded.shards.workers[0])
    killed = whole = time.perf_counter()
    for query in queries:
        try:
            result = sharded.search(query)
            right = gist(result) == gist(plain.search(query))
            outcome = "wrong" if not right else "right" if result.complete else "right but marked incomplete"
        except seenit.CollectionError:
            outcome = "refused"
        counts[outcome] += 1
        whole = whole if outcome == "right" else time.perf_counter()
    return {
        "Searches after a shard is killed": ", ".join(f"{count} {name}" for name, count in counts.items()),
        "Until answers are complete again, s": f"{whole - killed:.1f}",
    }


if __name__ == "__main__":
    main()
