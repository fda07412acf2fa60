"""The scanner in a browser, with a clip as its camera."""

import io
import threading

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from seenit.live.responder import Responder
from seenit.server.app import create_app
from seenit.server.keys import Keys
from seenit.server.service import ServerSettings
from tests.landmarks.town import at, put_up, street
from tests.packing.hosts import hosted
from tests.pictures import jpeg, picture
from tests.served import running_app

KEYS = Keys("s/s=" * 4, "m" * 16)
HOSTILE = "<img src=x onerror=alert(1)>"
LISTEN = """() => {
    window.heard = {};
    for (const type of ["found", "moved", "lost"])
        addEventListener(type, ({ detail }) => (heard[type] = detail));
    addEventListener("message", ({ data }) => (heard[`framed ${data.seenit}`] = data.hit));
}"""


def film(camera_file, *seeds):
    """Each picture sways for a second before a grey wall, with its top left corner near (80, 60)."""
    clip = io.BytesIO()
    for seed in seeds:
        for phase in np.linspace(0, 2 * np.pi, 30, endpoint=False):
            shift = np.array([[1, 0, 80 + 4 * np.sin(phase)], [0, 1, 60 + 4 * np.cos(phase)]])
            frame = cv2.warpAffine(picture(seed), shift, (480, 360), borderValue=(128, 128, 128))
            Image.fromarray(frame).save(clip, "JPEG", quality=85)
    camera_file.write_bytes(clip.getvalue())


