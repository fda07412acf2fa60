"""Bringing a collection of an older format up to date.

The steps to format N are the files in `format_N/`, run in the order of their names: `NAME.sql`, or `NAME.py`
with a function `upgrade(connection)`. They must leave the tables that `schema/` gives a new collection.
"""

import importlib
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from seenit.store.connecting import vacuum
from seenit.store.sql import scalar

FORMAT_VERSION = 2


def upgrade(connection: sqlite3.Connection) -> None:
    """Run every step that is due in one transaction, so that a kill leaves the old format or the new."""
    version = scalar(connection, "PRAGMA user_version")
    if version == 1:
        # It left what was removed in free pages, and in the unused ends of others. No row changes here.
        vacuum(connection)
    connection.execute("PRAGMA foreign_keys = OFF")  # or making a table anew would delete what refers to it
    connection.execute("BEGIN IMMEDIATE")
    connection.set_authorizer(_forbid_commits)
    for target in range(version + 1, FORMAT_VERSION + 1):
        for step in steps_to(target):
            _run(connection, step)
    connection.set_authorizer(None)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
    connection.execute("COMMIT")
    connection.execute("PRAGMA foreign_keys = ON")


def steps_to(version: int) -> list[Path]:
    files = Path(__file__).with_name(f"format_{version}").iterdir()
    return sorted(path for path in files if path.suffix in (".sql", ".py") and path.name[0] not in "._")


def _run(connection: sqlite3.Connection, step: Path) -> None:
    if step.suffix == ".py":
        importlib.import_module(f"{__name__}.{step.parent.name}.{step.stem}").upgrade(connection)
    else:
        for statement in _statements(step.read_text("utf-8")):  # `executescript` would commit first
            connection.execute(statement)


def _statements(script: str) -> Iterator[str]:
    statement = ""
    for piece in script.split(";"):
        statement += f"{piece};"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement  # a closing comment, or an unfinished statement for SQLite to refuse


def _forbid_commits(action: int, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_TRANSACTION else sqlite3.SQLITE_OK
