"""Files that have no path on this machine: members of archives, objects at URLs, and open files.

Only `locating` makes these from what a user names. Text that merely looks like a URL opens nothing.
"""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO, cast

from seenit.errors import InputError, SeenitError

_IN_MEMORY_BYTES = 32 * 2**20  # a larger copy goes to the temporary folder
START_BYTES = 512  # of a file, which tell a picture from an archive or a table


class FileStore(ABC):
    """Holds files by key: their names from its top, with "/" between them. The top's key is ""."""

    is_lasting = True  # its files can be found again by their sources
    is_remote = False
    on_disk: Path | None = None  # the file of this machine that it is

    @abstractmethod
    def shown(self, key: str) -> str:
        """Return what messages call a file."""

    def source(self, key: str) -> str:
        """Return the name by which a collection knows it."""
        return self.shown(key)

    def file_name(self, key: str) -> str:
        return key.rpartition("/")[2] or (self.shown(key).rpartition("/")[2] if not key else "")

    def key_in(self, folder: str, relative: str) -> str:
        return f"{folder}/{relative}".strip("/")

    def children(self, key: str) -> list[str] | None:
        """Return the keys of what a folder holds, or None for a file. Raise if it is known to be neither."""
        return None

    def is_dir(self, key: str) -> bool:
        return False

    def lacks(self, key: str) -> bool:
        """Tell whether there is known to be no such file. Where the store cannot be asked, there may be."""
        return False

    def stamp(self, key: str) -> str | None:
        """Return `SIZE:VERSION~0`, which changes when the file does, or None if it cannot be reached."""
        return None

    @abstractmethod
    def stream(self, key: str) -> AbstractContextManager[IO[bytes]]:
        """Open a file, to be read once from start to end."""


@dataclass(frozen=True, repr=False)
class VirtualPath:
    """A file or folder of a store, with those parts of a `Path` that reading needs."""

    store: FileStore
    key: str = ""

    def __str__(self) -> str:
        return self.store.shown(self.key)

    __fspath__ = __str__  # so that it is named in messages as a path is; only `open_file` opens it

    def __repr__(self) -> str:
        return f"VirtualPath({str(self)!r})"

    def __truediv__(self, relative: str) -> "VirtualPath":
        return VirtualPath(self.store, self.store.key_in(self.key, relative))

    @property
    def name(self) -> str:
        return self.store.file_name(self.key)

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> "VirtualPath":
        return VirtualPath(self.store, self.key.removesuffix("/").rpartition("/")[0])

    def is_dir(self) -> bool:
        return self.store.is_dir(self.key)

    def copy(self, is_wanted: Callable[[bytes], bool] = lambda _: True) -> BinaryIO:
        """Fetch the file into a temporary one: all of it or, unless that `is_wanted`, its first bytes."""
        with ExitStack() as stack:
            copy = stack.enter_context(_temporary_file())
            try:
                with self.store.stream(self.key) as stream:
                    head = b""
                    while len(head) < START_BYTES and (more := stream.read(START_BYTES)):  # as it arrives
                        head += more
                    copy.write(head)
                    if is_wanted(head):
                        copy.writelines(iter(lambda: stream.read(2**20), b""))
            except SeenitError:
                raise
            except Exception as error:  # each decompressor and each store has errors of its own
                raise InputError(f"{self} cannot be read ({cause_of(error)}).") from error
            copy.seek(0)
            stack.pop_all()
            return copy


AnyPath = Path | VirtualPath


class HeldFile(FileStore):
    """One file that came without a path, such as an upload or a cell of a table."""

    is_lasting = False

    def __init__(self, name: str, open_it: Callable[[], AbstractContextManager[IO[bytes]]]) -> None:
        self._name, self._open = name, open_it

    @classmethod
    def of(cls, name: str, content: bytes) -> VirtualPath:
        return VirtualPath(cls(name, lambda: io.BytesIO(content)))

    def shown(self, key: str) -> str:
        return self._name

    def source(self, key: str) -> str:
        return f"{self._name} ({id(self)})"  # two may have one name

    def stream(self, key: str) -> AbstractContextManager[IO[bytes]]:
        return self._open()


class UnopenedUrl(FileStore):
    """A URL that stands in a list. It can be shown and written, but not read."""

    def __init__(self, url: str) -> None:
        self._url = url

    def shown(self, key: str) -> str:
        return self._url

    def stream(self, key: str) -> AbstractContextManager[IO[bytes]]:
        raise InputError(f"{self._url} is on a host that you did not name.")


def is_lasting(path: object) -> bool:
    """Tell whether this is the path of a file that a later call could find again."""
    return path.store.is_lasting if isinstance(path, VirtualPath) else isinstance(path, Path)


def open_file(path: str | os.PathLike[str]) -> BinaryIO:
    """Open any file for reading and seeking. One on this machine's disks may raise `OSError`."""
    return path.copy() if isinstance(path, VirtualPath) else Path(path).open("rb")


def _temporary_file() -> BinaryIO:
    import tempfile  # every command loads this module, and few need that one

    return cast(BinaryIO, tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))


def cause_of(error: BaseException) -> str:
    said = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(said.split()).rstrip(".")[:200]
