"""Writes the archive of the current format: `python -m tests.formats.write [FOLDER]`.

Run it when a format is frozen; a trial goes into another FOLDER. An archive stands for collections that users
hold, so it is never rewritten. All its pictures are made up, and come under made-up names, so that it holds
no real path. The writer fails if it leaves a column of the format without a value.
"""

import io
import json
import lzma
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

import seenit
from benchmarks.made_up_footage import Figure, acted, ground
from seenit.places.records import Example
from seenit.records.items import Origin, Upload
from seenit.records.options import SearchRequest
from seenit.store.migrations import FORMAT_VERSION
from seenit.tracks.files import TrackFile
from tests.formats.questions import HARBOUR, QUESTIONS, SQUARE
from tests.landmarks.town import at, shot
from tests.pictures import picture
from tests.places.inputs import KINDS, scene, walk
from tests.video import clips

COVERS = {  # by seed
    200: ("Dune", {"shelf": "A", "year": 1965}, HARBOUR),
    201: ("Åsa's <atlas>", {"shelf": "B", "tags": ["signed", "rare"]}, None),
    202: ("Sold", {"shelf": "A"}, None),
    **{seed: (None, {}, None) for seed in range(203, 205)},
}
NEWEST, UNKNOWN = 215, 216
FRONT, BACK, MERGED, BOXED, OUTLINED, REPLACED, REPLACEMENT, COPIED, DISCARDED, LEARNED = range(220, 230)
PAGES, SHEET = (230, 231), (232, 233, 234, 235)
LEFT_EMPTY = {
    *("removed_views", "stale_segments"),  # only until the segments are rewritten, which `close` waits for
    *("drafts", "draft_parts"),  # which no other version reads
    "videos.damage",  # a sentence
}


def main(destination=Path(__file__).parent):
    archive = Path(destination, f"format-{FORMAT_VERSION}.tar.xz")
    if archive.exists():
        raise SystemExit(f"{archive.name} exists, and must stay as it is.")
    with tempfile.TemporaryDirectory() as scratch:
        folder, asked = Path(scratch, "written"), Path(scratch, "asked")
        (files := folder / "queries").mkdir(parents=True)
        with seenit.open(folder / "collection", create=True) as db:
            write_queries(files, db.model)
            add_places(db.places)
            add_tracks(db.tracks, files)
            write_vectors(files, db.vectors)
            add_items(db)
            add_things(db)
            add_scans(db, files)
            change_items(db)
        with seenit.open(shutil.copytree(folder / "collection", asked)) as db:
            if empty := set(empty_columns(db.database.path)) - LEFT_EMPTY:
                raise SystemExit(f"The archive would have no value in {', '.join(sorted(empty))}.")
            if problems := db.check().problems:
                raise SystemExit(" ".join(problems))
            answers = {name: ask(db, files) for name, ask in QUESTIONS.items()}
        (folder / "answers.json").write_text(json.dumps(answers, indent=1))
        with tarfile.open(archive, "x:xz", preset=9 | lzma.PRESET_EXTREME) as tar:
            tar.add(folder, ".", filter=without_owner)
    print(f"{archive}: {archive.stat().st_size:,} bytes")


def empty_columns(path):
    """Yield the tables that have no row, and the columns of the others that are NULL throughout."""
    with closing(sqlite3.connect(path)) as connection:
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]:
                yield table
                continue
            for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall():
                if not connection.execute(f'SELECT count("{name}") FROM {table}').fetchone()[0]:
                    yield f"{table}.{name}"


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def encoded(pixels):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def filmed(frames, container="mp4", **metadata):
    """Return a video that is compressed harder than the tests' usual ones."""
    with av.open(buffer := io.BytesIO(), "w", container) as file:
        file.metadata.update(metadata)
        height, width = frames[0].shape[:2]
        stream = file.add_stream("libx264", clips.RATE, {"crf": "28"}, width=width, height=height)
        for pixels in frames:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))))
        file.mux(stream.encode())
    return buffer.getvalue()


def add_items(db):
    for seed, described in COVERS.items():
        db.put(Upload(encoded(picture(seed)), f"covers/{seed}.jpg", *described))
    for house in range(300, 304):
        for number in range(2):
            name, position = f"town/{house}-{number}.jpg", at(30 * (house - 300), origin=SQUARE)
            db.put(Upload(encoded(shot(house, number)), name, f"house {house}", {}, position))
    db.put(Upload(filmed(clips.programme(), "mov", timecode="10:00:00:00"), "footage/programme.mov"))


