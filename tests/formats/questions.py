"""What is asked of a stored collection. Each answer is plain JSON, in which only floats may vary a little."""

import json
from dataclasses import asdict
from hashlib import sha256

import numpy as np

import seenit

SQUARE = (48.0, 11.0)
HARBOUR = (59.33, 18.07)
QUESTIONS = {}


def question(ask):
    """Register `ask(db, files)`, where `files` is the folder of queries."""
    QUESTIONS[ask.__name__] = ask
    return ask


def recorded_answers(unpacked):
    """Return an archive's answers. Those of format 1, which has no date, are corrected where wrong."""
    recorded = json.loads((unpacked / "answers.json").read_text())
    if "written" in recorded:
        return recorded
    placed = {item["id"] for item in recorded["listing"]["all"] if item["position"]}
    near = recorded["listing"]["filtered"][1]
    near[:] = [item for item in near if item in placed]  # format 1 also listed items without a position
    recorded["landmarks"]["found"][0][0] = "match"  # format 1 named it by its code alone, as `likely`
    return recorded


def _fields(record, names):
    return {name: getattr(record, name) for name in names.split()}


def _found(result, names="id label source metadata position verified mirrored item_size outline"):
    """Hits go by id and time, as two good ones may change places on another CPU."""
    hits = sorted(result.hits, key=lambda hit: (hit.id, hit.start_s))
    return {"verdict": result.verdict, "hits": [_fields(hit, names) for hit in hits]}


def _appearances(result):
    return _found(result, "id source start_s end_s")


@question
def photo(db, files):
    return [_found(db.search(files / name)) for name in ("two.jpg", "newest.jpg")]


@question
def removed_or_unknown(db, files):
    return [_found(db.search(files / name)) for name in ("removed.jpg", "unknown.jpg")]


@question
def box(db, files):
    return _found(db.search(files / "two.jpg", box=(400, 0, 400, 400)))


@question
def filters(db, files):
    wanted = {"where": {"shelf": "A"}}, {"where": {"tags": "signed"}}, {"near": HARBOUR}, {"near": SQUARE}
    return [_found(db.search(files / "two.jpg", **each), "id label") for each in wanted]


@question
def similar(db, files):
    return _fields(db.search(files / "house.jpg", similar=True).hits[0], "label verified")


@question
def video(db, files):
    (item,) = db.list(kind="video")
    return {
        "by_photo": _appearances(db.search(files / "poster.jpg")),
        "by_moment": _appearances(db.search(seenit.Moment(item.id, 3.0), box=(100, 70, 128, 96))),
        "shots": [asdict(shot) for shot in db.timeline(item.id).shots],
    }


@question
def packet(db, files):
    return _found(db.search_packet((files / "newest.packet").read_bytes()))


@question
def landmarks(db, files):
    results = [db.landmarks.search(files / "house.jpg", near=near) for near in (SQUARE, (0, 0))]
    return {
        "found": [[result.verdict, [hit.label for hit in result.hits[:1]]] for result in results],
        "regions": [_fields(each, "id photos landmarks outline outdated") for each in db.landmarks.regions()],
    }


@question
def places(db, files):
    return {
        "found": _fields(db.places.locate(files / "room.jpg"), "place best"),
        "listed": [asdict(place) for place in db.places.list()],
    }


@question
def tracks(db, files):
    (copied,) = db.tracks.search(files / "meeting.csv", top=1).hits
    (sketched,) = db.tracks.search(seenit.TrackQuery.sketch([(0, 300), (400, 300)]), top=1).hits
    return {
        "copied": _fields(copied, "recording source objects start_s end_s"),
        "sketched": _fields(sketched, "recording objects"),
        "samples": [track.samples[::20].tolist() for track in db.tracks.read(copied.selection())],
        "listed": [_fields(each, "id name sources objects points end_s") for each in db.tracks.list()],
    }


