"""A collection's SQLite file: any number of readers and one writer at a time, across processes."""

import errno
import json
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from seenit.errors import CollectionError, NotFoundError
from seenit.folders import DATABASE_FILE, sync_folder
from seenit.media.files import stamp_of
from seenit.store.locks import FolderLock
from seenit.store.migrations import FORMAT_VERSION, upgrade

APPLICATION_ID = int.from_bytes(b"SEEN", "big")
WRITER_TIMEOUT_S = 600.0
_PAGE_BYTES = 2048  # the default of 4,096 wastes 1.3 KB more a photo at the ends of blobs
_LONG_LOG_BYTES = 32_000_000
_OTHERS_CLOSE_S = 5.0  # how long an upgrade waits for other processes to close the file

_SETTINGS = """
    PRAGMA synchronous = FULL;
    PRAGMA fullfsync = ON;
    PRAGMA foreign_keys = ON;
    PRAGMA trusted_schema = OFF;
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 3000;
    PRAGMA journal_size_limit = 8000000;
"""


class Database:
    """The truth of one collection. Threads may share it; a forked process must open its own.

    With `create`, a missing or empty folder becomes a collection, and `on_create` runs in the transaction
    that makes its tables.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        create: bool = False,
        on_create: Callable[[sqlite3.Connection], None] | None = None,
    ) -> None:
        self.folder = Path(folder).expanduser().absolute()
        self.path = self.folder / DATABASE_FILE
        self._log = self.folder / f"{DATABASE_FILE}-wal"
        self._idle: list[tuple[sqlite3.Connection, object]] = []  # each with the `_state` that it saw
        self._process = os.getpid()
        self._closed = False
        self._writer = FolderLock(self.folder / "writer.lock")
        with self.explained():
            if not self.path.exists():
                self._make_folder(create)
            self.read_only = not _writable(self.folder) or (self.path.exists() and not _writable(self.path))
            try:
                self._open(create, on_create)
            except BaseException:
                self.close()
                raise

    @contextmanager
    def read(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection that sees one snapshot, whatever is committed meanwhile."""
        with self._connection() as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """Lend a connection for one transaction: on disk when the block ends, undone if it raises."""
        with self._locked() as connection:
            self._restart_long_log(connection)
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def require_writable(self) -> None:
        if self.read_only:
            raise CollectionError(f"The collection {self.folder} {_READ_ONLY}.")
        if os.getpid() != self._process:  # SQLite's locks are not inherited, so writing could ruin the file
            raise CollectionError(f"The collection {self.folder} was opened before a fork: open it after.")

    def give_back_space(self) -> None:
        """Shrink the file by the pages that deletions have freed."""
        with self._locked() as connection:
            # Switching modes does it in one pass, whereas `incremental_vacuum` takes quadratic time.
            connection.executescript("PRAGMA auto_vacuum = FULL; PRAGMA auto_vacuum = INCREMENTAL;")
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def close(self) -> None:
        self._closed = True
        while self._idle:
            self._idle.pop()[0].close()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the failures of SQLite and of the file system into a `CollectionError`."""
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            if (trouble := _trouble(error)) is None:
                raise
            raise CollectionError(f"The collection {self.folder} {trouble}.") from error
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise CollectionError(f"The collection {self.folder} {_GARBLED}.") from error

    def _restart_long_log(self, connection: sqlite3.Connection) -> None:
        """Wait briefly for readers. While their snapshots overlap, SQLite lets its log grow for ever."""
        if self._log.exists() and self._log.stat().st_size > _LONG_LOG_BYTES:
            connection.execute("PRAGMA busy_timeout = 100")
            connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()
            connection.execute("PRAGMA busy_timeout = 60000")

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        # Checkpoints run under this lock too: before SQLite 3.51.3 one could race with a write.
        self.require_writable()
        with self._turn(), self._connection() as connection:
            yield connection

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self.explained(), self._writer.held(WRITER_TIMEOUT_S) as held:
            if not held:
                raise CollectionError(f"Another process has kept {self.folder} locked for ten minutes.")
            yield

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise CollectionError(f"The collection {self.folder} has been closed.")
        with self.explained():
            state = self._state()
            connection = self._reused(state) or self._connect()
            try:
                yield connection
            finally:
                connection.rollback()
                self._idle.append((connection, state))
                if self._closed:
                    self.close()

    def _state(self) -> object:
        """Return what changes when the owner of a read-only folder writes, which `immutable` would miss."""
        return self.read_only and (self._log.exists() or stamp_of(self.path))

    def _reused(self, state: object) -> sqlite3.Connection | None:
        with suppress(IndexError):
            while (idle := self._idle.pop())[1] != state:
                idle[0].close()
            return idle[0]
        return None

    def _connect(self, timeout_s: float = 60) -> sqlite3.Connection:
        uri = self.path.as_uri()
        if self.read_only:
            # A log means that the owner is writing, or was killed. Without one, SQLite would have to make it.
            uri += "?mode=ro" if self._log.exists() else "?immutable=1"
        connection = sqlite3.connect(
            uri, timeout=timeout_s, uri=True, isolation_level=None, check_same_thread=False
        )
        connection.executescript(_SETTINGS)
        return connection

    def _make_folder(self, create: bool) -> None:
        if self.folder.exists() and not self.folder.is_dir():
            raise CollectionError(f"{self.folder} is a file, and a collection is a folder.")
        # Names like our own mean that another process is making this collection right now.
        if any(not path.name.startswith((".", "lost+found", DATABASE_FILE)) for path in self._contents()):
            if self.path.exists():
                return
            raise CollectionError(f"{self.folder} is not a seenit collection: it holds other files.")
        if not create:
            raise self._missing()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.path.touch()

    def _contents(self) -> Iterator[Path]:
        return self.folder.iterdir() if self.folder.exists() else iter(())

    def _missing(self) -> NotFoundError:
        return NotFoundError(f"There is no collection at {self.folder}: `seenit add` makes one.")

    def _open(self, create: bool, on_create: Callable[[sqlite3.Connection], None] | None) -> None:
        with closing(self._connect()) as connection:
            connection.execute("BEGIN")
            version = self._format(connection)
        if version == 0 and not create:
            raise self._missing()
        if version == 0:
            self._make_tables(on_create)
        elif version < FORMAT_VERSION:
            self._upgrade(version)
        with self.read() as connection:  # stays in the pool, so that a newer seenit sees the file in use
            self._format(connection)

    def _upgrade(self, version: int) -> None:
        older = f"The collection {self.folder} has the older format {version}"
        if self.read_only:
            raise CollectionError(
                f"{older} and is read-only: upgrade it, or a copy of it, by running `seenit info` on it "
                "once with the right to write."
            )
        with self._turn(), closing(self._connect(_OTHERS_CLOSE_S)) as connection:
            if self._format(connection) == FORMAT_VERSION:
                return
            # An older seenit tests the format only as it opens, and would go on writing the old way.
            try:
                connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT;")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                raise CollectionError(
                    f"{older}, and cannot be upgraded while another program has it open: stop that one first."
                ) from error
            upgrade(connection)

    def _make_tables(self, on_create: Callable[[sqlite3.Connection], None] | None) -> None:
        with self._locked() as connection:
            if self._format(connection):
                return
            schemas = sorted((Path(__file__).parent / "schema").glob("*.sql"))
            connection.executescript(
                f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA auto_vacuum = INCREMENTAL;"
                "PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
                f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT_VERSION};"
                + "\n".join(path.read_text("utf-8") for path in schemas)
            )
            if on_create is not None:
                on_create(connection)
            connection.execute("COMMIT")
        sync_folder(self.folder.parent)

    def _format(self, connection: sqlite3.Connection) -> int:
        """Return a collection's format, or 0 for a blank file, and refuse anything else."""
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application == 0 and connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None:
            if (self.folder / "segments").exists():
                raise CollectionError(f"The collection {self.folder} {_DAMAGED.format('its file is empty')}.")
            return 0
        if application != APPLICATION_ID or version < 1:
            raise CollectionError(f"{self.folder} is not a seenit collection: another program made its file.")
        if version > FORMAT_VERSION:
            raise CollectionError(
                f"The collection {self.folder} has format {version}, and this seenit reads up to "
                f"{FORMAT_VERSION}: upgrade seenit."
            )
        return version


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK)


