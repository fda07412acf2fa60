"""The Python blocks of the README and of each page run as written, in a folder with the files they name."""

import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

import seenit
from benchmarks import archive_inputs, made_up_footage
from tests.landmarks.town import at, shot
from tests.pictures import cover, picture, save, write_video
from tests.places.inputs import scene, write_scenes
from tests.video import clips

ROOT = Path(__file__).parents[2]
EXAMPLE_SERVER = "http://127.0.0.1:8000"
STOCKHOLM = (59.3293, 18.0686)


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def covers():
    for seed, name in enumerate(["dune", "emma", "ulysses"]):
        save(Path("covers", f"{name}.jpg"), seed)
    Image.fromarray(shot(0, 5)).save("photo.jpg")


def shop():
    covers()
    with seenit.open("shop") as db:
        db.add("covers", label_from="name")
    write_video("clip.mp4", [shot(0, 5)] * 8)


def footage():
    clips.write("news.mp4", clips.programme())
    Image.fromarray(clips.POSTER).save("poster.jpg")
    clips.write("clip.mp4", clips.programme()[48:84])


def archive():
    scan = Image.fromarray(cover(0, (1500, 600)))
    scan.save("map.tif")
    scan.crop((500, 100, 900, 500)).save("detail.jpg")
    Path("report.pdf").write_bytes(archive_inputs.book([0, 1]))
    Path("paragraph.jpg").write_bytes(archive_inputs.phone_photo(1, "third", [Path("detail.jpg")], 800))


def city():
    with seenit.open("city") as db:
        for house in range(4):
            position = at(30 * house, origin=STOCKHOLM)
            db.add([shot(house, 0), shot(house, 1)], label=f"house {house}", position=position)
    Image.fromarray(shot(1, 5)).save("photo.jpg")


def rooms():
    write_scenes(Path("rooms"))
    Image.fromarray(picture(0)).save("attic.jpg")
    for seed, name in enumerate(["photo", "a", "b"]):
        Image.fromarray(scene("discs", seed)).save(f"{name}.jpg")


def walkers():
    def write(name, frames):
        rows = [f"{who},{frame},{frame / 9},{10 * who + frame / 40}" for who in (12, 14) for frame in frames]
        Path(name).write_text("\n".join(["id,frame,x,y", *rows]))

    write("monday.csv", range(0, 2400, 6))
    write("meeting.csv", range(600, 900, 6))
    walker = made_up_footage.Figure([(0, 10, 60), (3, 150, 60)], (190, 30, 30))
    frames = made_up_footage.acted([walker], made_up_footage.ground((160, 96)), [n / 10 for n in range(30)])
    made_up_footage.write_video(Path("entrance.mp4"), frames)


def photos():
    covers()
    shutil.move("covers", "photos")


def copies():
    for name in ("a", "b"):
        save(Path("photos", f"{name}.jpg"), 0)


# For each page: what makes its files, and a pattern for what its examples print.
PAGES = {
    "README.md": (covers, r"(?i)dune"),
    "docs/searching.md": (shop, r"^match dune \(\("),
    "docs/collections.md": (covers, r"3 added.*\nmatch dune"),
    "docs/catalogue.md": (shop, r"^None"),
    "docs/groups.md": (copies, r"^identical [ab]\.jpg 1"),
    "docs/server.md": (covers, r"label='dune'"),
    "docs/live.md": (shop, r"^match match\n(?s:.*)0\.7 \[\('dune'"),
    "docs/scanner.md": (shop, r"^3 items, \d+ bytes"),
    "docs/video.md": (footage, r"news\.mp4 2\.0 4\.0 "),
    "docs/footage.md": (footage, r"^0\.0 3\.0 is [34]\.\d+ [67]\.\d+ of .*\nposter .*news\.mp4 "),
    "docs/archives.md": (archive, r"map\.tif None .*\n.*report\.pdf 2 "),
    "docs/landmarks.md": (city, r"^(likely|match) house 1 \(59\.32"),
    "docs/places.md": (rooms, r"^discs .*\ndiscs\n(discs None None None\n){2}"),
    "docs/tracks.md": (walkers, r"monday\.csv \{'12': '12', '14': '14'\} 20\.0 "),
    "docs/vectors.md": (lambda: None, r"^\[0 1 2 3 4\]"),
    "docs/scaling.md": (photos, r"^match"),
}


def test_no_page_with_an_example_is_left_out():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    assert {page.relative_to(ROOT).as_posix() for page in pages if blocks(page)} == set(PAGES)


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_run(name, tmp_path, monkeypatch, capsys, request):
    make_files, printed = PAGES[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEENIT_SHARDS", str(tmp_path / "shards"))
    make_files()
    code = "\n".join(blocks(ROOT / name))
    assert "://" not in code.replace(EXAMPLE_SERVER, ""), "an example may reach only the test's own server"
    if EXAMPLE_SERVER in code:
        code = code.replace(EXAMPLE_SERVER, request.getfixturevalue("serve")())

    exec(compile(code, name, "exec"), {"__name__": "__main__"})
    assert re.search(printed, output := capsys.readouterr().out), output
