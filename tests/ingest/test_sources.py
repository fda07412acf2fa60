"""Archives, URLs, open files and DataFrames take the path that files do."""

import io
import os
import tarfile
import zipfile
from pathlib import Path

import fsspec
import httpx
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import seenit
from seenit.errors import InputError, LimitError
from seenit.media import archives, bombs, listing
from seenit.media.listing import expand
from seenit.media.urls import without_secrets
from seenit.media.virtual import open_file
from tests.pictures import picture, write_video
from tests.server.test_page import choose
from tests.stores import small, tarred, web_server, workbook, zipped

# That also runs all that a folder does with the bytes.
over_a_url = pytest.mark.parametrize("location", ["url"], indirect=True)


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content)
    return name


def statuses(report):
    return {each.source.rpartition("/")[2]: each.status for each in report.outcomes}


def found(*arguments):
    return {str(each.path): getattr(each, "cause", None) for each in expand(*arguments)}


def test_an_archive_is_rerun_moved_and_pruned_as_a_folder_is(db, tmp_path):
    write(
        "in/covers.zip", zipped({"a/1.jpg": small(1), "a/2.jpg": small(2), "3.jpg": small(3), "x.jpg": b"no"})
    )
    first = db.add("in/covers.zip", label_from="folder")
    assert [each.label for each in db] == ["covers", "a", "a"]
    assert db.get(first.ids[0]).source == f"{tmp_path}/in/covers.zip/3.jpg"
    assert first.skipped[0].cause.endswith("covers.zip/x.jpg is not in a photo format that seenit reads.")
    assert db.add("in/covers.zip", label_from="folder").counts == {"unchanged": 3, "skipped": 1}

    write("in/4.jpg", small(3))  # a copy of a member, which has not left its archive
    assert statuses(db.add("in", prune=True)) == {"4.jpg": "added", "covers.zip": "skipped"}

    write("in/covers.zip", zipped({"a/one.jpg": small(1), "3.jpg": small(5)}))
    changes = {"one.jpg": "moved", "3.jpg": "replaced", "2.jpg": "pruned"}
    assert statuses(db.add("in/covers.zip", prune=True)) == changes
    Path("in/covers.zip").rename("in/new.zip")
    assert db.add("in/new.zip").counts == {"moved": 2}
    assert db.search("in/new.zip/a/one.jpg").hits[0].id == first.ids[1]

    db.export("all.csv")
    assert db.add("all.csv").counts == {"unchanged": 3}
    write("in/new.zip", b"PK damaged")
    assert "pruned" not in db.add("in", prune=True).counts