_READ_ONLY = "is read-only: change a copy of it instead"
_FULL = "cannot grow, because its disk is full: free some space and run the command again"
_DAMAGED = "is damaged ({}): restore it from a backup, or add the photos to a new one"
_GARBLED = _DAMAGED.format("some of its text is garbled")


def _trouble(error: sqlite3.DatabaseError | OSError) -> str | None:
    """Finish the sentence "The collection ...", or return None for a mistake in our own SQL."""
    if isinstance(error, OSError):
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return _FULL
        return f"cannot be used: {error.strerror or error}"
    if str(error).startswith("Could not decode"):  # this comes from Python, so it has no code
        return _GARBLED
    return {
        sqlite3.SQLITE_FULL: _FULL,
        sqlite3.SQLITE_IOERR: "cannot be read or written: its disk is full, failing or gone",
        sqlite3.SQLITE_CORRUPT: _DAMAGED.format(error),
        sqlite3.SQLITE_NOTADB: _DAMAGED.format(error),
        sqlite3.SQLITE_READONLY: _READ_ONLY,
        sqlite3.SQLITE_CANTOPEN: "cannot be opened: check that it is still there, and its permissions",
        sqlite3.SQLITE_BUSY: "is locked by another program",
        sqlite3.SQLITE_PROTOCOL: "cannot be locked: keep it on a local disk, not a network one",
    }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
