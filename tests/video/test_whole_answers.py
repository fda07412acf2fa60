"""Nothing in a collection hides a video, and an answer says when it may lack one."""

import cv2
import numpy as np
import pytest

from seenit.collection import describing
from seenit.video import indexing, keyframes
from tests.media.test_unusual_videos import with_matrix
from tests.pictures import jpeg, picture, save
from tests.video.clips import POSTER, pan, programme, times, with_poster, write


def appearances(result):
    return sorted((hit.start_s, hit.end_s) for hit in result.hits if hit.start_s is not None)


def test_a_half_indexed_video_makes_answers_incomplete(db, local, clip, monkeypatch):
    write_batch = indexing._VideoWriter.write

    def until_five_seconds(self, connection, batch):
        if batch.reached_s > 5:
            raise KeyboardInterrupt
        return write_batch(self, connection, batch)

    local.add(jpeg(0), metadata={"shelf": "photos"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keyframes, "BATCH_SECONDS", 0)
        patch.setattr(indexing._VideoWriter, "write", until_five_seconds)
        local.add(clip, metadata={"shelf": "videos"})

    assert times(db.search(POSTER)) == [(2, 4)]
    for query, options in [(POSTER, {}), (picture(1000), {}), (POSTER, {"similar": True})]:
        assert not db.search(query, **options).complete
    assert not db.search(POSTER, where={"shelf": "videos"}).complete
    assert db.search(POSTER, where={"shelf": "photos"}).complete
    local.add(clip)
    assert db.search(POSTER).complete


@pytest.mark.parametrize("copies", [1, 50])
def test_photos_of_the_query_hide_no_appearance(local, clip, copies):
    local.add([clip, *(picture(300 + number) for number in range(40))])
    before = appearances(local.search(POSTER))
    local.add([POSTER[margin % 8 :, margin // 8 :] for margin in range(copies)])

    result = local.search(POSTER, top=copies + 2)

    assert len(before) == 2 and appearances(result) == before


def test_an_appearance_behind_near_misses_outlasts_a_photo_of_the_query(local, tmp_path):
    """Shuffled pieces of the poster get more votes than the poster from afar, and do not match."""
    rng, pieces = np.random.default_rng(0), POSTER.reshape(6, 40, 8, 40, 3).swapaxes(1, 2)
    shuffled = [rng.permutation(pieces.reshape(-1, 40, 40, 3)).reshape(pieces.shape) for _ in range(3)]
    frames = [each.swapaxes(1, 2).reshape(POSTER.shape) for each in shuffled for _ in range(6)]
    for frame in (afar := pan(7, 6)):
        frame[80:128, 100:164] = cv2.resize(POSTER, (64, 48), interpolation=cv2.INTER_AREA)
    local.add(write(tmp_path / "clip.mp4", frames + afar))
    before = appearances(local.search(POSTER))
    local.add(POSTER)

    assert (1.5, 2) in before and appearances(local.search(POSTER)) == before


def test_a_video_hides_no_photo(local, tmp_path):
    local.add(write(tmp_path / "long.mp4", with_poster([picture(200 + n // 2) for n in range(100)])))
    (photo,) = local.add(POSTER[:120, :160]).ids

    assert photo in [hit.id for hit in local.search(POSTER).hits]


def test_joined_recordings_of_two_sizes_give_a_player_s_times(local, tmp_path):
    path, frames = tmp_path / "joined.ts", programme()
    wider = [frame.repeat(2, 0).repeat(2, 1) for frame in frames[72:]]
    path.write_bytes(write(path, frames[:72]).read_bytes() + write(path, wider).read_bytes())

    (outcome,) = local.add(path).outcomes

    assert outcome.cause is None and local.timeline(outcome.id).duration_s == pytest.approx(10)
    assert appearances(local.search(POSTER)) == [pytest.approx((2, 4)), pytest.approx((8.5, 10), abs=0.4)]
    assert appearances(local.search(f"{path}@7"))[0] == pytest.approx((6, 8))


def test_no_file_ends_a_run(local, tmp_path, monkeypatch):
    describe = describing.describe_photo

    def failing(model, source, *options):
        if str(source).endswith("b.jpg"):
            raise ZeroDivisionError("unforeseen")
        return describe(model, source, *options)

    monkeypatch.setattr(describing, "describe_photo", failing)
    folder = save(tmp_path / "all/b.jpg", 0).parent
    save(folder / "c.jpg", 1)
    with_matrix(folder / "a.mkv", 10, (102, 128, 128))

    outcomes = local.add(folder).outcomes

    assert [outcome.status for outcome in outcomes] == ["added", "skipped", "added"]
    assert "b.jpg" in outcomes[1].cause