@pytest.mark.parametrize(("name", "mode"), [("c.tar", "w"), ("c.tar.gz", "w:gz"), ("c.tar.bz2", "w:bz2")])
def test_a_tar_is_read_whole_or_not_at_all(name, mode):
    members = {"./b/10.jpg": small(1), "./b/9.jpg": small(2)}
    content = tarred(members, mode)
    read = [(each.path.name, open_file(each.path).read()) for each in expand(write(name, content))]
    assert read == [("9.jpg", small(2)), ("10.jpg", small(1))]
    between = 512 + -len(small(1)) // 512 * -512  # where `tarfile` would stop without a word
    with pytest.raises(InputError, match="cut off"):
        found(write(name, content[: between if mode == "w" else len(content) // 2]))


@pytest.mark.parametrize("first", ["PK-731.jpg", "BZh.jpg"])
def test_a_tar_whose_first_name_starts_like_another_format(first):
    assert found(write("a.tar", tarred({first: small(1)}, "w"))) == {f"a.tar/{first}": None}


def test_a_list_in_an_archive_describes_its_files_and_reaches_no_others(local, tmp_path):
    secret = tmp_path / write("secret.jpg", small(9))
    rows = [["file", "uid", "price"], ["img\\é.jpg", 731, 12.5], [str(secret)], ["../../secret.jpg"]]
    members = {"s/stock.xlsx": workbook(A=[*rows, ["memory://b/1.jpg"]]), "s/img/e\u0301.jpg": small(1)}
    members |= {"s/other.jpg": small(2), "__MACOSX/s/._other.jpg": b"x", "s/.DS_Store": b"x"}
    members |= {"../up.jpg": small(3), "s/old.zip": zipped({"1.jpg": small(4)}), "s/sales.csv": b"day,sum\n"}
    report = local.add(write("shop.zip", zipped(members)))
    assert [(each.uid, each.metadata) for each in local] == [("731", {"price": "12.5"}), (None, {})]
    causes = ["lies outside", "lies outside", "did not name", "leads out", "inside another", "not in a photo"]
    assert [cause in each.cause for cause, each in zip(causes, report.skipped, strict=True)] == [True] * 6

    write("two.zip", zipped({"a.csv": "file\n1.jpg", "b.csv": "file\n2.jpg", "1.jpg": "", "2.jpg": ""}))
    with pytest.raises(InputError, match=r"name one, as two\.zip/a\.csv"):
        found("two.zip")
    assert found("two.zip/b.csv") == {"two.zip/2.jpg": None}


def test_archives_past_a_limit_are_refused(monkeypatch):
    monkeypatch.setattr(bombs, "ANY_RATIO_BYTES", 10_000)
    for name, pack in (("bomb.zip", zipped), ("bomb.tgz", tarred)):
        with pytest.raises(LimitError, match="100 times its size"):
            found(write(name, pack({"0.bmp": bytes(2_000_000)})))
    pd.DataFrame({"file": ["a"] * 100_000}).to_parquet("bomb.parquet")
    for name in ("bomb.parquet", write("bomb.xlsx", zipped({"xl/worksheets/sheet1.xml": " " * 2_000_000}))):
        with pytest.raises(LimitError, match="100 times its size"):
            found(name)
    monkeypatch.setattr(listing, "MAX_MEMBERS", 3)
    with pytest.raises(LimitError, match="more rows than the 3 files"):
        found(write("rows.zip", zipped({"list.csv": "file" + "\na" * 4})))
    monkeypatch.setattr(archives, "MAX_MEMBERS", 3)
    with pytest.raises(LimitError, match="limit of 3 files"):
        found(write("many.zip", zipped(dict.fromkeys("abcd", ""))))
    assert "unusual way" in found(write("b.zip", zipped({"1.jpg": "x"}, zipfile.ZIP_BZIP2)))["b.zip/1.jpg"]


@over_a_url
def test_open_files(db):
    with Path(write("1.jpg", small(1))).open("rb") as file:
        assert db.add(file).ids == db.add("1.jpg").ids
    Image.open(io.BytesIO(small(2))).save(written := io.BytesIO(), "PNG")  # which is left at its end
    assert db.add(written).ids == [db.search(written).hits[0].id]
    named = io.BytesIO(small(3))
    named.name = "Dune.jpg"
    assert [db.add(named, label_from="name").outcomes[0].status for _ in range(2)] == ["added", "unchanged"]
    assert db.search(named).hits[0].label == "Dune"
    packed = zipped({"x/4.jpg": small(4)})
    assert [db.add(each).counts for each in (io.BytesIO(packed), packed)] == [{"added": 1}, {"unchanged": 1}]
    assert db.add(io.StringIO("file,label\n1.jpg,One")).outcomes[0].changed == ("label",)
    assert db.add(io.BytesIO(workbook(A=[["file", "uid"], ["1.jpg", 7]]))).outcomes[0].uid == "7"
    assert db.replace(1, io.BytesIO(small(6))).status == "replaced"
    with pytest.raises(InputError, match="closed file"):
        db.add(file)


def test_what_other_libraries_wrap_round_a_file(local, tmp_path):
    write("a.zip", zipped({"1.jpg": small(1)}))
    with tarfile.open("b.tar.gz", "w:gz") as tar:
        tar.add(write("2.jpg", small(2)))
    with zipfile.ZipFile("a.zip") as zip_file, tarfile.open("b.tar.gz") as tar:
        assert local.add(zip_file).ids + local.add(tar).ids == local.add(["a.zip", "b.tar.gz"]).ids == [1, 2]
        assert tar.extractfile("2.jpg").read() == small(2)
    with pytest.raises(InputError, match="has been closed"):
        local.add(zip_file)
    with tarfile.open(fileobj=io.BytesIO(Path("b.tar.gz").read_bytes())) as tar:
        assert [each.hits[0].id for each in local.search_many(tar)] == [2]

    fsspec.filesystem("memory").pipe(f"{(top := f'memory://{tmp_path.name}')}/Dune.jpg", small(3))
    assert local.add(fsspec.open_files(f"{top}/*.jpg"), label_from="name").counts == {"added": 1}
    assert local.search(fsspec.open(f"{top}/Dune.jpg")).hits[0].label == "Dune"
    for pattern in (f"{top}/*.jpg", "*.jpg", "a.zip/*.jpg"):
        with pytest.raises(InputError, match="expands no"):
            local.add(pattern)


def test_csv_is_not_written_under_the_name_of_a_workbook(local, cli):
    local.add(write("1.jpg", small(1)))
    with pytest.raises(InputError, match=r"name it all\.csv"):
        local.export("all.xlsx")
    assert cli("add", "new", "1.jpg", "--report", "report.ods").status == 2
    assert not any(Path(name).exists() for name in ("all.xlsx", "new", "report.ods"))


def test_a_video_in_an_archive(local):
    clip = write_video(Path("clip.mp4"), [picture(1)] * 3).read_bytes()
    write("clips.zip", zipped({"clip.bin": clip}))
    assert [local.add("clips.zip").counts for _ in range(2)] == [{"added": 1}, {"unchanged": 1}]
    assert local.info().kept_videos == 1  # so that it can be played


@over_a_url
def test_dataframes_and_parquet(db):
    write("covers.zip", zipped({"1.jpg": small(1), "2.jpg": small(2)}))
    frame = pd.DataFrame({"File": ["1.jpg", "2.jpg", None], "uid": [731, None, 3], "lat": [59.3, None, None]})
    frame = frame.assign(lon=[18.0, None, None], out=pd.to_datetime(["1965-08-01", None, None]))
    frame = frame.astype({"lat": "float32"}).set_index("uid")
    report = db.add(frame, root="covers.zip")
    assert report.skipped[0].cause == "The DataFrame, row 2: the row names no file."
    facts = [("731", (59.3, 18.0), {"out": "1965-08-01"}), (None, None, {})]
    assert [(each.uid, each.position, each.metadata) for each in db] == facts
    frame.to_parquet("stock.parquet")
    assert db.add("stock.parquet", root="covers.zip").counts == {"unchanged": 2, "skipped": 1}

    cells = [{"bytes": small(3), "path": "same.jpg"}, {"bytes": small(4), "path": "same.jpg"}]
    pd.DataFrame({"image": cells, "label": ["c", "d"]}).to_parquet("held.parquet")
    assert [db.add("held.parquet").counts for _ in range(2)] == [{"added": 2}, {"unchanged": 2}]
    db.add(pd.DataFrame({"image": [Image.open(io.BytesIO(small(5)))], "label": ["e"]}))
    assert [each.label for each in db][2:] == ["c", "d", "e"]


@over_a_url
def test_a_store_in_memory(db, tmp_path):
    files, top = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    files.pipe({f"{top}/a/{seed}.jpg": small(seed) for seed in (1, 2, 3)})
    files.pipe(f"{top}/b.zip", zipped({"4.jpg": small(4)}))
    assert db.add([f"{top}/a", f"{top}/b.zip"]).counts == {"added": 4}
    assert db.resolve(f"{top}/b.zip/4.jpg")[0].id == db.search(f"{top}/b.zip/4.jpg").hits[0].id
    files.mv(f"{top}/a/1.jpg", f"{top}/one.jpg")
    files.rm(f"{top}/a/2.jpg")
    changes = {"3.jpg": "unchanged", "b.zip": "skipped", "one.jpg": "moved", "2.jpg": "pruned"}
    assert statuses(db.add(top, prune=True)) == changes
    db.export("all.csv")
    assert all("did not name" in each.cause for each in db.add("all.csv").outcomes)
    assert db.add("all.csv", root=top).counts == {"unchanged": 3}
    files.rm(top, recursive=True)


def test_a_web_server_is_the_only_host_that_is_asked(local, cli):
    for seed, name in enumerate(["a b.jpg", "é#%.jpg", "sub/3.jpg"]):
        write(f"www/img/{name}", small(seed))
    with web_server("www") as server, web_server("www") as other:
        url, elsewhere = server.url, other.url.replace("127.0.0.1", "localhost")
        assert [each["status"] for each in cli("add", "shop", f"{url}/img/", "--json").lines] == ["added"] * 3
        rows = [
            "img/a b.jpg",
            "img/é#%.jpg",
            f"{url}/img/sub/3.jpg",
            f"{other.url}/img/sub/3.jpg",
            "away.jpg",
        ]
        write("www/list.csv", "\n".join(["file", *rows, "/etc/hostname", "gone.jpg"]).encode())
        server.answers["/away.jpg"], server.asked[:] = f"{elsewhere}/img/sub/3.jpg", []
        report = local.add(f"{url}/list.csv")
        assert report.counts == {"unchanged": 3, "skipped": 4}
        causes = ["did not name", "redirects to localhost", "lies outside", "does not exist"]
        assert [cause in each.cause for cause, each in zip(causes, report.skipped, strict=True)] == [True] * 4
        assert not [each for each in server.asked if each.startswith("GET /img")]
        assert found(write("here.csv", f"file\n{other.url}/img/sub/3.jpg".encode())).popitem()[1]
        assert not other.asked

        os.renames("www/img/sub/3.jpg", "3.jpg")
        server.answers["/img/sub/3.jpg"] = 500  # which does not say that it has gone
        assert "pruned" not in local.add(f"{url}/img/", prune=True).counts
        server.answers.clear()
        assert local.add(f"{url}/img/", prune=True).counts["pruned"] == 1
        assert cli("search", "shop", f"{url}/img/a%20b.jpg?token=1", "--json").lines[0]["verdict"] == "match"


def test_a_source_holds_no_secret():
    assert without_secrets("https://me:pw@h/a.php?id=3&X-Amz-Signature=f&api_key=t") == "https://h/a.php?id=3"
    assert without_secrets("https://h/a.zip?token=t&sv=1&sig=f") == "https://h/a.zip"
    hidden = without_secrets("https://h/download?token=secret")
    assert "secret" not in hidden and without_secrets(hidden) == hidden
    assert without_secrets("sftp://me:pw@h/a.jpg") == "sftp://h/a.jpg"
    assert without_secrets("abfs://box@account/a.jpg") == "abfs://box@account/a.jpg"


@pytest.mark.parametrize("parameter", ["key", "token", "sp"])
def test_files_that_differ_only_in_a_parameter_stay_apart(local, parameter):
    with web_server("www") as server:
        urls = [f"{server.url}/image.php?{parameter}={seed}" for seed in (1, 2)]
        for seed, url in enumerate(urls):
            server.answers[url.removeprefix(server.url)] = "/" + write(f"www/{seed}.jpg", small(seed))[4:]
        assert [local.add(url).counts for url in urls] == [{"added": 1}] * 2


def test_whatever_takes_a_photo_takes_a_member_or_a_url(local, cli, tmp_path):
    write("a.zip", zipped({"hall/1.jpg": small(1), "shed/2.jpg": small(2)}))
    member, url = "a.zip/shed/2.jpg", f"file://{tmp_path}/a.zip"
    assert cli("places", "learn", "shop", url, "--json").lines[0]["learned"] == 2
    assert local.places.locate(member).best == "shed"
    assert cli("compare", member, f"{url}/shed/2.jpg", "--json").lines[0]["verdict"] == "match"
    assert [each["size"] for each in cli("outline", url, "--json").lines] == [[160, 120]] * 2
    assert seenit.compare(member, member) and seenit.suggest_outline(member).size == (160, 120)
    local.add(small(1))
    assert (
        cli("pictures", "replace", "shop", 1, f"{url}/shed/2.jpg", "--json").lines[0]["status"] == "replaced"
    )
    assert local.search_packet(seenit.encode(member, 2048))


def test_a_server_takes_an_archive_and_opens_nothing_else(local, serve, tmp_path):
    secret, url = tmp_path / write("secret.jpg", small(9)), serve()
    rows = f"file,label\n1.jpg,One\n{secret},x\nsecret.jpg,x\nfile://{secret},x\n{url}/v1/info,x"

    def post(name, content):
        return httpx.post(f"{url}/v1/archives", files={"archive": (name, content)})

    for status in ("added", "unchanged"):
        outcomes = post("a.zip", zipped({"list.csv": rows, "1.jpg": small(1)})).json()
        assert [each["status"] for each in outcomes] == [status, *["skipped"] * 4]
    assert [(each.label, each.uploaded) for each in local] == [("One", True)]
    assert post("list.csv", rows.encode()).status_code == 400


def test_the_page_takes_an_archive_and_a_sheet_of_a_workbook(page, local, serve):
    def add(name, content):
        choose(page, "Add photos", write(name, content))
        return page.locator("dialog[open]").get_by_role("button", name="Add", exact=True)

    page.goto(f"{serve()}/#/collection")
    add("a.zip", zipped({"1.jpg": small(1), "x.txt": "x"})).click()
    expect(page.get_by_text("1 added, 1 skipped")).to_be_visible()
    start = add("s.xlsx", workbook(A=[["file"], ["2.jpg"]], B=[["file", "label"], ["1.jpg", "Dune"]]))
    page.get_by_label("Sheet").select_option("B")
    start.click()
    expect(page.get_by_text("New label.")).to_be_visible()
    assert [each.label for each in local] == ["Dune"]


def test_places_are_learned_from_an_archive(local):
    write("rooms.zip", zipped({"hall/1.jpg": small(1), "shed/1.jpg": small(2)}))
    local.places.learn("rooms.zip")
    assert local.places.locate(io.BytesIO(small(2))).candidates[0].place == "shed"


def test_a_file_whose_name_sounds_like_a_message_keeps_it(local):
    (skipped,) = local.add([write("The pictures/1.jpg", b"no")]).skipped
    assert skipped.cause == "The pictures/1.jpg is not in a photo format that seenit reads."
