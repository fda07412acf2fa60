"""A collection's SQLite file: any number of readers and one writer at a time, across processes."""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from seenit.errors import CollectionError, NotFoundError
from seenit.media.files import stamp_of
from seenit.store import erasing, troubles
from seenit.store.connecting import BUSY_TIMEOUT_S, checkpoint, connect, require_recent_sqlite, uri_of
from seenit.store.formats import format_of, make_tables, require_unused
from seenit.store.locks import FolderLock
from seenit.store.migrations import FORMAT_VERSION, upgrade
from seenit.store.sql import scalar
from seenit.system.folders import DATABASE_FILE, sync_folder

WRITER_TIMEOUT_S = 600.0
_LONG_LOG_BYTES = 32_000_000
_OTHERS_CLOSE_S = 5.0  # how long an upgrade waits for other processes to close the file
_READERS_END_S = 1.0  # how long a removal waits for readers, to empty the log
_QUICKLY_COMPACTED_BYTES = 64_000_000


class Database:
    """The truth of one collection. Threads may share it; a forked process must open its own.

    A missing or empty folder becomes a collection at once if `create` is True, at `make` if it is None, and
    never if it is False. `on_create` runs in the transaction that makes its tables.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        create: bool | None = False,
        on_create: Callable[[sqlite3.Connection], None] | None = None,
    ) -> None:
        require_recent_sqlite()
        self.folder = Path(folder).expanduser().absolute()
        self.path = self.folder / DATABASE_FILE
        self.read_only = False
        self.upgraded = False  # by this object
        self._log = self.folder / f"{DATABASE_FILE}-wal"
        self._idle: list[tuple[sqlite3.Connection, object]] = []  # each with the `_state` that it saw
        self._process = os.getpid()
        self._model_checksum: int | None = None
        self._opened = self._closed = self._erased = False
        self._opening, self._on_create = threading.Lock(), on_create
        self._writer = FolderLock(self.folder / "writer.lock")
        if not self._open(bool(create)) and create is not None:
            raise self._missing()

    @property
    def exists(self) -> bool:
        return self._open(create=False)

    def make(self) -> None:
        """Make the collection if there is none yet. Whatever adds to it calls this first."""
        self._open(create=True)

    def require_writable(self) -> None:
        """`make`, and fail now if a write would."""
        self.make()
        self._check_writable()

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
            if self._log.exists() and self._log.stat().st_size > _LONG_LOG_BYTES:
                checkpoint(connection, "RESTART", 0.1)  # while snapshots overlap, it would grow for ever
            connection.execute("BEGIN IMMEDIATE")
            before = erasing.count_erasures(connection)
            yield connection
            erased = erasing.count_erasures(connection) != before
            connection.execute("COMMIT")
            self._erased |= erased
            with self._tidying():
                erasing.flush(connection, self.folder, _READERS_END_S if erased else 0)

    @contextmanager
    def alone(self) -> Iterator[sqlite3.Connection | None]:
        """Lend a transaction while nobody else has the file open, or None if somebody has."""
        self._require_open()
        with self._turn():
            while self._idle:
                self._idle.pop()[0].close()
            try:
                with closing(self._connect(_OTHERS_CLOSE_S)) as connection:
                    if not _shut_others_out(connection):
                        yield None
                        return
                    connection.execute("BEGIN IMMEDIATE")
                    yield connection
                    connection.execute("COMMIT")
                    self._erased = True
            finally:
                self._connect_if_current()

    def probe(self) -> None:
        """Raise unless the file is still there and can be read. An open connection would go on without it."""
        self._require_open()
        with self.explained():
            if not (os.path.samestat(self.path.stat(), self._file) or self.read_only):  # which follows it
                raise CollectionError(f"The collection {self.folder} has been replaced: open it again.")
            with closing(self._connect()) as connection:
                format_of(connection, self.folder)
                scalar(connection, "SELECT max(id) FROM items")

    def give_back_space(self) -> None:
        """Shrink the file by the pages that deletions have freed."""
        with self._locked() as connection:
            # Switching modes does it in one pass, whereas `incremental_vacuum` takes quadratic time.
            connection.executescript("PRAGMA auto_vacuum = FULL; PRAGMA auto_vacuum = INCREMENTAL;")
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def compact(self) -> None:
        """Clear the last traces of what has been erased. Writers wait meanwhile."""
        with self._tidying(), self._locked() as connection:
            erasing.compact(connection, self.folder, _READERS_END_S)

    def copy_to(self, path: Path) -> None:
        """Write the rows as of one moment to a new file, and nothing else that lies in this one."""
        with self._connection() as connection:
            try:
                connection.execute("VACUUM INTO ?", [uri_of(path)])
                return
            except sqlite3.OperationalError as error:
                failure = str(error)
        raise OSError(failure)  # out here, or it would be blamed on the original

    def close(self) -> None:
        if self._erased and not self._closed and os.getpid() == self._process and self.path.exists():
            self._erased = False
            with self._tidying(), self._locked() as connection:
                is_small = self.path.stat().st_size <= _QUICKLY_COMPACTED_BYTES
                (erasing.compact if is_small else erasing.flush)(connection, self.folder, _READERS_END_S)
        self._closed = True
        while self._idle:
            self._idle.pop()[0].close()

    def explained(self) -> AbstractContextManager[None]:
        """Turn the failures of SQLite and of the file system into a `CollectionError`."""
        return troubles.explained(self.folder)

    @contextmanager
    def _tidying(self) -> Iterator[None]:
        """What follows a commit must not make it look failed."""
        try:
            with self.explained():
                yield
        except CollectionError as error:
            logging.getLogger("seenit").warning("What was removed is not wholly erased yet. %s", error)

    def _check_writable(self) -> None:
        if self.read_only:
            raise CollectionError(f"The collection {self.folder} {troubles.READ_ONLY}.")
        if os.getpid() != self._process:  # SQLite's locks are not inherited, so writing could ruin the file
            raise CollectionError(f"The collection {self.folder} was opened before a fork: open it after.")

    @contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        # Checkpoints run under this lock too: before SQLite 3.51.3 one could race with a write.
        self._require_open()
        with self._turn(), self._connection() as connection:
            yield connection

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self._check_writable()
        with self.explained(), self._writer.held(WRITER_TIMEOUT_S) as held:
            if not held:
                raise CollectionError(f"Another process has kept {self.folder} locked for ten minutes.")
            yield

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        self._require_open()
        with self.explained():
            state = self._state()
            connection = self._reused(state) or self._connect()
            try:
                if self.read_only and self._model_checksum is not None:
                    self._require_same_model(connection)
                yield connection
            finally:
                connection.rollback()
                self._idle.append((connection, state))
                if self._closed:
                    self.close()

    def hold_to_model(self, checksum: int) -> None:
        """Note the model that has been read, so that the codes of another are never taken for its own."""
        self._model_checksum = checksum

    def _require_same_model(self, connection: sqlite3.Connection) -> None:
        """A reader that cannot write may hold no lock, and so does not keep the model from being replaced."""
        if scalar(connection, "SELECT checksum FROM model") != self._model_checksum:
            raise CollectionError(
                f"The collection {self.folder} has been given another model: open it again."
            )

    def _state(self) -> object:
        """Return what changes when the owner of a read-only folder writes, which `immutable` would miss."""
        return self.read_only and (self._log.exists() or stamp_of(self.path))

    def _reused(self, state: object) -> sqlite3.Connection | None:
        with suppress(IndexError):
            while (idle := self._idle.pop())[1] != state:
                idle[0].close()
            return idle[0]
        return None

    def _connect(self, timeout_s: float = BUSY_TIMEOUT_S) -> sqlite3.Connection:
        if not self.read_only:
            return connect(self.path, "mode=rw", timeout_s)
        # A log means that the owner is writing, or was killed. Without one, SQLite would have to make it.
        return connect(self.path, "mode=ro" if self._log.exists() else "immutable=1")

    def _require_open(self) -> None:
        if not self.exists:
            raise self._missing()

    def _missing(self) -> NotFoundError:
        return NotFoundError(f"There is no collection at {self.folder}: `seenit add` makes one.")

    def _open(self, create: bool) -> bool:
        """Open the collection unless that is done, and say whether there is one."""
        if self._closed:
            raise CollectionError(f"The collection {self.folder} has been closed.")
        if not self._opened:
            with self._opening, self.explained():
                self._opened = self._opened or self._open_file(create)
        return self._opened

    def _open_file(self, create: bool) -> bool:
        if not self.path.exists():
            require_unused(self.folder)
            if not create:
                return False
            self.folder.mkdir(parents=True, exist_ok=True)
            connect(self.path).close()  # not `touch`: closing the file would drop another thread's locks
        self.read_only = not (_writable(self.folder) and _writable(self.path))
        while (version := self._connect_if_current()) != FORMAT_VERSION:
            if version:
                self._upgrade(version)
            elif not create:
                return False
            else:
                with self._turn(), closing(self._connect()) as connection:
                    if not format_of(connection, self.folder):
                        make_tables(connection, self._on_create)
                sync_folder(self.folder.parent)
        self._file = self.path.stat()
        return True

    def _connect_if_current(self) -> int:
        """Return the format. The connection stays open, so that a newer seenit will find the file in use."""
        state, connection, version = self._state(), self._connect(WRITER_TIMEOUT_S), 0
        try:
            connection.execute("BEGIN")
            version = format_of(connection, self.folder)
            connection.executescript(f"PRAGMA busy_timeout = {round(1000 * BUSY_TIMEOUT_S)}")
            return version
        finally:
            if version == FORMAT_VERSION:
                self._idle.append((connection, state))
            else:
                connection.close()

    def _upgrade(self, version: int) -> None:
        older = f"The collection {self.folder} has the older format {version}"
        if self.read_only:
            raise CollectionError(
                f"{older} and is read-only: upgrade it, or a copy of it, by running `seenit info` on it "
                "once with the right to write."
            )
        with self._turn(), closing(self._connect(_OTHERS_CLOSE_S)) as connection:
            if format_of(connection, self.folder) == FORMAT_VERSION:
                return
            # An older seenit tests the format only as it opens, and would go on writing the old way.
            if not _shut_others_out(connection):
                raise CollectionError(
                    f"{older}, and cannot be upgraded while another program has it open: stop that one first."
                )
            erasing.delete_idle_shards(self.folder)
            upgrade(connection)
        self.upgraded = True


def _shut_others_out(connection: sqlite3.Connection) -> bool:
    """Keep the file to this connection until it closes. That fails while any other is open, even idle."""
    try:
        connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT;")
    except sqlite3.OperationalError as error:
        if troubles.code_of(error) != sqlite3.SQLITE_BUSY:
            raise
        return False
    return True


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK)
