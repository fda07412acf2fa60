"""Zip and tar archives, read in place. No member is ever written under its own name."""

import bz2
import gzip
import io
import lzma
import os
import re
import stat
import tarfile
import tempfile
import threading
import unicodedata
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

from seenit.errors import InputError, LimitError, SeenitError
from seenit.media.bombs import MAX_MEMBERS, check_ratio
from seenit.media.files import missing, printable, source_of, unreadable
from seenit.media.virtual import AnyPath, FileStore, VirtualPath, cause_of, open_file

_MAX_NAME = 1024

_UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ENCRYPTED, _UTF_8 = 0x1, 0x800  # flags of a zip's member
_NOT_ORDINARY = "is not an ordinary file"


class _Member(NamedTuple):
    info: Any
    size: int
    version: int
    refusal: str | None  # why it is not read, to follow its name


class _Archive:
    """The members of one archive, by key. Threads may read them at once."""

    def __init__(self, file: IO[bytes], name: str, version: int) -> None:
        self._name, self._lock = name, threading.Lock()
        self.members: dict[str, _Member] = {}
        self.folders: dict[str, dict[str, None]] = {"": {}}
        try:
            self._size = file.seek(0, os.SEEK_END)
            file.seek(0)
            head = file.read(tarfile.BLOCKSIZE)
            file.seek(0)
            if _starts_tar(head):
                head = b""  # a plain tar starts with a member's name, which may look like any other mark
            self._list(self._zipped(file) if head.startswith(b"PK") else self._tarred(file, head, version))
        except SeenitError:
            raise
        except OSError as error:
            if error.errno is None:  # gzip's and bzip2's word for damage
                raise self._damaged(cause_of(error)) from error
            raise InputError(f"{name} cannot be unpacked: {cause_of(error).lower()}.") from error
        except Exception as error:
            raise self._damaged(cause_of(error)) from error

    @contextmanager
    def stream(self, member: _Member) -> Iterator[IO[bytes]]:
        if isinstance(member.info, zipfile.ZipInfo):
            with self._zip.open(member.info) as stream:
                yield stream
        else:
            with self._lock, self._tar.extractfile(member.info) or io.BytesIO() as stream:
                yield stream

    def _list(self, members: Iterator[tuple[str, _Member | None]]) -> None:
        total = 0
        for count, (name, member) in enumerate(members, 1):
            total += member.size if member else 0
            self._check(count, total)
            if len(name) > _MAX_NAME:
                raise LimitError(f"{self._name} holds a name of over {_MAX_NAME:,} characters.")
            if member is None or not (key := _key_of(name)):
                continue
            if ".." in key.split("/"):  # it is kept out of the folders, where it would pass for hidden
                key, member = key.replace("/", "\\"), member._replace(refusal="leads out of the archive")
                key = f"({key})"
            self.members[key] = member  # of two with one name, unpacking would leave the later
            while key and key not in (siblings := self.folders.setdefault(key.rpartition("/")[0], {})):
                siblings[key] = None
                key = key.rpartition("/")[0]
            self._check(len(self.folders), total)

    def _check(self, count: int, unpacked: int) -> None:
        if count > MAX_MEMBERS:
            raise LimitError(f"{self._name} holds more than the limit of {MAX_MEMBERS:,} files: split it.")
        check_ratio(self._name, self._size, unpacked, "unpack it yourself")

    def _zipped(self, file: IO[bytes]) -> Iterator[tuple[str, _Member | None]]:
        self._zip = zipfile.ZipFile(file)
        for info in self._zip.infolist():
            name, refusal = info.filename, None
            if not info.flag_bits & _UTF_8:  # macOS writes UTF-8 without saying so
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            if info.flag_bits & _ENCRYPTED:
                refusal = "is locked with a password: unpack the archive first"
            elif stat.S_ISLNK(info.external_attr >> 16):
                refusal = _NOT_ORDINARY
            elif info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # `zipfile` unpacks the others without a bound, whatever size they claim.
                refusal = "is compressed in an unusual way: unpack the archive first"
            yield (
                name,
                None if name.endswith(("/", "\\")) else _Member(info, info.file_size, info.CRC, refusal),
            )

    def _tarred(self, file: IO[bytes], head: bytes, version: int) -> Iterator[tuple[str, _Member | None]]:
        """A tar has no checksum of a member, so any change to it gives them all another `version`."""
        for mark, unpack in _UNPACKERS.items():
            if head.startswith(mark):
                file = self._unpacked(unpack(file))
        self._tar = tarfile.TarFile(fileobj=file, encoding="utf-8")
        for info in self._tar:
            member = _Member(info, info.size, version, None if info.isreg() else _NOT_ORDINARY)
            if info.islnk():  # a second name of an earlier member
                member = self.members.get(_key_of(info.linkname), member)
            yield info.name, None if info.isdir() else member
        file.seek(self._tar.offset)
        if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):  # `tarfile` stops at damage in silence
            raise self._damaged("it ends too early")

    def _unpacked(self, stream: IO[bytes]) -> IO[bytes]:
        """A compressed tar can be read only from its start, so it is unpacked once, to one nameless file."""
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as this object)
        weakref.finalize(self, copy.close)
        with stream:
            while block := stream.read(2**20):
                self._check(0, copy.tell() + len(block))
                copy.write(block)
        copy.seek(0)
        return copy

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self._name} is damaged, cut off or no zip or tar archive ({cause}).")


