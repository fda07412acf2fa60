"""Putting a pack's files into a folder or a zip, and reading them from a zip."""

import gzip
import json
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from seenit.errors import CollectionError, InputError, RemoteError
from seenit.packing.layout import (
    DATA,
    DATA_PATH,
    MANIFEST,
    PAGES,
    TOP_PATH,
    PackedFile,
    data_path,
    digest_of_file,
)
from seenit.records.packs import PackReport
from seenit.system.folders import locked

_HARMLESS = {".git", ".DS_Store"}  # in a folder that is otherwise empty
_DRAFT, _LOCK = "unfinished.tmp", "in-use.lock"


def write_folder(folder: str | os.PathLike[str], files: Iterable[PackedFile]) -> PackReport:
    """Bring a folder up to date. Until the manifest is replaced, in one step, it holds the old pack whole."""
    if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
        raise InputError(f"A pack needs the path of a folder, not {folder!r:.80}.")
    target = Path(folder).expanduser().resolve()
    try:
        if target.exists() and not _is_ours(target):
            raise InputError(f"{target} holds something other than a pack: name a new or empty folder.")
        rest = iter(files)
        first = next(rest)  # what cannot be packed is refused here, and leaves no folder
        (target / DATA).mkdir(parents=True, exist_ok=True)
        with locked(target / DATA / _LOCK):
            return _update(target, chain([first], rest))
    except OSError as error:
        raise CollectionError(f"Packing into {target} failed: {error.strerror or error}.") from error


def write_zip(file: BinaryIO, files: Iterable[PackedFile]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for each in files:
            archive.writestr(each.path, each.content())


def read_zip(file: BinaryIO) -> Iterator[PackedFile]:
    """Yield the files that a server has packed. It may not name any other path."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        paths = archive.namelist()
        if paths[-1:] == [MANIFEST] and all(DATA_PATH.fullmatch(p) or TOP_PATH.fullmatch(p) for p in paths):
            yield from (PackedFile.plain(path, archive.read(path)) for path in paths)
            return
    raise RemoteError("The server sent a damaged pack: try again.")


def _is_ours(target: Path) -> bool:
    if (target / DATA).is_dir():
        return not (target / DATA).is_symlink()
    return target.is_dir() and all(path.name in _HARMLESS for path in target.iterdir())


def _update(target: Path, files: Iterable[PackedFile]) -> PackReport:
    before, sizes, edited, written = _shell_of(target), {}, [], 0
    for file in files:
        path = target / file.path
        if DATA_PATH.fullmatch(file.path):
            is_current = _is_sound(path, file.digest)
        else:
            present = path.read_bytes() if path.is_file() else None
            is_current = present == file.content()
            may_be_edited = present and not is_current and file.path in (*PAGES, "package.json")
            if may_be_edited and before.get(file.path) != digest_of_file(present or b""):
                edited.append(file.path)
                is_current = True
        if not is_current:
            (draft := target / DATA / _DRAFT).write_bytes(file.content())
            draft.replace(path)
            written += 1
        sizes[file.path] = path.stat().st_size
    own = [*filter(DATA_PATH.fullmatch, (f"{DATA}/{each.name}" for each in (target / DATA).iterdir()))]
    own += filter(partial(_is_untouched, target, before), before)
    stale = [path for path in own if path not in sizes]
    for each in stale:
        (target / each).unlink()
    manifest = json.loads((target / MANIFEST).read_bytes())
    later = sum(sizes[data_path(digest)] for digest in manifest["details"].values())
    counts, total = (manifest["items"], manifest["videos_left_out"]), sum(sizes.values())
    return PackReport(str(target), *counts, total - later, total, written, len(stale), tuple(edited))


def _is_sound(path: Path, digest: str) -> bool:
    """A power cut or a broken copy can leave a file short, under the right name."""
    with suppress(OSError, EOFError, zlib.error):
        return digest_of_file(gzip.decompress(path.read_bytes())) == digest
    return False


def _shell_of(target: Path) -> dict[str, str]:
    """Return the digests of the pages and scripts that the last pack wrote."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return dict(json.loads((target / MANIFEST).read_bytes())["shell"])
    return {}


def _is_untouched(target: Path, digests: dict[str, str], name: str) -> bool:
    path = target / name
    return (
        bool(TOP_PATH.fullmatch(name))
        and path.is_file()
        and digest_of_file(path.read_bytes()) == digests[name]
    )
