"""What a visitor does on the web page, timed from the last gesture until its answer is in the page."""

import base64
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.interface_clocks import Clock

PATIENCE_MS = 180_000

_WATCH = """([selector, patience]) => {
    const old = new Set(document.querySelectorAll(selector));
    window.answered = new Promise((resolve) => {
        const look = () => [...document.querySelectorAll(selector)].some((each) => !old.has(each));
        const observer = new MutationObserver(() => look() && (observer.disconnect(), resolve(true)));
        observer.observe(document, { subtree: true, childList: true, attributes: true });
        setTimeout(resolve, patience, false);
    });
}"""

_SCANNER = """async ([module, source, jpeg]) => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(jpeg), (c) => c.charCodeAt(0))]));
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d");
    context.drawImage(bitmap, 0, 0);
    const picture = context.getImageData(0, 0, bitmap.width, bitmap.height);
    let db;
    window.scan = async () => {
        db ??= await (await import(module)).open(source);
        return (await db.search(picture)).hits.length;
    };
}"""


class Visitor:
    """Each public method loads the page afresh, does one job and returns its milliseconds."""

    def __init__(self, page: Page, url: str, clock: Clock) -> None:
        self._page, self.url, self._clock = page, url, clock

    def leave(self) -> None:
        """Stop whatever the page still asks of the server."""
        self._page.goto("about:blank")

    def add(self, path: Path, detail: int | None = None) -> float:
        self._open("collection", ".tile")
        self._chooser("Add a folder" if path.is_dir() else "Add photos", path)()
        if detail:
            self._page.locator("dialog details").last.evaluate("details => details.open = true")
            self._page.get_by_label("Smallest part to find").fill(str(detail))
        return self._until(".importer .end .quiet", self._button("Add"))

    def search(self, photo: Path) -> float:
        self._open("search", ".invitation")
        return self._until(".hit, .no-match", self._chooser("Choose a photo", photo))

    def box(self, photo: Path) -> float:
        self.search(photo)
        return self._until(".hit", self._drag(".stage-frame", (0.1, 0.1), (0.9, 0.9)))

    def similar(self, photo: Path) -> float:
        self.search(photo)
        return self._until(".hit", self._button("Look-alikes"))

    def budget(self, photo: Path, budget: int) -> float:
        self.search(photo)
        return self._until(".hit", lambda: self._page.get_by_label("Byte budget").select_option(str(budget)))

    def list(self) -> float:
        self._open("search", ".invitation")
        return self._until(".tile", lambda: self._page.evaluate("location.hash = '#/collection'"))

    def find_item(self, text: str) -> float:
        self._open("collection", ".tile")
        return self._until(".tile", lambda: self._page.get_by_role("searchbox").fill(text))

    def groups(self) -> float:
        self._open("search", ".invitation")
        return self._until(".group", lambda: self._page.evaluate("location.hash = '#/groups'"))

    def forecast(self) -> float:
        self._open("health", ".invitation")
        return self._until(".concern, .view-health .state.empty", self._button("Try the collection"))

    def review(self) -> float:
        self._open("search", ".invitation")
        return self._until(".scan-group", lambda: self._page.evaluate("location.hash = '#/review'"))

    def scan(self, module: str, source: str, photo: Path, opened: bool) -> float:
        """Search for a still with the scanner, which has `opened` its collection or has yet to."""
        self._page.goto(module.replace("seenit.js", "seenit.json"))
        self._page.evaluate(_SCANNER, [module, source, base64.b64encode(photo.read_bytes()).decode()])
        if opened:
            self._page.evaluate("scan()")
        return self._timed(lambda: self._page.evaluate("scan()"), "a hit")

    def find_clip(self, clip: Path) -> float:
        self._open("video", ".player")
        return self._until(
            ".view-video .verdict, .view-video .state.empty", self._chooser("Find a clip", clip)
        )

    def appearances(self) -> float:
        self._open("video", ".player")
        return self._until(".presence", self._button("Where each item appears"))

    def find_in_video(self, photo: Path) -> float:
        self._open("video", ".player")
        return self._until(".sighting", self._chooser("Find a photo", photo))

    def find_landmark(self, photo: Path, position: tuple[float, float]) -> float:
        self._page.context.set_geolocation({"latitude": position[0], "longitude": position[1]})
        self._open("map", ".region")
        self._until(".view-map .card", self._button("Use my position"))
        return self._until(".hit", self._chooser("Choose a photo", photo))

    def learn_place(self, photo: Path, name: str) -> float:
        self._open("places", ".place")
        self._page.get_by_label("Name of a place").fill(name)
        return self._until(".place", self._chooser("Learn from photos", photo))

    def locate(self, photo: Path) -> float:
        self._open("places", ".invitation")
        return self._until(".candidate", self._chooser("Choose photos", photo))

    def add_tracks(self, file: Path) -> float:
        self._open("tracks", ".backdrop path")
        self._chooser("Add tracks", file)()
        if file.suffix == ".csv":
            self._page.get_by_label("Each track is a journey").check()
        return self._until(".backdrop path", self._button("Add"))

    def sketch(self) -> float:
        self._open("tracks", ".backdrop path")
        return self._until(".moment, .motion .state .button", self._drag(".backdrop", (0.1, 0.5), (0.8, 0.5)))

    def add_vectors(self, file: Path) -> float:
        self._open("vectors", ".invitation")
        self._chooser("Add vectors", file)()
        return self._until(".asking", self._button("Add"))

    def search_vectors(self, file: Path) -> float:
        self._open("vectors", ".asking")
        return self._until(".neighbours", self._chooser("Search by file", file))

    def _open(self, view: str, ready: str) -> None:
        self._page.goto(f"{self.url}/?{time.time_ns()}#/{view}")  # a new query, or it would not load again
        self._page.locator(ready).first.wait_for(state="attached")

    def _until(self, selector: str, gesture: Callable[[], object]) -> float:
        """Time a gesture until a new element fits `selector`."""
        self._page.evaluate(_WATCH, [selector, PATIENCE_MS])
        return self._timed(lambda: (gesture(), self._page.evaluate("window.answered"))[1], selector)

    def _timed(self, work: Callable[[], object], wanted: str) -> float:
        started = self._clock()
        if not work():
            raise RuntimeError(f"The page did not show {wanted}.")
        return self._clock() - started

    # These get a gesture ready, and return its last step.

    def _button(self, name: str) -> Callable[[], object]:
        button = self._page.get_by_role("button", name=name, exact=True).element_handle()
        return lambda: button.evaluate("button => button.click()")

    def _chooser(self, button: str, path: Path) -> Callable[[], object]:
        with self._page.expect_file_chooser() as chooser:
            self._page.get_by_role("button", name=button).click()
        return lambda: chooser.value.set_files(path)

    def _drag(self, selector: str, *ends: tuple[float, float]) -> Callable[[], object]:
        """The two `ends` are shares of the element's width and height."""
        frame, mouse = self._page.locator(selector).first.bounding_box(), self._page.mouse
        start, end = ((frame["x"] + x * frame["width"], frame["y"] + y * frame["height"]) for x, y in ends)
        mouse.move(*start)
        mouse.down()
        mouse.move(*end, steps=3)
        return mouse.up
