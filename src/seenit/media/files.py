"""What a file is called, and what is said about one that cannot be read or written."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from seenit.errors import InputError
from seenit.media.virtual import VirtualPath

UNNAMED = "The picture"  # in messages, for one that came as bytes or pixels
_NAMELESS = re.compile(f"{UNNAMED}|The upload|The video")
_MARK_WITHIN = 4096  # bytes
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)  # one letter would be a Windows drive


def source_of(path: str | os.PathLike[str]) -> str:
    """Return the name by which a collection knows a file: its absolute path, with links left as they are."""
    if isinstance(path, VirtualPath):
        return printable(path.store.source(path.key))
    if isinstance(path, str) and is_url(path):
        return printable(path)
    return printable(os.path.abspath(path))  # noqa: PTH100 (Path.absolute keeps "..")


def source_after(prefix: str, path: str | os.PathLike[str]) -> str:
    """Return a file's source after the `prefix` that names this machine. A URL is the same on all."""
    return source if is_url(source := source_of(path)) else prefix + source


def is_url(text: str) -> bool:
    return _URL.match(text) is not None


def path_of(source: str) -> Path:
    """Return the file that `source_of` gave this name, with the bytes that it escaped."""
    return Path(re.sub(r"\\u(dc[89a-f][0-9a-f])", lambda escape: chr(int(escape[1], 16)), source))


def path_text(photo: object) -> str | None:
    """Return a photo's path as it was given, or None for one that came as bytes or pixels."""
    return os.fspath(photo) if isinstance(photo, str | os.PathLike) else None


def stamp_of(path: str | os.PathLike[str]) -> str | None:
    """Return what changes when a file does, or None if the file cannot be reached."""
    if isinstance(path, VirtualPath):
        return path.store.stamp(path.key)
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return f"{status.st_size}:{status.st_mtime_ns}"


def is_older_stamp(old: str | None, new: str | None) -> bool:
    """Tell whether `old` is `new` as format 1 wrote it: without the change time and the disk's id."""
    return bool(old and new) and old != new and re.sub(r"~-?\d+(@[0-9a-f]+)?", "", new or "", count=1) == old


def stamped_size(stamp: str | None) -> int | None:
    """Return the size of the file that `stamp_of` gave this stamp, or None if there is no stamp."""
    return int(stamp.partition(":")[0]) if stamp else None


def printable(text: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, which neither SQLite nor JSON can hold."""
    return text.encode(errors="backslashreplace").decode()


def renamed(sentence: str, name: str | None) -> str:
    """Put a file's name into what was said of its bytes."""
    if name is None or (_NAMELESS.search(name) and re.split(r"[/\\]", name)[-1] in sentence):
        return sentence  # those words are part of its name
    return _NAMELESS.sub(lambda _: name, sentence, 1)


@contextlib.contextmanager
def naming(name: str | None) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(renamed(str(error), name)) from None


def missing(name: object) -> InputError:
    hint = ", and seenit expands no `*`: name the folder" if "*" in str(name) else ""
    return InputError(f"{name} does not exist{hint}.")


def unreadable(name: object, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return missing(name)
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a file.")
    return InputError(f"{name} cannot be read: {_cause(error)}.")


@contextlib.contextmanager
def writing(target: str | os.PathLike[str]) -> Iterator[Path]:
    """Make the folder of a file that is about to be written, and explain any failure to write it."""
    path = Path(target)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
    except OSError as error:
        raise InputError(f"{path} cannot be written: {_cause(error)}.") from error


def check_replaceable(target: str | os.PathLike[str], mark: bytes) -> None:
    """Refuse to replace a file that lacks, near either end, the `mark` of an earlier output like this one."""
    if (path := Path(target)).is_file() and (size := path.stat().st_size):
        with path.open("rb") as file:
            start = file.read(_MARK_WITHIN)
            file.seek(max(0, size - _MARK_WITHIN))
            if mark not in start + file.read():
                raise InputError(
                    f"{path} is not an earlier output of this kind, so it is kept: choose another name."
                )


def check_named_as_text(target: str | os.PathLike[str]) -> None:
    """Refuse to write CSV under a name by which other programs would fail to open it."""
    if (path := Path(target)).suffix.lower() in (".xlsx", ".xlsm", ".xlsb", ".ods", ".numbers", ".parquet"):
        raise InputError(f"{path} would hold CSV, so name it {path.with_suffix('.csv').name}.")


def _cause(error: OSError) -> str:
    return (error.strerror or str(error)).lower()
