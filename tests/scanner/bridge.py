"""The WebAssembly module in Node, called from Python, and a camera's loop on top of it."""

import base64
import json
import subprocess
from collections import defaultdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import seenit

FOLDER = Path(seenit.__file__).parent / "server/static/scanner"


class NodeEngine:
    """Each entry point is a method. `ms` has the CPU time of every call, and `memory` the bytes in use."""

    def __init__(self):
        command = ["node", str(Path(__file__).with_suffix(".mjs")), str(FOLDER)]
        self.node = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.ms, self.memory = defaultdict(list), 0

    def __getattr__(self, name):
        return partial(self.call, name)

    def call(self, name, *values):
        asked = json.dumps([name, *values], default=lambda data: {"bytes": base64.b64encode(data).decode()})
        print(asked, file=self.node.stdin, flush=True)
        answer = json.loads(
            self.node.stdout.readline(),
            object_hook=lambda each: base64.b64decode(each["bytes"]) if "bytes" in each else each,
        )
        if "error" in answer:
            raise RuntimeError(answer["error"])
        self.ms[name].append(answer["ms"])
        self.memory = answer["memory"]
        return answer["result"]

    def close(self):
        self.node.communicate()


def picture_of(pixels):
    """Return the arguments that stand for a grey or RGB picture."""
    rgba = cv2.cvtColor(np.asarray(pixels), cv2.COLOR_GRAY2RGBA if pixels.ndim == 2 else cv2.COLOR_RGB2RGBA)
    return rgba.tobytes(), pixels.shape[1], pixels.shape[0]


def watch_connected(engine, scout, link, frames, rate=30, fov=0):
    """Yield what each frame shows, with each view's record, and the bits that went up and down."""
    follower, records = engine.open_follower(), {}
    engine.greet(scout)
    for number, pixels in enumerate(frames):
        picture, bits = picture_of(pixels), [0, 0]
        step = engine.follow(follower, *picture, number / rate, fov)
        if step["wants_look"]:
            findings = engine.look_connected(scout, *picture, number / rate, engine.ask_look(follower))
            engine.take_look(follower, findings)
        while (message := engine.outgoing(scout)) is not None:
            link.send(message)
            received = engine.receive(scout, reply := link.receive(wait=True))
            records |= {each["view"]: json.loads(each["record"]) for each in received["records"]}
            bits = [bits[0] + 8 * len(message), bits[1] + 8 * len(reply)]
            if received["hurry"]:
                engine.hurry(follower)
        yield [each | {"record": records[each["view"]]} for each in step["shown"]], *bits


def watch_packed(engine, snapshot, detail_of, frames, rate=30, fov=0):
    """Yield what each frame shows. `detail_of` gives a view's file."""
    follower, spotter = engine.open_follower(), engine.open_spotter()
    for number, pixels in enumerate(frames):
        picture = picture_of(pixels)
        step = engine.follow(follower, *picture, number / rate, fov)
        if step["wants_look"]:
            request = engine.ask_look(follower)
            while (look := engine.look_packed(spotter, snapshot, *picture, request))["wanted"]:
                for view in look["wanted"]:
                    engine.add_detail(snapshot, detail_of(view))
            engine.take_look(follower, look["findings"])
        yield step["shown"]
