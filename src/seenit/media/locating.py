"""Finding the file that a user means: by a path, a URL or an open file, or in a row of a list."""

import io
import os
import posixpath
import re
import stat
import sys
import unicodedata
from contextlib import suppress
from pathlib import Path, PurePath, PureWindowsPath
from typing import Any

from seenit.errors import InputError
from seenit.media.files import UNNAMED, is_url, path_of, printable
from seenit.media.virtual import START_BYTES, AnyPath, HeldFile, UnopenedUrl, VirtualPath, cause_of

_ARCHIVE = r"\.(zip|cbz|tar|tgz|tbz2?|txz|tar\.(gz|bz2|xz))"
_ARCHIVE_NAME = re.compile(rf"{_ARCHIVE}$", re.IGNORECASE)
_ARCHIVE_IN_PATH = re.compile(rf"{_ARCHIVE}(?=$|[/\\])", re.IGNORECASE)
_ARCHIVE_START = re.compile(rb"PK\x03\x04|PK\x05\x06|\x1f\x8b|BZh\d1AY|\xfd7zXZ|.{257}ustar", re.DOTALL)


def is_archive_name(name: str) -> bool:
    return _ARCHIVE_NAME.search(name) is not None


def is_file_object(thing: object) -> bool:
    """Tell whether it is an open file, or what `zipfile`, `tarfile` or `fsspec.open` wrap round one."""
    is_read = hasattr(thing, "read") or _is_a(thing, "tarfile", "TarFile") or _opens_later(thing)
    return is_read and not isinstance(thing, str | os.PathLike)


def _is_a(thing: object, module: str, kind: str) -> bool:
    """Whoever has made one has imported its module, which is slow to do here."""
    return isinstance(thing, getattr(sys.modules.get(module), kind, ()))


def _opens_later(thing: object) -> bool:
    return _is_a(thing, "fsspec.core", "OpenFile")


def _unwrapped(file: Any) -> Any:
    """Return the open file that a `ZipFile` or a `TarFile` reads, and any other as it is."""
    if _is_a(file, "zipfile", "ZipFile"):
        if file.fp is None:
            raise InputError(f"{file.filename or 'The archive'} has been closed.")
        return file.fp
    if _is_a(file, "tarfile", "TarFile"):
        gzipped = getattr(file.fileobj, "fileobj", None)
        return gzipped if _path_behind(gzipped) else file.fileobj
    return file


def locate(named: str | os.PathLike[str]) -> AnyPath:
    """Return what the user has named. An archive becomes a folder, so a path may lead into one."""
    if isinstance(named, VirtualPath):
        return named
    if not (name := os.fspath(named)) or "\0" in name:  # Path takes "" for the current folder
        raise InputError(f"{name!r} is not a path.")
    if name[:7].lower() == "file://":
        from urllib.request import url2pathname

        return _entered(Path(url2pathname(name[7:].removeprefix("localhost"))))
    if is_url(name):
        from seenit.media.urls import at_url

        return _entered(at_url(name))
    return _entered(Path(name))


def _entered(path: AnyPath) -> AnyPath:
    """Step into the archive that a path is, or leads through. One inside another stays shut."""
    if isinstance(path, VirtualPath) and not path.store.is_remote:
        return path
    whole = path.key if isinstance(path, VirtualPath) else str(path)
    ends = [found.end() for found in _ARCHIVE_IN_PATH.finditer(whole)]
    for end in ends or [len(whole)] * is_archive_name(path.name):  # a URL may have parameters after its name
        file = VirtualPath(path.store, whole[:end]) if isinstance(path, VirtualPath) else Path(whole[:end])
        if os.path.isfile(file) if isinstance(file, Path) else not file.is_dir():  # noqa: PTH113
            from seenit.media.archives import ArchiveStore

            return VirtualPath(ArchiveStore(file)) / whole[end:]
    return path


def locate_row(file: str, folder: AnyPath) -> AnyPath:
    """Find a file that a list names, from `folder`. It cannot lead out of an archive, or to another host."""
    if isinstance(folder, VirtualPath):
        return _entered(_in_store(file, folder))
    if file[:8].lower() == "file:///" and not file[8:].startswith(("/", "\\")):
        return locate(file)
    drive = PurePath(file).drive  # Windows opens \\host\share as any other path
    if is_url(file) or (drive.startswith("\\\\") and drive.lower() != folder.absolute().drive.lower()):
        raise _not_named(file)
    # The list may have been made on Windows, or on a Mac, which stores accents apart.
    forward = str(path_of(file)).replace("\\", "/") if "\\" in file else file
    forms = (unicodedata.normalize(form, forward) for form in ("NFC", "NFD"))
    paths = [folder / spelling for spelling in dict.fromkeys([file, forward, *forms])]
    if len(paths) > 1 and (found := next(filter(os.path.exists, paths), None)):
        return _entered(found)
    return inside if isinstance(inside := _entered(folder / forward), VirtualPath) else paths[0]


