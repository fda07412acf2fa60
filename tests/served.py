"""Fixtures for tests that need a server or a browser. Everything stays on loopback."""

import contextlib
import shutil
import threading

import pytest

import seenit


@contextlib.contextmanager
def running_app(app, tls=None):
    """Serve an ASGI application on a thread, and yield its URL."""
    from seenit.server.running import listen, server_for, url_of

    server = server_for(app, tls)
    with listen("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield url_of("127.0.0.1", listener, secure=tls is not None)
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def local(tmp_path):
    """An empty collection in a folder."""
    with seenit.open(tmp_path / "shop", create=True) as collection:
        yield collection


@pytest.fixture
def serve(local):
    """`serve(**settings)` starts a server for `local`, and returns its URL."""
    from seenit.server.app import create_app
    from seenit.server.service import ServerSettings

    with contextlib.ExitStack() as servers:
        yield lambda **settings: servers.enter_context(
            running_app(create_app(local, ServerSettings(**settings)))
        )


@pytest.fixture(params=["folder", "url"])
def location(request, local):
    """What to give as DB, so that a test runs once against a folder and once against a server."""
    return str(local.database.folder) if request.param == "folder" else request.getfixturevalue("serve")()


@pytest.fixture
def db(location):
    """The collection at `location`."""
    with seenit.open(location) as collection:
        yield collection


@pytest.fixture(scope="session")
def camera_file(tmp_path_factory):
    """What the browser's camera shows: write JPEGs here, one after another, before the camera starts."""
    return tmp_path_factory.mktemp("camera") / "camera.mjpeg"


@pytest.fixture(scope="session")
def browser(camera_file):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # the first search may have to compile the kernels
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]  # the lightest first
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        pytest.skip("browser tests need chromium on PATH")
    flags = ["--disable-gpu", "--disable-quic", "--use-fake-ui-for-media-stream"]
    flags += ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={camera_file}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def page(browser, serve):
    """A tab. The test fails if a script throws, breaks the security policy or asks another host."""
    problems = []

    def note_policy(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def note_host(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            problems.append(request.url)

    with contextlib.closing(browser.new_context(reduced_motion="reduce")) as context:
        tab = context.new_page()
        tab.on("pageerror", lambda error: problems.append(error.stack))
        tab.on("console", note_policy)
        tab.on("request", note_host)
        yield tab
    assert not problems
