"""Where compiled kernels are kept. A file is named by all that went into it, so it is never stale."""

import functools
import os
import tempfile
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from seenit.system.folders import is_locked

_PATIENCE_S = 60  # with a process that is compiling, and may have been suspended


@dataclass(frozen=True)
class CacheFile:
    """It is read from any folder that has it, and written to the first that takes it."""

    name: str
    source: Path  # the folder of the kernel's module
    chosen: str  # the user's own folder for kernels, or ""

    def exists(self) -> bool:
        return any(os.access(folder / self.name, os.R_OK) for folder in _folders(self.source, self.chosen))

    def read(self) -> bytes | None:
        """A damaged file counts as missing: its code would load, and then crash or give wrong answers."""
        for folder in _folders(self.source, self.chosen):
            with suppress(OSError):
                data = (folder / self.name).read_bytes()
                if data[-4:] == _checksum(data[:-4]):
                    return data[:-4]
        return None

    def write(self, data: bytes) -> None:
        """If this fails, as on a full disk, the kernel still runs."""
        if folder := self.folder:
            draft = folder / f"{uuid.uuid4().hex}.tmp"
            with suppress(OSError):
                try:
                    draft.write_bytes(data + _checksum(data))
                    draft.replace(folder / self.name)
                finally:
                    draft.unlink(missing_ok=True)

    @property
    def folder(self) -> Path | None:
        """Where it would be written, if anywhere."""
        return _writable(self.source, self.chosen)

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Wait for any process that is making this file, and make the others wait."""
        import filelock  # slow to import

        with ExitStack() as stack:
            if lock := self._lock:
                with suppress(OSError, NotImplementedError):  # without a lock, work is merely repeated
                    stack.enter_context(filelock.FileLock(lock, timeout=_PATIENCE_S))
            yield
        if lock:
            with suppress(OSError):
                lock.unlink()

    def is_claimed(self) -> bool:
        with suppress(OSError, NotImplementedError):
            return self._lock is not None and is_locked(self._lock)
        return False

    @property
    def _lock(self) -> Path | None:
        return self.folder and self.folder / f"{self.name}.lock"


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data, 1).to_bytes(4)  # from 1, so that zeros alone do not pass


def _folders(source: Path, chosen: str, make: bool = False) -> Iterator[Path]:
    if chosen:
        yield Path(chosen, "seenit")
    yield source / "__pycache__"
    import platformdirs

    yield platformdirs.user_cache_path("seenit-kernels", appauthor=False)
    with suppress(OSError):
        yield _private_temporary_folder(make)


@functools.cache
def _writable(source: Path, chosen: str) -> Path | None:
    for folder in _folders(source, chosen, make=True):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder.absolute()
    return None


def _private_temporary_folder(make: bool) -> Path:
    """A cache holds code, so one that another user made, or could write to, is refused."""
    user = os.getuid() if os.name == "posix" else 0  # on Windows, each user has a temporary folder
    folder = Path(tempfile.gettempdir(), f"seenit-kernels-{user}")
    if make:
        folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if os.name == "posix" and (status.st_uid != user or status.st_mode & 0o077):
        raise PermissionError(folder)
    return folder