@question
def listing(db, files):
    names = "id label source metadata position kind size rating digest added"
    return {
        "all": [_fields(item, names) for item in db],
        "filtered": [[item.id for item in db.items(**each)] for each in ({"text": "ÅSA"}, {"near": HARBOUR})],
        "info": _fields(db.info(), "items views labels positioned places recordings track_points"),
    }


@question
def thumbnails(db, files):
    stored = [*(db.thumbnail(item.id) for item in db), db.places.thumbnail(1)]
    return [sha256(jpeg).hexdigest() for jpeg in stored]


@question
def check(db, files):
    return _fields(db.check(), "items problems repairs")


@question
def vectors(db, files):
    itq, index = seenit.ITQ.load(files / "itq.npz"), seenit.HammingIndex.load(files / "codes.index")
    codes = itq.encode(np.load(files / "vectors.npy"))
    distances, ids = index.search(codes, k=5)
    return {"codes": codes.tobytes().hex(), "distances": distances.tolist(), "ids": ids.tolist()}


@question
def vector_sets(db, files):
    found = [
        *db.vectors.search(files / "vectors.npy", "clips", top=5),
        *db.vectors.search(like=[3], name="hashes", top=5),
    ]
    return {
        "found": [[list(map(int, near.ids)), list(map(int, near.distances))] for near in found],
        "listed": [_fields(each, "name codes bits dimensions") for each in db.vectors.list()],
    }


# Since format 2.


@question
def written(db, files):
    """When the newest item was added. The tests set the clock to that, since scans and removals expire."""
    return max(item.added for item in db)


@question
def things(db, files):
    names = "id source kind size rating digest stamp uploaded replaced_source replaced_digest pages outline"
    return {
        "all": [
            _fields(item, "id uid history")
            | {
                "pictures": [
                    _fields(each, f"{names} corners detail given_uid guest") for each in item.pictures
                ]
            }
            for item in db
        ],
        "by_uid": [[item.id for item in db.lookup(uids=[uid])] for uid in ("LP-1", "LP-1 (old)", "nothing")],
        "facets": [asdict(facet) for facet in db.facets("shelf")],
        "info": _fields(db.info(), "pictures videos kept_videos kept_bytes vector_sets vector_codes"),
    }


@question
def pictures_and_parts(db, files):
    asked = "back", "merged", "boxed", "outlined", "replacement", "page", "detail"
    return [_found(db.search(files / f"{name}.jpg"), "id uid picture page item_size") for name in asked]


@question
def groups(db, files):
    return [[sorted(group.ids), group.relation] for group in db.groups(where={"shelf": "C"})]


@question
def footage(db, files):
    (item,) = db.list(kind="video")
    return {
        "clip": _found(db.search(files / "clip.mp4"), "id start_s end_s query_start_s query_end_s"),
        "about": asdict(db.footage.about(item.id)),
    }


@question
def tracked_video(db, files):
    recording = db.tracks.get("yard.mp4")
    whole = seenit.Selection(recording.id)
    return {
        "listed": _fields(recording, "sources objects points") | {"videos": len(recording.videos)},
        "samples": [track.samples[::10].tolist() for track in db.tracks.read(whole)],
        "frame": db.tracks.read_frame(recording.id, 0, 1.0).shape,
    }


@question
def place_positions(db, files):
    return _fields(db.places.locate(files / "step.jpg"), "best route")


@question
def scans(db, files):
    names = "id time kind verdict confidence items filtered state item learned size outline"
    return {
        "settings": asdict(db.scans.settings()),
        "all": [_fields(scan, names) for scan in db.scans],
        "contents": [sha256(db.scans.content(scan)).hexdigest() for scan in db.scans if scan.kept],
        "review": [[scan.id for scan in group.scans] for group in db.scans.review()],
    }


@question
def undone_removal(db, files):
    """This changes the collection, so it comes last."""
    before = db.search(files / "discarded.jpg").verdict
    restored = [_fields(item, "id label metadata") for item in db.restore(1)]
    return [before, restored, _found(db.search(files / "discarded.jpg"), "id"), bool(db.check())]
