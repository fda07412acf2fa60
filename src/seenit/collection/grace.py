"""Erasing what was discarded, once its grace has run out."""

import logging
import threading
import time

from seenit.errors import SeenitError
from seenit.store.database import Database
from seenit.store.sql import scalar

_NEXT = "SELECT min(erase_at) FROM removals"


class Eraser:
    """Erases on time while a collection is open. What outlives it goes when the collection is next opened."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()
        self._stopped = False

    def erase_due(self) -> None:
        """Erase what is due, and come back for the next."""
        with self._lock:
            if self._stopped or self._database.read_only:
                return
            if self._timer:
                self._timer.cancel()
            try:
                due = self._next_after_erasing()
            except SeenitError as error:
                logging.getLogger("seenit").warning("What was removed is not erased yet. %s", error)
                return
            if due is not None:
                self._timer = threading.Timer(due - time.time(), self.erase_due)
                self._timer.daemon = True
                self._timer.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            if self._timer:
                self._timer.cancel()

    def _next_after_erasing(self) -> float | None:
        with self._database.read() as connection:
            due = scalar(connection, _NEXT)
        if due is None or due > time.time():
            return due
        with self._database.write() as connection:
            connection.execute("DELETE FROM removals WHERE erase_at <= ?", [time.time()])
            return scalar(connection, _NEXT)