def add_things(db):
    """Add each kind of picture, and each way in which one comes to an item."""

    def put(seed, *described, **options):
        return db.put(Upload(encoded(picture(seed)), f"/shop/{seed}.jpg", *described, **options))

    listed = {"stamp": "20480:1700000000000000000~1700000000000000000", "origin": Origin("stock.csv")}
    record = put(FRONT, "Record", {"price": "12"}, uid="LP-1", **listed)
    put(BACK, uid="LP-1", uploaded=True)
    db.merge(record.id, put(MERGED, uid="LP-1 (old)").id)
    db.add(encoded(on_table(BOXED)), label="Boxed", box=(40, 70, 320, 260))
    db.add(
        encoded(on_table(OUTLINED)), label="Outlined", outline=[(35, 108), (335, 66), (366, 292), (65, 334)]
    )
    db.replace(put(REPLACED, "Replaced").id, encoded(picture(REPLACEMENT)))
    put(COPIED, None, {"shelf": "C"})
    db.add(
        encoded(cv2.resize(picture(COPIED), (240, 180), interpolation=cv2.INTER_AREA)),
        metadata={"shelf": "C"},
    )
    first, *others = (Image.fromarray(picture(seed)) for seed in PAGES)
    first.save(document := io.BytesIO(), "TIFF", save_all=True, append_images=others)
    db.put(Upload(document.getvalue(), "scans/leaflet.tif", "Leaflet"))
    sheet = np.vstack([np.hstack([picture(seed) for seed in row]) for row in (SHEET[:2], SHEET[2:])])
    db.put(Upload(encoded(cv2.resize(sheet, None, fx=2, fy=2)), "scans/sheet.jpg", "Sheet", detail=200))
    put(DISCARDED, "Discarded", {"shelf": "D"})


def add_scans(db, files):
    """Log an answer, a packet, a miss that is learned, and two of one thing that wait for review."""
    db.scans.configure(enabled=True, pictures=True, days=90)
    packet, request = (files / "newest.packet").read_bytes(), SearchRequest()
    db.scans.note("packet", packet, request, db.search_packet(packet))
    for photo in (on_table(203), on_table(LEARNED), on_table(UNKNOWN), on_table(UNKNOWN)[20:, 20:]):
        db.scans.note("photo", encoded(photo), request, db.search(photo))
    db.scans.assign(3, db.lookup(uids=["LP-1"])[0])
    db.scans.review()
    db.scans.close()


def change_items(db):
    """Leave a segment that was rewritten, a removal that can be undone, and a photo in no segment."""
    db.settle(wait=True)
    db.remove("Sold")
    db.edit(2, position=(-33.86, 151.21))
    db.discard(
        [db.resolve("Discarded")[0].id, db.put(Upload(filmed(clips.pan(8, 12)), "footage/outtake.mp4")).id]
    )
    db.settle(wait=True)
    db.landmarks.build()
    db.put(Upload(encoded(picture(NEWEST)), "covers/newest.jpg", "Newest"))
    assert db.info().segments


def add_places(places):
    """Their index is left out: it is large, and is built again on first use."""
    rooms = [Example(scene(kind, seed), kind, f"{kind}/{seed}.png") for kind in KINDS for seed in range(3)]
    route = [
        Example(frame, f"step {step}", "walk.mp4", float(step), "900:17", "walk", step, at(20 * step))
        for step, frame in enumerate(walk(3, seed=400))
    ]
    places.put(rooms + route)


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
    figures = [Figure([(0, 15, 60), (4, 225, 60)], (190, 30, 30))]
    yard = list(acted(figures, ground((240, 144)), np.arange(48) / clips.RATE))
    tracks.add(TrackFile("yard.mp4", filmed(yard)))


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
        "step": list(walk(3, seed=400))[1][4:-4, 4:-4],
        "back": on_table(BACK),
        "merged": on_table(MERGED),
        "boxed": picture(BOXED),
        "outlined": picture(OUTLINED),
        "replacement": on_table(REPLACEMENT),
        "page": on_table(PAGES[1]),
        "detail": picture(SHEET[3])[60:200, 80:260],
        "discarded": on_table(DISCARDED),
    }
    (files / "clip.mp4").write_bytes(filmed(clips.programme()[50:70]))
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
    np.save(file := files / "all.npy", vectors)
    sets.add(file, "clips", bits=32)
    file.unlink()
    sets.add(itq.encode(vectors[:50]), "hashes", codes=True)
    sets.remove([7], "clips")


if __name__ == "__main__":
    main(*sys.argv[1:])
