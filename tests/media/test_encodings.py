"""Tables as Excel saves them: "CSV", "CSV UTF-8" and "Unicode text"."""

import pytest

from seenit.errors import InputError
from seenit.media import tables
from seenit.media.listing import read_list
from seenit.tracks.records import Selection
from tests.media.test_tables import read
from tests.pictures import save

WESTERN = [
    "Café",
    "é",
    "Müller",
    "ÄÖÜ",
    "Ærø",
    "São João",
    "Niño",
    "€",
    "£5",
    "½",
    "“Dune”",
    "Œuvre",
    "Škoda",
]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
def test_one_short_word_is_enough(encoding):
    for word in WESTERN + ([] if encoding == "cp1252" else ["照片", "Москва", "Łódź"]):
        for end in ("", "\r\n"):
            assert read(f"x;y;id\r\n1;2;{word}{end}".encode(encoding)) == [(word, 1, 2)]


def test_only_a_code_page_is_remarked_on(caplog):
    for text in (b"id,x,y\n" + b"a,1,2\n" * 15, "id,x,y\né,1,2".encode(), "id,x,y\né,1,2".encode("utf-16")):
        read(text)
    assert not caplog.messages
    read("id,x,y\né,1,2".encode("cp1252"))
    assert "read as Western European" in caplog.text


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_only_accent_may_be_far_down(encoding):
    assert read(("id,x,y\n" + f"{'a' * 300},1,2\n" * 1000 + "é,3,4\n").encode(encoding))[-1] == ("é", 3, 4)


def test_a_table_may_be_longer_than_the_sample(monkeypatch):
    text = "id,x,y\n" + "a,1,2\n" * 20 + "é€,3,4\n" * 3
    for size in (100, *range(129, 145)):
        monkeypatch.setattr(tables, "_SAMPLE_BYTES", size)
        assert read(text)[-1] == ("é€", 3, 4)
    monkeypatch.setattr(tables, "_SAMPLE_BYTES", 100)
    with pytest.raises(InputError, match="CSV UTF-8"):
        read(text.encode("cp1252"))


@pytest.mark.parametrize(
    ("name", "separator", "encoding"), [("a.csv", ";", "cp1252"), ("a.txt", "\t", "utf-16")]
)
def test_a_list_names_its_files_and_labels(name, separator, encoding, tmp_path):
    photo = save(tmp_path / "crème.jpg", 0)
    text = "file;label;größe\r\ncrème.jpg;Brûlée;5 €\r\n".replace(";", separator)
    (tmp_path / name).write_bytes(text.encode(encoding))

    (entry,) = read_list(tmp_path / name)

    assert (entry.path, entry.label, entry.metadata) == (photo, "Brûlée", {"größe": "5 €"})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_tracks_are_read_too(encoding, db, tmp_path):
    rows = "".join(f"Zoë\t{frame}\t{frame * 3}\t{frame * frame}\r\n" for frame in range(20))
    (tmp_path / "walk.txt").write_bytes(f"id\tframe\tx\ty\r\n{rows}".encode(encoding))

    (recording,) = db.tracks.add(tmp_path / "walk.txt")

    assert [track.object for track in db.tracks.read(Selection(recording.id))] == ["Zoë"]
