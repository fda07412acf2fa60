"""How `seenit serve` writes its log: to standard error, one line a record, as text or JSON."""

import json
import logging
import os
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

LogForm = Literal["text", "json", "off"]

MAX_QUEUED = 10_000  # lines

_STDERR = 2
_DRAIN_S = 1.0


class LineFormatter(logging.Formatter):
    """Control characters are escaped, so no message can pass for another record or steer a terminal."""

    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
        level, message = record.levelname.lower(), record.getMessage().strip()
        trace = self.formatException(record.exc_info) if record.exc_info else getattr(record, "trace", "")
        if self._as_json:
            fields = getattr(record, "fields", {"message": message})
            return json.dumps({"time": time, "level": level} | fields | ({"trace": trace} if trace else {}))
        return "\n    ".join(map(_escaped, [f"{time} {level} {message}", *trace.splitlines()]))


def _escaped(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class BackgroundHandler(logging.Handler):
    """Writes on a thread of its own. If nobody reads the log, lines are left out and the server goes on.

    `QueueListener` with a `StreamHandler` would then hold locks that Python waits for at its exit.
    """

    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor, self._left_out = descriptor, 0
        self._lines: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._write, name="seenit-log", daemon=True)
        self._thread.start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() >= MAX_QUEUED:
            self._left_out += 1
            return
        if self._left_out:
            gap = f"{self._left_out} lines were left out, as the log was read too slowly."
            self._lines.put(self.format(logging.makeLogRecord({"levelname": "WARNING", "msg": gap})))
            self._left_out = 0
        try:
            self._lines.put(self.format(record))
        except Exception:  # as every handler does: a bad record must not fail its caller
            self.handleError(record)

    def close(self) -> None:
        self._lines.put(None)
        self._thread.join(_DRAIN_S)
        super().close()

    def _write(self) -> None:
        for line in iter(self._lines.get, None):
            rest = f"{line}\n".encode(errors="backslashreplace")
            with suppress(OSError):
                while rest:
                    rest = rest[os.write(self._descriptor, rest) :]


@contextmanager
def logging_as(form: LogForm) -> Iterator[logging.Handler]:
    """Warnings and errors, the libraries' too, are written in every form."""
    handler, root, own = BackgroundHandler(_STDERR), logging.getLogger(), logging.getLogger("seenit")
    handler.setFormatter(LineFormatter(form == "json"))
    # Some libraries lower their own loggers' levels, and what they then say has not been vetted for secrets.
    handler.addFilter(lambda record: record.levelno >= logging.WARNING or record.name.startswith("seenit."))
    level = own.level
    own.setLevel(logging.WARNING if form == "off" else logging.INFO)
    root.addHandler(handler)
    logging.captureWarnings(True)
    try:
        yield handler
    finally:
        logging.captureWarnings(False)
        root.removeHandler(handler)
        own.setLevel(level)
        handler.close()
