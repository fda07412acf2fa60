"""The files of a pack, made from one snapshot of a collection."""

import html
import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from seenit.codes.model import Model
from seenit.features.pose import tallness
from seenit.index.snapshot import IndexSnapshot, Reference
from seenit.media.thumbnails import decode_thumbnail
from seenit.packing.layout import MANIFEST, PACK_FORMAT, PAGES, PackedFile, digest_of_file
from seenit.records.packs import OnPacked
from seenit.scanner.details import detail_file
from seenit.scanner.models import model_file
from seenit.scanner.packed import chunk_file
from seenit.scanner.sections import joined
from seenit.wire.view_records import record_of

SCANNER = Path(__file__).parents[1] / "server" / "static" / "scanner"

_CHUNK_IDS = 128  # a chunk covers a fixed range of view ids, so a change to one leaves the others alone
_RECORD_EDITION = 2


def engine_files(model: Model) -> dict[str, PackedFile]:
    """Return what any device needs first, packed or connected."""
    parts = {"engine": (SCANNER / "engine.wasm").read_bytes(), "model": model_file(model)}
    return {name: PackedFile.of_data(data) for name, data in parts.items()}


def site_files(snapshot: IndexSnapshot, name: str, progress: OnPacked | None = None) -> Iterator[PackedFile]:
    """Yield the data, then the pages and scripts, and last the manifest."""
    first = engine_files(snapshot.model)
    yield from first.values()
    ids = sorted(int(view) for part in snapshot.segments for view in part.postings.view_ids[part.allowed])
    items, videos, chunks, details, done = set(), set(), [], {}, 0
    for _, run in groupby(ids, lambda view: view // _CHUNK_IDS):
        references = snapshot.references(list(run))
        videos |= {each.view.item_id for each in references if each.view.time_s is not None}
        stills = [each for each in references if each.view.time_s is None]
        for reference in stills:
            yield (detail := _detail(reference, snapshot.thumbnail(reference.view.id)))
            details[reference.view.id] = detail.digest
            items.add(reference.view.item_id)
        if stills:
            yield (chunk := PackedFile.of_data(chunk_file(stills)))
            chunks.append(chunk.digest)
        done += len(references)
        if progress:
            progress(done, len(ids))
    shell = _shell(name)
    yield from (PackedFile.plain(path, content) for path, content in shell.items())
    manifest: dict[str, Any] = {"format": PACK_FORMAT, "name": name, "items": len(items)}
    manifest |= {"videos_left_out": len(videos)} | {part: file.digest for part, file in first.items()}
    manifest |= {"shell": {path: digest_of_file(content) for path, content in shell.items()}}
    manifest |= {"chunks": chunks, "details": details}
    yield PackedFile.plain(MANIFEST, json.dumps(manifest, separators=(",", ":")).encode())


def _detail(reference: Reference, jpeg: bytes | None) -> PackedFile:
    """The record is a live stream's, less what a visitor may not read: the path and the position."""
    view, (width, height) = replace(reference.view, source=None, position=None), reference.picture_size
    tall = height / width if view.outline is None else tallness(np.array(view.outline, np.float64))
    record, codes = record_of(view, _RECORD_EDITION), detail_file(reference, decode_thumbnail(jpeg))
    return PackedFile.of_data(joined(record, f"{tall:.6f}".encode(), jpeg or b"", codes), pixels=True)


def _shell(name: str) -> dict[str, bytes]:
    paths = sorted([*SCANNER.glob("*.js"), SCANNER / "seenit.d.ts", *(SCANNER / page for page in PAGES)])
    files = {path.name: path.read_bytes() for path in paths}
    title = f"<title>{html.escape(name)}</title>".encode(errors="replace")
    files["index.html"] = files["index.html"].replace(b"<title>Scanner</title>", title)
    app = json.loads(files["app.webmanifest"]) | {"name": name}
    files["app.webmanifest"] = json.dumps(app, indent=2).encode()
    # A browser installs the service worker anew when its text changes, as it then does with any of these.
    version = digest_of_file(b"".join(files.values()))
    files["offline.js"] = (
        f"const SHELL = {json.dumps([*files])}; // {version}\n".encode() + files["offline.js"]
    )
    return files | {"package.json": b'{"type": "module"}\n'}  # or Node would not import seenit.js
