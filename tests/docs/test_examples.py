"""The manual's examples run as written, in a folder with the files that they name.

That is every Python block, and the commands of the README and the guides. Others have their spelling checked.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from PIL import Image

import seenit
from benchmarks import archive_inputs, made_up_footage
from docs import cli_reference
from tests.landmarks.town import at, shot
from tests.pictures import cover, picture, save, write_video
from tests.places.inputs import scene, write_scenes
from tests.video import clips

ROOT = Path(__file__).parents[2]
EXAMPLE_SERVER = "http://127.0.0.1:8000"
STOCKHOLM = (59.3293, 18.0686)
MANUAL = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
UNENDING = ("serve", "demo")  # commands that have tests of their own


def blocks(page, language="python"):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(page):
    """The words after `seenit` in each line of the shell blocks, up to a redirection."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [
        shlex.split(re.split(" [>|] ", line)[0], True)[1:] for line in lines if line.startswith("seenit ")
    ]


def is_a_guide(page):
    return page.name.startswith(("README", "guide-"))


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
    entrance()


def entrance():
    walker = made_up_footage.Figure([(0, 10, 60), (3, 150, 60)], (190, 30, 30))
    frames = made_up_footage.acted([walker], made_up_footage.ground((160, 96)), [n / 10 for n in range(30)])
    made_up_footage.write_video(Path("entrance.mp4"), frames)


def photos():
    covers()
    shutil.move("covers", "photos")


def copies():
    for name in ("a", "b"):
        save(Path("photos", f"{name}.jpg"), 0)


def stock():
    covers()
    save(Path("covers/dune-back.jpg"), 3)
    Path("stock.csv").write_text(blocks(ROOT / "docs/guide-catalogue.md", "csv")[0])


def whole_archive():
    archive()
    save(Path("pictures/harbour.jpg"), 2)
    Image.open("pictures/harbour.jpg").save("pictures/harbour-print.jpg", quality=50)
    for name, folder in (("map.tif", "maps"), ("report.pdf", "reports"), ("detail.jpg", "inbox")):
        Path(folder).mkdir()
        shutil.copy(name, folder)


def all_footage():
    footage()
    entrance()
    Path("footage").mkdir()
    shutil.move("news.mp4", "footage")


def robot():
    covers()
    write_video("camera.mp4", [shot(0, 5)] * 8)
    for seed in range(3):
        save(Path("route", f"{seed}.jpg"), 10 + seed)
    shutil.copytree("route", "later")


# For each page: what makes its files, and a pattern for what its examples print.
PAGES = {
    "README.md": (covers, r"(?s)photo\.jpg: match.*dune.*\nmatch \[\('dune'"),
    "docs/guide-catalogue.md": (stock, r"(?s)holds 2 items.*match.*Dune .*uid B-1.*price=12\.50"),
    "docs/guide-scanner.md": (covers, r"Packed 3 items"),
    "docs/guide-archive.md": (whole_archive, r"(?s)map\.tif.*report\.pdf +page 2.*2 items, resaved"),
    "docs/guide-footage.md": (all_footage, r"(?s)0:02\.0 to 0:04\.0.*of the query.*Poster.*entrance\.mp4"),
    "docs/guide-robot.md": (robot, r'(?s)"place": "2\.jpg".*dune is 0\.\d+ m ahead'),
    "docs/collections.md": (covers, r"3 added.*\nmatch dune"),
    "docs/scans.md": (shop, r"^None"),
    "docs/python.md": (
        covers,
        r"(?s)2 added.*photo\.jpg +match +731 +12\.5.*does not exist.*dune\.jpg match",
    ),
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
    pages = [page for page in MANUAL if blocks(page) or is_a_guide(page)]
    assert {page.relative_to(ROOT).as_posix() for page in pages} == set(PAGES)


def test_every_page_is_in_the_sites_navigation():
    listed = re.findall(r'"([\w-]+\.md)"', (ROOT / "zensical.toml").read_text(encoding="utf-8"))
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))


def test_every_command_exists_with_its_options():
    known = {
        tuple(name.split()[1:]): {
            option for each in command.params for option in each.opts + each.secondary_opts
        }
        for name, command in cli_reference.commands()
    }
    for page in MANUAL:
        for words in commands(page):
            options = known.get(tuple(words[:2])) or known[words[0],]
            assert {word for word in words if re.fullmatch("--[a-z-]+", word)} <= options, (page.name, words)


@pytest.mark.parametrize("name", PAGES)
def test_the_examples_run(name, tmp_path, monkeypatch, capsys, cli, request):
    make_files, printed = PAGES[name]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEENIT_SHARDS", str(tmp_path / "shards"))
    make_files()
    output = ""
    for words in commands(ROOT / name) if is_a_guide(ROOT / name) else ():
        if words[0] not in UNENDING and "://" not in "".join(words):
            ran = cli(*words)
            assert ran.status == 0, (words, ran.out, ran.err)
            output += ran.out + ran.err
    code = "\n".join(blocks(ROOT / name))
    assert "://" not in code.replace(EXAMPLE_SERVER, ""), "an example may reach only the test's own server"
    if EXAMPLE_SERVER in code:
        code = code.replace(EXAMPLE_SERVER, request.getfixturevalue("serve")())

    exec(compile(code, name, "exec"), {"__name__": "__main__"})
    output += capsys.readouterr().out
    assert re.search(printed, output), output
