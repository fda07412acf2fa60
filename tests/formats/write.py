"""Writes the archive of the current format: `python -m tests.formats.write`.

Run it when a format is frozen. An archive stands for collections that users hold, so it is never rewritten.
All its pictures are made up, and are uploaded under relative names, so that it holds no real path.
"""

import io
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import seenit
from seenit.places.records import Example
from seenit.records.items import Upload
from seenit.store.migrations import FORMAT_VERSION
from tests.formats.questions import HARBOUR, QUESTIONS, SQUARE
from tests.landmarks.town import at, shot
from tests.pictures import picture
from tests.places.inputs import KINDS, scene, walk
from tests.video import clips

COVERS = {  # by seed
    200: ("Dune", {"shelf": "A", "year": 1965}, HARBOUR),
    201: ("Åsa's <atlas>", {"shelf": "B", "tags": ["signed", "rare"]}, None),
    202: ("Sold", {"shelf": "A"}, None),
    **{seed: (None, {}, None) for seed in range(203, 209)},
}
NEWEST, UNKNOWN = 215, 216


def main():
    archive = Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz")
    if archive.exists():
        raise SystemExit(f"{archive.name} exists, and must stay as it is.")
    with tempfile.TemporaryDirectory() as scratch:
        folder, asked = Path(scratch, "written"), Path(scratch, "asked")
        (files := folder / "queries").mkdir(parents=True)
        with seenit.open(folder / "collection") as db:
            add_items(db, clips.write(Path(scratch, "programme.mp4"), clips.programme()))
            add_places(db.places)
            add_tracks(db.tracks, files)
            write_queries(files, db.model)
            write_vectors(files, db.vectors)
        with seenit.open(shutil.copytree(folder / "collection", asked)) as db:
            answers = {name: ask(db, files) for name, ask in QUESTIONS.items()}
        (folder / "answers.json").write_text(json.dumps(answers, indent=1))
        with tarfile.open(archive, "x:xz") as tar:
            tar.add(folder, ".", filter=without_owner)


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def encoded(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def add_items(db, video):
    """Leave a segment that holds a removed item and a moved one, and a photo that lies in no segment."""
    for seed, described in COVERS.items():
        db.put(Upload(encoded(picture(seed)), f"covers/{seed}.jpg", *described))
    for house in range(300, 304):
        for number in range(2):
            name, position = f"town/{house}-{number}.jpg", at(30 * (house - 300), origin=SQUARE)
            db.put(Upload(encoded(shot(house, number)), name, f"house {house}", {}, position))
    db.put(Upload(video.read_bytes(), "footage/programme.mp4"))
    db.settle(wait=True)
    db.remove("Sold")
    db.edit(2, position=(-33.86, 151.21))
    db.landmarks.build()
    db.put(Upload(encoded(picture(NEWEST)), "covers/newest.jpg", "Newest"))
    assert db.info().segments


def add_places(places):
    rooms = [Example(scene(kind, seed), kind, f"{kind}/{seed}.png") for kind in KINDS for seed in range(3)]
    route = [
        Example(frame, f"step {step}", "walk.mp4", float(step), route="walk", step=step)
        for step, frame in enumerate(walk(3, seed=400))
    ]
    places.put(rooms + route)
    places.tuning()


def add_tracks(tracks, files):
    times = np.arange(100) / 10
    paths = {
        "east": (40 * times, 300 + 0 * times),
        "round": (200 + 80 * np.cos(times), 100 + 80 * np.sin(times)),
        "falling": (400 - 30 * times, 2 * times**2),
    }
    stored = [seenit.Track(name, np.column_stack([times, *path])) for name, path in paths.items()]
    tracks.add_arrays("monday", stored)
    rows = [f"q-{each.object},{t - 3},{x},{y}" for each in stored[1:] for t, x, y in each.samples[30:71]]
    (files / "meeting.csv").write_text("\n".join(["id,time,x,y", *rows]))


def on_table(*seeds):
    """A photo of pictures that lie side by side, a little turned."""
    table = np.full((400, 400 * len(seeds), 3), 120, np.uint8)
    for place, seed in enumerate(seeds):
        turn = cv2.getRotationMatrix2D((160, 120), 8, 0.95)
        turn[:, 2] += (40 + 400 * place, 80)
        cv2.warpAffine(picture(seed), turn, table.shape[1::-1], table, borderMode=cv2.BORDER_TRANSPARENT)
    return table


def write_queries(files, model):
    photos = {
        "two": on_table(200, 201),
        "removed": on_table(202),
        "newest": on_table(NEWEST),
        "unknown": on_table(UNKNOWN),
        "poster": clips.POSTER,
        "house": shot(301, 5),
        "room": scene("discs", 1)[4:-4, 4:-4],
    }
    for name, pixels in photos.items():
        (files / f"{name}.jpg").write_bytes(encoded(pixels))
    (files / "newest.packet").write_bytes(seenit.encode(files / "newest.jpg", 2048, model=model))


def write_vectors(files, sets):
    vectors = np.random.default_rng(0).normal(size=(500, 48)).astype(np.float32)
    itq, index = seenit.ITQ(bits=32).fit(vectors), seenit.HammingIndex(bits=32)
    index.add(itq.encode(vectors), ids=1000 + 3 * np.arange(len(vectors)))
    itq.save(files / "itq.npz")
    index.save(files / "codes.index")
    clear = np.abs(itq.project(vectors)).min(axis=1) > 0.01  # so that no CPU's rounding can flip a bit
    np.save(files / "vectors.npy", vectors[clear][:4])
    sets.add(vectors, "clips", bits=32)
    sets.add(itq.encode(vectors[:50]), "hashes", codes=True)
    sets.remove([7], "clips")


if __name__ == "__main__":
    main()
