"""`seenit pack`: what a folder holds, and what a repack changes."""

import gzip
import io
import json
import zipfile

import httpx
import pytest

from seenit.errors import InputError, RemoteError
from seenit.packing import site
from seenit.packing.writing import read_zip, write_folder
from seenit.records.options import Filter
from tests.pictures import jpeg, picture, save, write_video


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def readable(folder):
    return b"".join(
        gzip.decompress(data) if name.endswith(".bin") else data for name, data in contents(folder).items()
    )


def test_a_pack_holds_only_what_a_visitor_may_read_of_the_chosen_pictures(db, tmp_path):
    db.add(
        save(tmp_path / "hushed.jpg", 0), label="Dune", metadata={"room": "A"}, position=(47.123456, 8.654321)
    )
    db.add(jpeg(1), label="Ulysses", metadata={"room": "B"})
    db.add(write_video(tmp_path / "tour.mp4", [picture(2)] * 3), label="Walkabout", metadata={"room": "A"})

    report = db.pack(tmp_path / "site", where={"room": "A"}, name="<Room> A")

    assert (report.items, report.videos_left_out) == (1, 1)
    assert report.total_bytes == sum(map(len, contents(tmp_path / "site").values())) > report.first_bytes
    everything = readable(tmp_path / "site")
    assert b'"Dune",null,{"room":"A"},null' in everything
    assert not [word for word in (b"hushed", b"47.1234", b"Ulysses", b"Walkabout") if word in everything]
    assert "<title>&lt;Room&gt; A</title>" in (tmp_path / "site/index.html").read_text()


def test_a_repack_changes_few_files_and_only_its_own(local, tmp_path, monkeypatch, cli):
    monkeypatch.setattr(site, "_CHUNK_IDS", 2)
    for seed in range(4):
        local.add(jpeg(seed), label=f"thing {seed}")
    local.pack(folder := tmp_path / "site")
    own = {"CNAME": b"shop.example", "seenit-data/notes.txt": b"mine", "app.css": b"body { color: red }"}
    for name, content in own.items():
        (folder / name).write_bytes(content)

    assert local.pack(folder).written == 0
    local.edit(1, label="renamed")
    report = local.pack(folder)
    assert (report.written, report.deleted) == (2, 1)  # a detail, and the manifest
    local.remove(3)
    report = json.loads(cli("pack", local.database.folder, folder, "--json").out)

    assert (report["items"], report["written"], report["deleted"], report["edited"]) == (3, 2, 2, ["app.css"])
    assert b"thing 2" not in readable(folder) and b"thing 0" not in readable(folder)
    assert own.items() <= contents(folder).items()


def test_a_pack_that_is_broken_off_leaves_the_old_one_whole(local, tmp_path):
    local.add(jpeg(0))
    local.pack(folder := tmp_path / "site")
    before = contents(folder)
    local.add(jpeg(1))
    local.remove(1)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        local.pack(folder, progress=interrupt)
    assert before.items() < contents(folder).items()
    for name in contents(folder).keys() - before.keys():
        (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    local.pack(folder)
    local.pack(tmp_path / "fresh")
    assert contents(folder) == contents(tmp_path / "fresh")


def test_a_strangers_folder_is_left_alone(local, tmp_path):
    (tmp_path / "blog").mkdir()
    (tmp_path / "blog/index.html").write_text("mine")
    for target in (tmp_path / "blog", tmp_path / "blog/index.html", local.database.folder):
        with pytest.raises(InputError, match="something other than a pack"):
            local.pack(target)
    assert contents(tmp_path / "blog") == {"index.html": b"mine"}


def test_the_zip_is_the_folder_and_may_name_no_other_path(local, serve, tmp_path):
    local.add(jpeg(0))
    sent = httpx.get(f"{serve(name='shop')}/v1/pack", trust_env=False, timeout=60).raise_for_status().content
    archive = zipfile.ZipFile(io.BytesIO(sent))
    packed = {each.path: each.content() for each in local.run_pack(Filter(), None, None)}
    assert {name: archive.read(name) for name in archive.namelist()} == packed

    with zipfile.ZipFile(wrong := io.BytesIO(), "w") as archive:
        for name in ("../outside.js", "seenit.json"):
            archive.writestr(name, "{}")
    for file in (wrong, io.BytesIO(sent[:5000])):
        with pytest.raises(RemoteError, match="damaged pack"):
            write_folder(tmp_path / "site", read_zip(file))
    assert not (tmp_path / "site").exists() and not (tmp_path / "outside.js").exists()
