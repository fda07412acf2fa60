"""How the time and memory of `landmarks build` grow, on synthetic geotagged photos.

A synthetic landmark is a collage of real features. Each of its photos keeps a random half of those, with
some residual bits flipped, and takes the other half from a collage of its own.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.synthesis import Synthesiser, source_photos
from seenit.codes.local import LocalCodes
from seenit.collection.local import Collection
from seenit.features.keypoints import Keypoints
from seenit.records.items import Position, Upload
from seenit.store.uploads import Described

_CITIES = ((59.33, 18.07), (-16.8, 179.99), (35.68, 139.76), (-33.45, -70.66))
_BUILD = """
import json, re, sys, time, seenit
report = seenit.open(sys.argv[1]).landmarks.build(afresh=sys.argv[2] == "afresh", jobs=1)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
print(json.dumps([report.learned, time.process_time(), report.seconds, peak]))
"""


def moved(position: Position, radius_m: float, rng: np.random.Generator) -> Position:
    """Return a random position within a disc."""
    offset = radius_m / 111_195 * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
    longitude = position[1] + offset.real / np.cos(np.radians(position[0]))
    return position[0] + offset.imag, (longitude + 180) % 360 - 180


def synthetic_photos(synthesiser: Synthesiser, rng: np.random.Generator) -> Iterator[Described]:
    """Yield 2 to 10 photos of one landmark after another, in four cities. Half the landmarks have labels."""
    while True:
        centre = moved(_CITIES[rng.integers(len(_CITIES))], 6000 * rng.random(), rng)
        label = f"synthetic {rng.integers(2**40)}" if rng.random() < 0.5 else None
        landmark = LocalCodes.from_bytes(synthesiser.view(rng).channels["local"])
        for _ in range(rng.integers(2, 11)):
            view = synthesiser.view(rng)
            codes = _mixed(landmark, LocalCodes.from_bytes(view.channels["local"]), rng)
            upload = Upload(None, label=label, position=moved(centre, 40, rng))
            yield Described(upload, [replace(view, channels={"local": codes.to_bytes()})])


def _mixed(landmark: LocalCodes, other: LocalCodes, rng: np.random.Generator) -> LocalCodes:
    rows = np.flatnonzero(rng.random(min(len(landmark), len(other))) < 0.5)
    table, words, residuals = other.keypoints.table.copy(), other.words.copy(), other.residuals.copy()
    flips = np.bitwise_and.reduce(rng.bit_generator.random_raw((3, len(rows))))
    table[rows], words[rows] = landmark.keypoints.table[rows], landmark.words[rows]
    residuals[rows] = landmark.residuals[rows] ^ flips
    return LocalCodes(other.size, Keypoints(table), words, residuals)


def measure_growth(data: Path, folder: Path, sizes: list[int]) -> None:
    """Each build runs as one job in a process of its own, whose start is counted. BLAS may use every core."""
    rows = []
    with Collection(folder / "world", create=True) as collection:
        synthesiser = Synthesiser.from_photos(source_photos(data)[::10], collection.model)
        photos = synthetic_photos(synthesiser, np.random.default_rng(0))
        for size, kind in [*((size, "afresh") for size in sizes), (sizes[-1] + 10, "update")]:
            while missing := size - len(collection):
                collection.commit(list(islice(photos, min(missing, 2000))))
            collection.settle(wait=True)
            command = [sys.executable, "-c", _BUILD, str(folder / "world"), kind]
            regions, cpu_s, wall_s, peak_mb = json.loads(subprocess.check_output(command))
            name = f"{size:,}" if kind == "afresh" else "10 more"
            rows.append([name, f"{regions:,}", f"{cpu_s:.1f}", f"{wall_s:.1f}", f"{peak_mb:.0f}"])
    print_table(["synthetic photos", "regions learned", "CPU s", "wall s", "peak MB"], rows)
