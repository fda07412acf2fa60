"""The share of an add that is done, from which the time left is shown."""

import pytest

from seenit.ingest import batches
from tests.pictures import save
from tests.video.clips import pan, write


def test_videos_count_by_their_length_and_what_is_unchanged_not_at_all(collection, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_FILES", 1)
    files = [tmp_path / name for name in ("old.mp4", "short.mp4", "long.mp4", "broken.mp4")]
    for seed, frames in enumerate([30, 20, 180]):
        write(files[seed], pan(seed, frames, speed=0))
    files[3].write_bytes(files[0].read_bytes()[:100])
    collection.add(files[0])
    steps = []

    collection.add([*files, save(tmp_path / "0.jpg", 0)], jobs=1, progress=steps.append)

    shares = [step.share for step in steps]
    assert shares == sorted(shares)
    after = {step.done: step.share for step in steps if step.outcomes}
    assert (after[1], after[5]) == (0, 1)
    assert after[2] / after[3] == pytest.approx(0.1, abs=0.01)


def test_photos_count_the_same(collection, photos, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_FILES", 1)
    steps = []
    collection.add(photos, progress=steps.append)
    assert [step.share for step in steps] == pytest.approx([0, 1 / 3, 2 / 3, 1])
