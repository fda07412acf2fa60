"""A plain static host, and Node."""

import contextlib
import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest


class _Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if not self.server.is_down:
            super().do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def hosted(folder):
    """Yield a server with a `url` and the paths that it was `asked` for. While it `is_down`, it hangs up."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        server.url, server.asked, server.is_down = f"http://127.0.0.1:{server.server_port}", [], False
        (thread := threading.Thread(target=server.serve_forever, args=[0.02])).start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()


def run_node(folder, module, script, pictures=(), **values):
    """Return what an async function's body does. It has `open`, `pictures`, `failure` and the `values`."""
    if shutil.which("node") is None:
        pytest.skip("these tests need node on PATH")
    sizes = [pixels.shape[1::-1] for pixels in pictures]
    for number, pixels in enumerate(pictures):
        cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_RGB2RGBA).tofile(folder / f"{number}.rgba")
    (folder / "script.mjs").write_text(f"""
        import fs from "node:fs";
        import {{ open }} from {json.dumps(module.as_uri())};
        const {{ {", ".join(values)} }} = {json.dumps(values)};
        const pictures = {json.dumps(sizes)}.map(
          ([width, height], at) => ({{ width, height, data: fs.readFileSync(`${{at}}.rgba`) }}));
        const failure = (promise) => promise.then(() => null, String);
        console.log(JSON.stringify(await (async () => {{ {script} }})()));
    """)
    ran = subprocess.run(
        ["node", "script.mjs"], cwd=folder, capture_output=True, text=True, timeout=120, check=False
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)