def _starts_tar(head: bytes) -> bool:
    try:
        tarfile.TarInfo.frombuf(head, "utf-8", "replace")  # which tests its checksum
    except tarfile.HeaderError:
        return False
    return True


def _key_of(name: str) -> str:
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", printable(name).replace("\\udc", "%")))
    return "/".join(part for part in parts if part not in ("", "."))


# The rows of a list may name one archive thousands of times.
_OPEN: "weakref.WeakValueDictionary[tuple[str, int], _Archive]" = weakref.WeakValueDictionary()


def _opened(file: AnyPath) -> _Archive:
    try:
        if isinstance(file, VirtualPath):
            stamp = file.store.stamp(file.key) or os.urandom(8).hex()
        else:
            status = file.stat()
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        version = zlib.crc32(stamp.encode())
        if archive := _OPEN.get((source_of(file), version)):
            return archive
        stream = open_file(file)
    except OSError as error:
        raise unreadable(file, error) from error
    try:
        archive = _OPEN[source_of(file), version] = _Archive(stream, str(file), version)
    except BaseException:
        stream.close()
        raise
    weakref.finalize(archive, stream.close)
    return archive


class ArchiveStore(FileStore):
    """An archive as a folder: `covers.zip/a/1.jpg` is its member `a/1.jpg`.

    `opened` is the archive's file, if the caller holds that open.
    """

    def __init__(self, file: AnyPath, opened: IO[bytes] | None = None) -> None:
        self._file, self._source = file, source_of(file)
        self._archive = _opened(file) if opened is None else _Archive(opened, str(file), 0)
        if isinstance(file, Path):
            self.on_disk = file
        else:
            self.is_lasting = file.store.is_lasting

    def shown(self, key: str) -> str:
        return f"{self._file}/{key}" if key else str(self._file)

    def source(self, key: str) -> str:
        return f"{self._source}/{key}" if key else self._source

    def file_name(self, key: str) -> str:
        return key.rpartition("/")[2] if key else self._file.stem.removesuffix(".tar")

    def key_in(self, folder: str, relative: str) -> str:
        return _key_of(f"{folder}/{relative}")

    def children(self, key: str) -> list[str] | None:
        if self.is_dir(key):
            return list(self._archive.folders[key])
        self._member(key)
        return None

    def is_dir(self, key: str) -> bool:
        return key in self._archive.folders

    def lacks(self, key: str) -> bool:
        return key not in self._archive.members

    def stamp(self, key: str) -> str | None:
        member = self._archive.members.get(key) if self.is_lasting else None
        return member and f"{member.size}:{member.version}~0"

    def stream(self, key: str) -> AbstractContextManager[IO[bytes]]:
        return self._archive.stream(self._member(key))

    def _member(self, key: str) -> _Member:
        if self.is_dir(key):
            raise InputError(f"{self.shown(key)} {'is a folder' if key else 'is an archive'}, not a photo.")
        if (member := self._archive.members.get(key)) is None:
            raise missing(self.shown(key))
        if member.refusal:
            raise InputError(f"{self.shown(key)} {member.refusal}.")
        return member
