"""Running the scanner in Node and in Chromium, for `benchmarks.scanner`. Files pass through a work folder."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from playwright.sync_api import Page, sync_playwright

from tests.packing.hosts import hosted

SCRIPTS = Path(__file__).with_name("scanner_js")
READ = "async (path) => new Uint8Array(await (await fetch(`/${path}`)).arrayBuffer())"
_RUN_S = 0.002


def write_pictures(work: Path, name: str, pictures: Iterable[np.ndarray]) -> list[str]:
    """Write grey or RGB pictures as their size and their RGBA, and return their paths below `work`."""
    (work / name).mkdir(exist_ok=True)
    paths = []
    for number, pixels in enumerate(pictures):
        rgba = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA if pixels.ndim == 3 else cv2.COLOR_GRAY2RGBA)
        paths.append(f"{name}/{number:03}.rgba")
        (work / paths[-1]).write_bytes(np.array(rgba.shape[1::-1], "<u4").tobytes() + rgba.tobytes())
    return paths


def write_camera(work: Path, frames: Iterable[np.ndarray]) -> int:
    """Write the frames of Chromium's camera, 30 a second, each with its number. Return how many."""
    count = 0
    with (work / "camera.y4m").open("wb") as file:
        for count, frame in enumerate(frames, 1):
            rgb = frame.copy() if frame.ndim == 3 else cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
            rgb[:4, :48] = np.repeat(255 * (count - 1 >> np.arange(12) & 1), 4)[:, None]
            if count == 1:
                file.write(f"YUV4MPEG2 W{rgb.shape[1]} H{rgb.shape[0]} F30:1 Ip A1:1 C420jpeg\n".encode())
            file.write(b"FRAME\n" + cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420).tobytes())
    return count


def in_node(work: Path, pack: str, measure: str, *arguments: Any) -> dict[str, Any]:
    command = ["node", str(SCRIPTS / "in_node.mjs"), str(work / pack), measure]
    ran = subprocess.run(
        command, input=json.dumps(arguments).encode(), stdout=subprocess.PIPE, cwd=work, check=True
    )
    return json.loads(ran.stdout)


@contextmanager
def chromium(work: Path, webgl: bool = False, cpu_clock: bool = False) -> Iterator[Page]:
    """Yield a tab on a host of the work folder. WebGL, if asked for, is SwiftShader's, on the CPU."""
    shutil.copy(SCRIPTS / "measures.mjs", work)
    (work / "index.html").write_text("<!doctype html><title>Benchmark</title><body style='width: 390px'>")
    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"] if webgl else ["--disable-gpu"]
    flags += ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    flags += [f"--use-file-for-fake-video-capture={work / 'camera.y4m'}"]
    with hosted(work) as host, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page = browser.new_page()
        page.goto(host.url)
        if webgl or cpu_clock:
            ids = processes(page, ("renderer", "GPU"))
            page.expose_function("cpuMs", lambda: sum(map(_cpu_ms, ids)))
        yield page
        browser.close()


def in_page(page: Page, pack: str, measure: str, *arguments: Any) -> Any:
    script = f"""async ([pack, name, values]) => {{
        const [{{ open }}, measures] = [await import(`/${{pack}}/seenit.js`), await import("/measures.mjs")];
        return measures[name](await open(`/${{pack}}/`), {READ}, ...values);
    }}"""
    return page.evaluate(script, [pack, measure, arguments])


def on_camera(page: Page, module: str, src: str, count: int) -> dict[str, list]:
    script = "async ([url, ...rest]) => (await import(url), await import('/measures.mjs')).camera(...rest)"
    return page.evaluate(script, [module, src, count])


def _cpu_ms(process: int) -> float:
    return 1000 * time.clock_gettime(~process << 3 | 2)  # the clock that clock_getcpuclockid names on Linux


def processes(page: Page, kinds: tuple[str, ...] = ("renderer",)) -> list[int]:
    """Return the ids of this browser's processes, by default those that run pages and their workers."""
    assert page.context.browser
    found = page.context.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return [each["id"] for each in found if each["type"] in kinds]


def peak_mb(page: Page) -> float:
    statuses = (Path(f"/proc/{each}/status").read_text() for each in processes(page))
    return max(int(status.partition("VmHWM:")[2].split()[0]) for status in statuses) / 1000


@contextmanager
def slowed(page: Page, times: float) -> Iterator[list[float]]:
    """Stop the page's process for most of every few milliseconds: DevTools' throttle would spare its workers.

    The list then holds the slowing that came of it: all the time, over the time that it ran.
    """
    ids, done, achieved = processes(page), threading.Event(), [1.0]

    def signal_all(number: int) -> None:
        for each in ids:
            os.kill(each, number)

    def alternate() -> None:
        started, ran = time.perf_counter(), 0.0
        while times > 1 and not done.is_set():
            resumed = time.perf_counter()
            time.sleep(_RUN_S)
            signal_all(signal.SIGSTOP)
            ran += time.perf_counter() - resumed
            time.sleep(max(started + times * ran - time.perf_counter(), 0))
            achieved[0] = (time.perf_counter() - started) / ran
            signal_all(signal.SIGCONT)

    (thread := threading.Thread(target=alternate)).start()
    try:
        yield achieved
    finally:
        done.set()
        thread.join()