def test_a_pack_installs_scans_with_the_network_off_and_forgets_what_is_removed(
    page, local, tmp_path, camera_file
):
    local.add(jpeg(0), label="first")
    local.add(jpeg(1), label=HOSTILE, metadata={"shop": "https://shop.example/1"})
    local.pack(tmp_path / "host/museum", name="Museum")
    film(camera_file, 0)
    with hosted(tmp_path / "host") as host:
        page.goto(f"{host.url}/museum/")
        expect(page.locator("article h2")).to_have_text("first")
        expect(page.get_by_text("Works offline")).to_be_visible()
        app = page.context.new_cdp_session(page).send("Page.getAppManifest")
        assert not app["errors"] and app["manifest"]["name"] == "Museum"

        host.is_down = True
        page.goto("about:blank")
        film(camera_file, 1)
        page.goto(f"{host.url}/museum/")
        expect(page.locator(".tag")).to_have_text(HOSTILE)
        expect(page.get_by_role("link")).to_have_attribute("href", "https://shop.example/1")
        expect(page.locator("article img")).to_have_js_property("naturalWidth", 256)
        page.get_by_label("Photo").set_input_files(
            {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": jpeg(0)}
        )
        expect(page.locator("article h2").last).to_have_text("first")

        host.is_down = False
        local.remove(2)
        local.pack(tmp_path / "host/museum")
        page.reload()
        expect(page.get_by_text("Works offline")).to_be_visible()
        kept = page.evaluate(
            "async () => (await (await caches.open(`seenit ${location}`)).keys()).map((r) => r.url)"
        )
    files = [*(tmp_path / "host/museum/seenit-data").iterdir()]
    assert {url.rpartition("/")[2] for url in kept} == {"seenit.json", *(path.name for path in files)}
    assert not [path for path in host.asked if "?" in path]  # and this host takes nothing but GET


def test_the_element_works_on_a_site_that_is_allowed_and_in_its_frame(
    page, local, serve, tmp_path, camera_file
):
    local.add(jpeg(0), label="poster")
    film(camera_file, 0, 0, 9)
    with hosted(tmp_path) as host:
        url, closed = serve(keys=KEYS, origins=(host.url,)), serve()
        (tmp_path / "index.html").write_text(
            f'<script type="module" src="{url}/scanner/seenit.js"></script><script>({LISTEN})()</script>'
            f'<seenit-scanner src="{url}" key="{KEYS.search}"></seenit-scanner>'
        )
        page.goto(host.url)
        page.wait_for_function("heard.found && heard.moved && heard.lost", timeout=60_000)
        hit = page.evaluate("heard.found")
        assert (hit["label"], hit["source"]) == ("poster", None)
        assert np.allclose(hit["outline"], [(80, 60), (400, 60), (400, 300), (80, 300)], atol=8)
        assert np.allclose(np.array(hit["pose"])[:3, :3], np.eye(3), atol=0.1)

        page.evaluate("src => document.querySelector('seenit-scanner').src = src", closed)
        expect(page.get_by_role("status")).to_contain_text("does not allow this site")

        frame = f'<iframe allow="camera" src="{url}/scanner/#key={KEYS.search}"></iframe>'
        page.evaluate("html => document.body.innerHTML = html", frame)
        page.wait_for_function("heard['framed found']?.label === 'poster'", timeout=60_000)
    policies = [
        httpx.get(address, trust_env=False)
        .headers["content-security-policy"]
        .partition("frame-ancestors ")[2]
        for address in (f"{url}/scanner/", url, f"{closed}/scanner/")
    ]
    assert policies == [host.url, "'none'", "'none'"]


def test_the_example_pins_a_cube_to_the_middle_of_a_thing(page, local, serve, camera_file):
    local.add(jpeg(0), label="poster")
    film(camera_file, 0)
    page.set_viewport_size({"width": 960, "height": 720})
    page.goto(f"{serve()}/scanner/pin.html")
    expect(page.locator(".face")).to_have_count(5)
    lid = page.locator(".face").last.bounding_box()

    distance = (
        480 / 2 / np.tan(np.radians(65 / 2)) / 320
    )  # in the thing's widths. The lid is half a width nearer
    assert lid["width"] == pytest.approx(320 * distance / (distance - 0.5), rel=0.1)
    assert (lid["x"] + lid["width"] / 2, lid["y"] + lid["height"] / 2) == pytest.approx((480, 360), abs=40)


def test_the_pages_camera_sends_no_pixels_and_outlasts_a_stall(page, local, camera_file, monkeypatch):
    put_up(local, street(range(4)))
    local.landmarks.build()
    film(camera_file, 1)
    app, sent = create_app(local, ServerSettings(keys=KEYS, jobs=2)), []
    stalled, released, answer = threading.Event(), threading.Event(), Responder.answer

    async def listened_to(scope, receive, send):
        async def heard():
            message = await receive()
            sent.append((scope.get("path"), message.get("body") or message.get("bytes") or b""))
            return message

        await app(scope, heard, send)

    def stalling_once(self, message):
        if not stalled.is_set():
            stalled.set()
            released.wait(60)
        return answer(self, message)

    monkeypatch.setattr(Responder, "answer", stalling_once)
    page.context.grant_permissions(["geolocation"])
    page.context.set_geolocation(dict(zip(("latitude", "longitude"), at(20), strict=True)))
    with running_app(listened_to) as url:
        try:
            page.goto(f"{url}/#key={KEYS.manage}")
            page.get_by_role("link", name="Camera").click()
            page.get_by_role("button", name="Start the camera").click()
            expect(page.locator(".view-camera .hit h3")).to_have_text(["house 1"])
        finally:
            released.set()
        page.get_by_role("button", name="Name this landmark").click()
        expect(page.get_by_text("sent in all")).to_be_visible()
        expect(page.locator(".view-camera .hit h3")).to_have_text(["house 1"] * 2)
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    page.evaluate("window.before = document.querySelector('seenit-scanner').latest.time_s")
    page.wait_for_function("() => document.querySelector('seenit-scanner').latest.time_s > before + 1.5")
    expect(page.locator("seenit-scanner .tag")).to_have_text("house 1")  # verified again, without the server

    # The server reads these only as codes, and all of them together are smaller than one frame's JPEG.
    assert {path for path, body in sent if body} == {"/v1/session", "/v1/stream", "/v1/landmarks/messages"}
    assert sum(len(body) for _, body in sent) < len(jpeg(1)) / 4
