from seenit.records.items import Upload
from tests.pictures import jpeg
from tests.video.clips import pan, write


def test_videos_keep_their_edits_and_records_through_a_swap(db, tmp_path):
    files = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    for seed, file in enumerate(files):
        write(file, pan(seed, 10))
    ids = db.add(files, label_from="name").ids
    db.edit(ids[0], label="Harbour")
    spare = files[0].rename(tmp_path / "spare")
    files[1].rename(files[0])
    spare.rename(files[1])

    report = db.add(files, label_from="name")

    expected = [("moved", ids[1], "a"), ("moved", ids[0], "Harbour")]
    assert [(each.status, each.id, each.label) for each in report.outcomes] == expected


def test_a_video_that_is_sent_again_does_not_undo_a_replacement(db, tmp_path):
    write(tmp_path / "a.mp4", pan(0, 10))
    upload = Upload((tmp_path / "a.mp4").read_bytes(), "a.mp4")
    db.replace(db.put(upload).id, jpeg(0))
    assert (db.put(upload).kept, db.get(1).kind) == (("picture",), "photo")
