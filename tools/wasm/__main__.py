"""`python -m tools.wasm` builds the module.

With `--retry`, a failure waits for an edit. `--only NAME,NAME` builds some entry points, for a trial.
"""

import importlib
import json
import linecache
import sys
import tempfile
import time
from pathlib import Path

from seenit.scanner import entries
from tools.wasm import compiler, exports, linking
from tools.wasm.freshness import MODULE, RECORD, digest_of


def build() -> None:
    compiled, schemas = {}, {}
    only = sys.argv[sys.argv.index("--only") + 1].split(",") if "--only" in sys.argv else None
    for entry in (each for each in entries.ENTRIES if not only or each.__name__ in only):
        print(entry.__name__, flush=True)
        compiled[entry.__name__], schemas[entry.__name__] = exports.exported(entry)
    print("Linking", flush=True)
    if only:
        Path(tempfile.gettempdir(), MODULE.name).write_bytes(linking.link(compiled, schemas))
        sys.exit(f"Wrote {MODULE.name} in the temporary folder")
    MODULE.write_bytes(linking.link(compiled, schemas))
    names = sorted(compiler.sources)
    RECORD.write_text(json.dumps({"digest": digest_of(names), "compiled": names}, indent=0) + "\n")
    print(f"Wrote {MODULE.stat().st_size:,} bytes")


def await_edit() -> None:
    """Reload what is edited, and forget the functions that have not compiled."""
    since, ours = time.time(), [each for name, each in sys.modules.items() if name.startswith("seenit.")]
    print("Waiting for an edit", flush=True)
    while not any(Path(each.__file__ or "").stat().st_mtime > since for each in ours):
        time.sleep(0.2)
    time.sleep(0.5)
    linecache.clearcache()
    edited = [each for each in ours if Path(each.__file__ or "").stat().st_mtime > since]
    for module in (*edited, compiler.stand_ins, entries):
        importlib.reload(module)
    for named, dispatcher in list(compiler.dispatchers.items()):
        if not dispatcher.overloads or sys.modules[named.module] in edited:
            compiler.dispatchers.pop(named)


linking.keep_text_only()
retried = False
while True:
    try:
        build()
        break
    except Exception as error:
        if "--retry" not in sys.argv:
            raise
        print(type(error).__name__, error)
        await_edit()
        retried = True
if retried:
    RECORD.write_text(json.dumps({"digest": "", "compiled": []}))
    print("Callers may hold older code: build once more before you commit.")