def _in_store(file: str, folder: VirtualPath) -> VirtualPath:
    from seenit.media.urls import UrlStore

    store = folder.store
    if is_url(file):
        if not isinstance(store, UrlStore) or (key := store.key_of(file)) is None:
            raise _not_named(file)
        return VirtualPath(store, key)
    relative = posixpath.normpath(file.replace("\\", "/"))
    while relative.startswith("../") and folder.key:
        relative, folder = relative[3:], folder.parent
    if PureWindowsPath(relative).anchor or relative.split("/")[0] == "..":
        raise InputError(f"{file} lies outside {VirtualPath(store)}, where its list's files must be.")
    return folder / ("" if relative == "." else relative)


def _not_named(file: str) -> InputError:
    return InputError(f"{as_written(file)} is on a host that you did not name: give that as the list's root.")


def as_written(file: str) -> AnyPath:
    """Return a path that is only to be shown, matched or written. A `Path` would spoil a URL."""
    if not is_url(file):
        return Path(file)
    from seenit.media.urls import without_secrets

    return VirtualPath(UnopenedUrl(without_secrets(file)))


def locate_open(file: Any, lent: bool = False) -> AnyPath | bytes:
    """Return what an open file holds, from its start: as its path if it has one, and as bytes if no name.

    It is read now, unless it is an archive that is `lent` for as long as its members are needed.
    """
    file = _unwrapped(file)
    if path := _path_behind(file):
        return _entered(path)
    given = getattr(file, "name", None) or getattr(file, "path", None)
    name = printable(PureWindowsPath(given).name) if isinstance(given, str) else ""
    if lent and (head := _head_of(file)) and _holds_archive(head, name):
        return archive_in(file, name)
    content = content_of(file)
    if isinstance(content, str):
        return HeldFile.of(f"{name or 'The list'}{'' if '.' in name else '.csv'}", content.encode())
    if _holds_archive(content[:START_BYTES], name):
        return archive_in(io.BytesIO(content), name)
    if not name and (suffix := _table_suffix(content[:START_BYTES])):
        name = f"The list{suffix}"
    return HeldFile.of(name, content) if name else content


def archive_in(file: Any, name: str | None) -> VirtualPath:
    """Return the top of an archive that is open. Nothing in it can lead to any other file."""
    from seenit.media.archives import ArchiveStore

    return VirtualPath(ArchiveStore(HeldFile.of(name or "The archive", b""), file))


def holds_many(content: bytes) -> bool:
    """Tell whether these are the first bytes of an archive, a workbook or a Parquet file."""
    return bool(_ARCHIVE_START.match(content) or _table_suffix(content))


def content_of(file: Any) -> Any:
    """Read an open file from its start, where it can go back there."""
    file = _unwrapped(file)
    try:
        if _opens_later(file):
            with file as opened:
                return opened.read()
        if _can_seek(file):
            file.seek(0)
        return file.read()
    except (OSError, ValueError, TypeError) as error:  # a tar that is a stream cannot be read whole
        name = getattr(file, "name", None) or getattr(file, "path", None)
        raise InputError(f"{name or UNNAMED} cannot be read ({cause_of(error)}).") from error


def _can_seek(file: Any) -> bool:
    return hasattr(file, "seekable") and file.seekable()


def _head_of(file: Any) -> bytes | None:
    with suppress(OSError, ValueError):
        if _can_seek(file):
            file.seek(0)
            return head if isinstance(head := file.read(START_BYTES), bytes) else None
    return None


def _path_behind(file: Any) -> Path | None:
    """A file that `open` gave for reading is known by its path, so that adding it again changes nothing."""
    with suppress(OSError, ValueError, TypeError):
        raw = file.buffer if isinstance(file, io.TextIOWrapper) else file
        raw = raw.raw if isinstance(raw, io.BufferedReader) else raw
        if isinstance(raw, io.FileIO) and not raw.writable():
            path, status = Path(raw.name), os.fstat(raw.fileno())
            if stat.S_ISREG(status.st_mode) and os.path.samestat(status, path.stat()):
                return path
    return None


def _holds_archive(head: bytes, name: str) -> bool:
    is_workbook = re.search(r"\.(xls[xmb]|ods|numbers)$", name, re.IGNORECASE) or _table_suffix(head)
    return bool(_ARCHIVE_START.match(head)) and (is_archive_name(name) or not is_workbook)


def _table_suffix(head: bytes) -> str | None:
    """Tell a table that is not text by its first bytes. A workbook is a zip, known by its first member."""
    if head.startswith(b"PK") and re.match(rb"\[Content_Types\]|_rels/|docProps/|xl/|mimetype", head[30:]):
        return ".xlsx"
    return (
        ".parquet" if head.startswith(b"PAR1") else ".xls" if head.startswith(b"\xd0\xcf\x11\xe0") else None
    )
