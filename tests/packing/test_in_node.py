"""seenit.js in Node: it answers as Python does, from a pack and from a server."""

import json
import re
import shutil
import subprocess
from dataclasses import asdict, fields

import numpy as np
import pytest

from seenit.packing.site import SCANNER
from seenit.records.results import Hit, Result
from seenit.server.access import Access
from seenit.server.keys import Keys
from tests.landmarks.town import at, put_up, shot, street
from tests.packing.hosts import hosted, run_node
from tests.pictures import jpeg, picture

KEYS = Keys("s/s=" * 4, "m" * 16)
MEASURED = {"score", "inliers", "outline", "outline_in_item", "pose"}


def test_a_pack_answers_as_its_collection_does_to_a_visitor(local, tmp_path):
    for seed in range(3):
        local.add(
            jpeg(seed), label=f"n{seed}", uid=f"u{seed}", metadata={"price": seed}, position=(47.5, 8.5)
        )
    local.pack(pack := tmp_path / "my site")
    local.pack(tmp_path / "empty", where={"price": 9})
    pictures = [shot(1, 5), picture(9), picture(0)[:1, :1]]
    script = """
        const results = [];
        for (const address of addresses) {
          const db = await open(address);
          results.push(await Promise.all(pictures.map((each) => db.search(each, { pose: true }))));
        }
        const db = await open(addresses[0]), watch = await db.watch({ pose: true }), labels = [];
        for (let at = 0; at < 8; at++)
          labels.push((await watch.step(pictures[at < 4 ? 0 : 1], at / 5)).hits[0]?.label ?? "");
        const refusals = await Promise.all([
          db.search({ ...pictures[0], width: 3 }), db.search(pictures[0], { where: {} }), open("nowhere"),
          open(addresses[0], { text: "n1" }), db.locate(pictures[0], { near: [1, 2] })].map(failure));
        const jpeg = [...new Uint8Array(await (await db.thumbnail(results[0][0].hits[0])).arrayBuffer())];
        return { results, labels, refusals, jpeg, empty: await (await open("empty")).search(pictures[0]) };
    """
    with hosted(pack) as host:
        ran = run_node(
            tmp_path, pack / "seenit.js", script, pictures, addresses=[str(pack), pack.as_uri(), host.url]
        )

    shown = Access.of("search", positions=False, footage=False).shown(local.search(pictures[0], pose=True))
    expected = json.loads(json.dumps(asdict(shown)))
    for found, unknown, speck in ran["results"]:
        assert found.keys() == expected.keys()
        assert (found["verdict"], found["complete"], found["query_size"]) == ("match", True, [320, 240])
        ((hit,), (other,)) = found["hits"], expected["hits"]
        assert hit | dict.fromkeys(MEASURED) == other | dict.fromkeys(MEASURED)
        assert np.allclose(hit["outline"], other["outline"], atol=1)
        assert np.allclose(hit["pose"], other["pose"], atol=0.03)
        assert [(each["verdict"], each["hits"]) for each in (unknown, speck, ran["empty"])] == [
            ("none", [])
        ] * 3
    assert ran["labels"][2:4] == ["n1", "n1"] and ran["labels"][-1] == ""
    assert all(re.fullmatch(r"SeenitError: .*\.", refusal) for refusal in ran["refusals"])
    assert bytes(ran["jpeg"]) == local.thumbnail(2)


def test_a_search_without_its_details_names_nothing_and_a_repack_is_followed(local, tmp_path):
    local.add(jpeg(0), label="old")
    local.pack(pack := tmp_path / "site")
    local.edit(1, label="new")
    local.pack(tmp_path / "newer")
    (detail,) = json.loads((pack / "seenit.json").read_text())["details"].values()
    script = """
        const db = await open("site");
        fs.writeFileSync(`site/seenit-data/${detail}.bin`, "<html>Sign in to this hotspot");
        const broken = await db.search(pictures[0]);
        fs.rmSync("site", { recursive: true });
        fs.renameSync("newer", "site");
        return [broken, await db.search(pictures[0])];
    """
    broken, later = run_node(tmp_path, pack / "seenit.js", script, [shot(0, 5)], detail=detail)

    assert (broken["complete"], broken["verdict"], broken["hits"], broken["related"]) == (
        False,
        "none",
        [],
        [],
    )
    assert (later["complete"], later["hits"][0]["label"]) == (True, "new")


def test_a_server_is_asked_with_packets_and_landmark_codes(local, serve, tmp_path):
    put_up(local, street(range(4)))
    local.landmarks.build()
    script = """
        const db = await open(url, { key });
        const others = await open(`${url}/scanner/`, { key, where: { label: "house 2" } });
        return [
          await db.search(pictures[0], { budget: 600, pose: true }), await others.search(pictures[0]),
          await db.locate(pictures[0], { near }), await db.locate(pictures[1], { near }),
          await db.locate(pictures[0], { near: [0, 0] }), await failure(open(url)),
        ];
    """
    url, pictures = serve(keys=KEYS, publish_positions=True), [shot(1, 5), picture(9)]
    found, filtered, landmark, stranger, far, keyless = run_node(
        tmp_path, SCANNER / "seenit.js", script, pictures, url=url, key=KEYS.search, near=at(20)
    )

    assert found["hits"][0]["label"] == "house 1" and found["hits"][0]["pose"] and found["sent_bytes"] <= 600
    assert [each["verdict"] for each in (filtered, stranger, far)] == ["none"] * 3
    expected = asdict(local.landmarks.search(pictures[0], at(20)))
    assert landmark.keys() == expected.keys() and landmark["hits"][0]["label"] == "house 1"
    told = ("verdict", "step", "region", "code_bits", "position_bits", "codebook_bits")
    assert [landmark[name] for name in told] == [expected[name] for name in told]
    assert "needs one of the keys" in keyless


def test_the_types_name_every_field():
    types = (SCANNER / "seenit.d.ts").read_text()
    for record in (Hit, Result):
        declared = types.partition(f"interface {record.__name__} {{")[2].partition("\n}")[0]
        assert set(re.findall(r"^  (\w+):", declared, re.MULTILINE)) == {each.name for each in fields(record)}


@pytest.mark.skipif(not shutil.which("npm"), reason="it needs npm on PATH")
def test_the_npm_package_opens_a_pack(local, tmp_path):
    local.add(jpeg(0), label="dune")
    local.pack(tmp_path / "site")
    subprocess.run(["npm", "pack", "--offline", SCANNER], cwd=tmp_path, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.tgz")), tmp_path, filter="data")
    script = 'return (await (await open("site")).search(pictures[0])).hits[0].label;'

    assert run_node(tmp_path, tmp_path / "package/seenit.js", script, [shot(0, 5)]) == "dune"
    assert (tmp_path / "package/seenit.d.ts").exists()
