"""axe-core finds nothing serious in any view. SEENIT_AXE_PHONE=1 also runs it on a dark phone."""

import os

import numpy as np
from playwright.sync_api import expect

import seenit
from tests.pictures import jpeg, save
from tests.server.shop import DESKTOP, PHONE
from tests.server.test_catalogue import serious_findings
from tests.video import clips


def test_every_view(page, local, serve, tmp_path):
    for number, photo in enumerate([jpeg(0), jpeg(0, size=(300, 225)), jpeg(1)]):
        local.add(photo, label=f"n{number}", metadata={"shelf": "A"}, position=(47.5, 8.5 + number / 1000))
    local.add(clips.write(tmp_path / "tour.mp4", clips.pan(7, 6)))
    for seed in range(4):
        save(tmp_path / "rooms" / f"room {seed % 2}" / f"{seed}.jpg", 10 + seed)
    local.places.learn(tmp_path / "rooms")
    local.tracks.add_arrays("hall", [seenit.Track(1, [(0, 0, 0), (1, 10, 5), (2, 20, 20)])])
    local.vectors.add(np.random.default_rng(0).normal(size=(200, 8)), bits=8)
    page.goto(serve())
    expect(page.locator("#tabs [aria-current]")).to_be_visible()

    findings = []
    for name in page.evaluate("import('./static/views/index.js').then(({ VIEWS }) => VIEWS)"):
        page.evaluate(f"location.hash = '#/{name}'")
        view = page.locator(f".view-{name}")
        expect(view.locator("button:visible, a:visible").first).to_be_visible()
        expect(view.locator(".state.busy")).to_have_count(0)
        for size, scheme in ((DESKTOP, "light"), (PHONE, "dark")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            if size is DESKTOP or os.environ.get("SEENIT_AXE_PHONE"):
                findings += [f"{name}, {scheme}: {each}" for each in serious_findings(page)]
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], name
    assert not findings, "\n".join(findings)
