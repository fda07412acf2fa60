"""Arguments that Python would let pass for something else, and options that must not be ignored."""

import numpy as np
import pytest

from seenit import Selection, Track, TrackQuery
from seenit.errors import InputError
from seenit.tracks.files import TrackFile

TEXT = b"id,time,x,y\n1,0,0,0\n1,1,5,5\n"


def test_a_mistaken_argument_is_refused_and_removes_nothing(db):
    stored = db.tracks.add_arrays("monday", [Track(name, [(0, 0, 0), (1, 5, 5)]) for name in (1, 2, 12)])
    sketch = TrackQuery.sketch([(0, 0), (5, 5)])
    for attempt, cause in (
        (lambda: db.tracks.remove("monday", "12"), "must be a list"),
        (lambda: db.tracks.remove("monday", b"\x01"), "must be a list"),
        (lambda: db.tracks.remove("monday", 12), "must be a list"),
        (lambda: db.tracks.remove(True), "whole number"),
        (lambda: db.tracks.remove(b"1"), "whole number"),
        (lambda: Selection("monday", objects="12"), "must be a list"),
        (lambda: db.tracks.search(sketch, recordings="12"), "must be a list"),
        (lambda: db.tracks.search(sketch, recordings=["monday"]), "whole number"),
        (lambda: db.tracks.search(sketch, ignore_speed="no"), "True or False"),
        (lambda: db.tracks.search(sketch, fps=30), "`fps` says how to read a file"),
        (lambda: db.tracks.add(TrackFile("a", TEXT), cameras="a"), "must be a list"),
        (lambda: db.tracks.add(TrackFile("a", b"camera,t,x,y\nb,0,0,0"), cameras=["c"]), "in a column"),
    ):
        with pytest.raises(InputError, match=cause):
            attempt()
    assert db.tracks.list() == [stored] == [db.tracks.get(np.int64(stored.id))]


def test_shared_ids_make_files_the_cameras_of_one_recording(db):
    (recording,) = db.tracks.add([TrackFile("door", TEXT), TrackFile("hall", TEXT)], shared_ids=True)
    assert (recording.cameras, recording.objects) == (("door", "hall"), 1)
