"""The scanner answers, or fails with a `SeenitError`, whatever a pack's files hold.

Files are mangled beneath their gzip checksum, which would otherwise refuse them all.
"""

import gzip
import json
import random

from seenit.packing.layout import DATA, MANIFEST, data_path
from seenit.scanner.sections import joined
from tests.landmarks.town import shot
from tests.mangling import EXAMPLES, MOST_BYTES, MOST_CPU_S, flipped, mangled
from tests.packing.hosts import run_node
from tests.pictures import jpeg

SCRIPT = """
    const outcomes = [];
    for (const address of addresses) {
      const started = process.cpuUsage().user;
      const outcome = await (async () => {
        const db = await open(address), result = await db.search(pictures[0], { pose: true });
        for (const hit of result.hits) await db.thumbnail(hit);
        const watch = await db.watch({ pose: true });
        for (const time of [0, 0.1]) await watch.step(pictures[0], time);
        watch.close();
        return result.complete ? result.verdict : "incomplete";
      })().catch(String);
      outcomes.push([outcome, (process.cpuUsage().user - started) / 1e6, process.memoryUsage.rss()]);
      fs.writeFileSync("reached", address);
    }
    return outcomes;
"""


def sections_of(data):
    while data:
        size = int.from_bytes(data[:8], "little")
        yield data[8 : 8 + size]
        data = data[8 + size + -size % 8 :]


def spoilt_sections(data, rng, nested=False):
    """Spoil the container, or one section within a sound container."""
    if rng.random() < 0.2:
        return flipped(data, rng)
    sections = [*sections_of(data)]
    at = rng.randrange(len(sections))
    if nested and rng.random() < 0.7:
        sections[-1] = spoilt_sections(sections[-1], rng)
    else:
        section = sections[at]
        sections[at] = rng.choice([flipped(section, rng), flipped(section, rng), section[:-64], section * 2])
    return joined(*sections)


def spoilt_manifest(manifest, rng):
    if rng.random() < 0.5:
        return mangled(json.dumps(manifest).encode(), rng)
    values = [None, 7, "x", [], {}, [None], {"1": 7}, *manifest.values()]
    return json.dumps(manifest | {rng.choice(sorted(manifest)): rng.choice(values)}).encode()


def write_spoilt(pack, folder, rng):
    manifest = json.loads((pack / MANIFEST).read_bytes())
    (folder / DATA).mkdir(parents=True)
    (chunk,), (detail,) = manifest["chunks"], manifest["details"].values()
    chosen = rng.choice([None, None, manifest["model"], chunk, chunk, detail, detail, detail])
    for digest in (manifest["engine"], manifest["model"], chunk, detail):
        source, target = pack / data_path(digest), folder / data_path(digest)
        if digest == chosen:
            data = spoilt_sections(gzip.decompress(source.read_bytes()), rng, nested=digest == detail)
            target.write_bytes(gzip.compress(data, 0))
        else:
            target.hardlink_to(source)
    (folder / MANIFEST).write_bytes(
        json.dumps(manifest).encode() if chosen else spoilt_manifest(manifest, rng)
    )
    return folder.name


def test_packs(local, tmp_path):
    local.add(jpeg(0), label="dune", metadata={"price": 9})
    local.pack(pack := tmp_path / "site")
    names = [write_spoilt(pack, tmp_path / str(seed), random.Random(seed)) for seed in range(EXAMPLES // 6)]
    picture = shot(0, 5)[::2, ::2]
    sound, *outcomes = run_node(tmp_path, pack / "seenit.js", SCRIPT, [picture], addresses=["site", *names])

    assert sound[0] == "match"
    expected = ("match", "none", "incomplete", "SeenitError: ")
    assert {
        name: said for name, (said, *_) in zip(names, outcomes, strict=True) if not said.startswith(expected)
    } == {}
    assert all(cpu_s < MOST_CPU_S and memory < sound[2] + MOST_BYTES for _, cpu_s, memory in outcomes)
    refused = sum(said not in ("match", "none") for said, *_ in outcomes)
    print(f"Fuzzed {len(outcomes)} inputs, and {refused} were refused.")
