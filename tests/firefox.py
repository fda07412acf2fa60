"""A stock Firefox, driven by WebDriver BiDi. Playwright needs a build of its own."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import time

import pytest
from websockets.sync.client import connect

_PATIENCE_S = 60
_FIND = """(selector, text) => [...document.querySelectorAll(selector)]
    .findLast(each => each.checkVisibility() && each.textContent.includes(text))
"""


def _offline_preferences(dead_port):
    """All but loopback goes to a proxy that refuses, and no name is looked up."""
    return {
        "network.proxy.type": 1,
        "network.proxy.http": "127.0.0.1",
        "network.proxy.http_port": dead_port,
        "network.proxy.ssl": "127.0.0.1",
        "network.proxy.ssl_port": dead_port,
        "network.proxy.failover_direct": False,
        "network.proxy.allow_bypass": False,
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "ui.prefersReducedMotion": 1,
    }


@contextlib.contextmanager
def running_firefox(profile):
    """Yield a tab of a new Firefox, or skip the test."""
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("this test needs firefox on PATH")
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))  # and never listens
        preferences = _offline_preferences(dead.getsockname()[1]).items()
        profile.mkdir()
        (profile / "user.js").write_text(
            "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in preferences)
        )
        command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}, **quiet) as process:
            try:
                file = profile / "WebDriverBiDiServer.json"
                address = json.loads(_until(lambda: file.exists() and file.read_text(), "Firefox to start"))
                with connect(
                    f"ws://127.0.0.1:{address['ws_port']}/session", proxy=None, max_size=None
                ) as link:
                    yield FirefoxTab(link)
            finally:
                process.terminate()


def _until(look, what):
    deadline = time.monotonic() + _PATIENCE_S
    while not (seen := look()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.1)
    return seen


class FirefoxTab:
    def __init__(self, link):
        self._link, self._ids, self.errors = link, itertools.count(), []
        self.call(
            "session.new", capabilities={"alwaysMatch": {"unhandledPromptBehavior": {"file": "dismiss"}}}
        )
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self._link.send(json.dumps({"id": (sent := next(self._ids)), "method": method, "params": params}))
        while (reply := json.loads(self._link.recv(_PATIENCE_S))).get("id") != sent:
            if reply["method"] == "log.entryAdded" and reply["params"]["type"] == "javascript":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def _run(self, expression):
        ran = self.call(
            "script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True
        )
        assert ran["type"] == "success", ran["exceptionDetails"]["text"]
        return ran["result"]

    def evaluate(self, expression):
        return json.loads(
            self._run(f"(async () => JSON.stringify((await ({expression})) ?? null))()")["value"]
        )

    def goto(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def resize(self, width, height):
        self.call(
            "browsingContext.setViewport", context=self.context, viewport={"width": width, "height": height}
        )

    def find(self, selector, text=""):
        """Wait for a visible element that holds this text, and return an expression for it."""
        expression = f"({_FIND})({json.dumps(selector)}, {json.dumps(text)})"
        _until(lambda: self.evaluate(f"Boolean({expression})"), f"{selector} {text}")
        return expression

    def box(self, selector, text=""):
        return self.evaluate(f"{self.find(selector, text)}.getBoundingClientRect()")

    def click(self, selector, text=""):
        """Click where the element is, as a user does, so whatever covers it gets the click."""
        self.evaluate(f"{self.find(selector, text)}.scrollIntoView({{ block: 'nearest' }})")
        box = self.box(selector, text)
        move = {
            "type": "pointerMove",
            "x": int(box["x"] + box["width"] / 2),
            "y": int(box["y"] + box["height"] / 2),
        }
        self._act("pointer", [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}])

    def press(self, keys):
        self._act("key", [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")])

    def choose(self, button, files):
        self.click("button", button)
        element = self._run("document.querySelector('input.chooser')")
        self.call("input.setFiles", context=self.context, element=element, files=list(map(str, files)))

    def _act(self, kind, actions):
        self.call(
            "input.performActions",
            context=self.context,
            actions=[{"type": kind, "id": kind, "actions": actions}],
        )
