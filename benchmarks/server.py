"""What HTTP adds to a search, how the server scales with clients, and whether it stays right under change."""

import http.client
import itertools
import json
import random
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

import seenit
from benchmarks.common import (
    arguments,
    distractors,
    photo_set,
    print_table,
    standard_collection,
    timed,
    use_one_thread,
)

CLIENTS = 32
ROUNDS = 3
CHURNED = 40  # photos that come and go during the soak


@contextmanager
def serving(folder: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "seenit", "serve", str(folder), "--port", "0", "--json", "--log", "off"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"], psutil.Process(server.pid)
        finally:
            server.terminate()


class LightClient(http.client.HTTPConnection):
    """It leaves the cores to the server."""

    def __init__(self, url: str) -> None:
        super().__init__(url.removeprefix("http://"))

    def search(self, photo: bytes) -> tuple[int, bytes]:
        self.request("POST", "/v1/search", photo)
        reply = self.getresponse()
        return reply.status, reply.read()


def resident_mb(server: psutil.Process) -> float:
    """Count the server and its workers, and the pages that they share only once."""
    return sum(each.memory_full_info().pss for each in [server, *server.children()]) / 1e6


def latency(local: seenit.BaseCollection, url: str, photos: Sequence[bytes]) -> None:
    with seenit.open(url) as remote, closing(LightClient(url)) as light:
        ways = {"in process": local.search, "seenit.open(url)": remote.search, "http.client": light.search}
        times = {name: [] for name in ways}
        for photo in photos:
            for name, search in ways.items():
                times[name].append(min(timed(lambda: search(photo))[1] for _ in range(2)))  # noqa: B023
    rows = []
    for name, each in times.items():
        added = statistics.median(ours - base for ours, base in zip(each, times["in process"], strict=True))
        rows.append([name, f"{statistics.median(each):.1f}", f"{added:.1f}"])
    print_table(["One search", "Median, ms", "Added, ms"], rows)


def throughput(local: seenit.BaseCollection, url: str, photos: Sequence[bytes]) -> None:
    """Both sides go through the same photos in the same order, in alternating rounds."""

    def alone() -> float:
        started = time.perf_counter()
        for photo in photos:
            local.search(photo)
        return len(photos) / (time.perf_counter() - started)

    def together() -> float:
        waiting = iter([*photos, *photos])

        def client(_: int) -> int:
            with closing(LightClient(url)) as light:
                return sum(light.search(photo)[0] == 200 for photo in waiting)

        with ThreadPoolExecutor(CLIENTS) as pool:
            successes, ms = timed(lambda: sum(pool.map(client, range(CLIENTS))))
        return 1000 * successes / ms

    one, many = map(max, zip(*[(alone(), together()) for _ in range(ROUNDS)], strict=True))
    rows = [
        ["One thread, in process", f"{one:.0f}", "1.00"],
        [f"{CLIENTS} clients", f"{many:.0f}", f"{many / one:.2f}"],
    ]
    print_table(["Load", "Searches a second", "Ratio"], rows)


def soak(
    url: str, server: psutil.Process, known: dict[bytes, set[int]], churned: Sequence[bytes], searches: int
) -> None:
    """Expect the `known` hits of each photo, while others are added or removed and then looked for."""
    counts, memory, done = Counter(), [], threading.Event()
    lock = threading.Lock()
    turns = enumerate(itertools.islice(itertools.cycle(known.items()), searches), start=1)

    def judge(light: LightClient, photo: bytes, expected: set[int]) -> None:
        status, body = light.search(photo)
        right = status == 200 and {hit["id"] for hit in json.loads(body)["hits"]} == expected
        with lock:
            counts["right" if right else "wrong" if status == 200 else f"status {status}"] += 1

    def search(_: int) -> None:
        with closing(LightClient(url)) as light:
            for turn, (photo, expected) in turns:
                judge(light, photo, expected)
                if turn % (searches // 10) == 0:
                    memory.append(resident_mb(server))

    def churn() -> int:
        held: dict[bytes, int] = {}
        rng, changes = random.Random(0), 0
        with seenit.open(url) as remote, closing(LightClient(url)) as light:
            while not done.is_set():
                photo, changes = rng.choice(churned), changes + 1
                if photo in held:
                    remote.remove(held.pop(photo))
                else:
                    held[photo] = remote.add(photo).ids[0]
                judge(light, photo, {held[photo]} if photo in held else set())
        return changes

    with ThreadPoolExecutor(5) as pool:
        changes = pool.submit(churn)
        try:
            list(pool.map(search, range(4)))
        finally:
            done.set()
    row = [counts.total(), changes.result(), dict(counts), " ".join(f"{mb:.0f}" for mb in memory)]
    print_table(["Searches", "Adds and removes", "Answers", "Resident MB, at each tenth"], [row])


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--soak", type=int, default=10_000, help="searches under change; 0 leaves that out")
    parser.add_argument("--no-speed", action="store_true", help="leave out latency and throughput")
    options = parser.parse_args()
    use_one_thread()
    spare = distractors(options.data)[-CHURNED:]
    photos = [query.path.read_bytes() for query in photo_set(options.data, "objects", "queries")[::2]]
    with tempfile.TemporaryDirectory() as folder, seenit.open(folder) as local:
        local.add([each.path for each in standard_collection(options.data) if each not in spare])
        local.settle(wait=True)
        known = {photo: {hit.id for hit in local.search(photo).hits} for photo in photos}
        with serving(Path(folder)) as (url, server):
            if not options.no_speed:
                latency(local, url, photos)
                throughput(local, url, photos)
            if options.soak:
                churned = [each.path.read_bytes() for each in spare]
                soak(
                    url,
                    server,
                    known,
                    [photo for photo in churned if recognisable(local, photo)],
                    options.soak,
                )


def recognisable(local: seenit.BaseCollection, photo: bytes) -> bool:
    """Tell whether a photo finds itself when nothing else goes on, as a blank one cannot."""
    (item,) = local.add(photo).ids
    found = [hit.id for hit in local.search(photo).hits]
    local.remove(item)
    return found == [item]


if __name__ == "__main__":
    main()
