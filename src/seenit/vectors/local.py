"""The vectors of a collection in a folder. A set is read into memory when it is first used."""

import builtins
import threading
from dataclasses import dataclass, replace
from sqlite3 import Connection

import numpy as np

from seenit.errors import CollectionError, InputError, NotFoundError
from seenit.hashing.hamming_index import HammingIndex
from seenit.hashing.hamming_table import CodeTable
from seenit.jit.arrays import I64, U8
from seenit.records.items import CheckReport
from seenit.store.database import Database
from seenit.vectors import storage
from seenit.vectors.base import Addition, BaseVectors
from seenit.vectors.files import digest_of
from seenit.vectors.records import (
    Neighbours,
    VectorOptions,
    VectorsAdded,
    VectorSet,
    VectorsRemoved,
    checked_name,
)
from seenit.vectors.searching import VectorCoder, search
from seenit.vectors.storage import SetRecord

_MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class _Loaded:
    record: SetRecord
    coder: VectorCoder
    table: CodeTable
    last_block: int


class Vectors(BaseVectors):
    """See `BaseVectors`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._loaded: dict[int, _Loaded] = {}  # by the set's id
        self._loading = threading.Lock()

    def run_add(self, name: str, addition: Addition) -> VectorsAdded:
        self._database.require_writable()
        while True:  # learning and encoding hold no lock, so the set may be made or dropped meanwhile
            with self._database.read() as connection:
                seen = _find(connection, name)
                coder = _coder_for(connection, seen, addition) if seen else None
            coder = coder or VectorCoder.learned_from(addition)
            codes = coder.codes_of(addition.vectors)
            is_tracked = addition.ids is None and len(codes) and not addition.keep_copies
            digest = digest_of(addition.vectors) if is_tracked else None
            with self._database.write() as connection:
                record = _find(connection, name)
                if (record and record.id) != (seen and seen.id):
                    continue
                table = self._load(connection, record).table if record else CodeTable.empty(coder.bits)
                record = record or storage.create(connection, name, coder.bits, coder.encoder)
                first_id = storage.first_id_of_file(connection, record, digest) if digest else None
                if first_id is None:
                    ids = table.ids_for(len(codes), addition.ids)
                    first_id = int(ids[0]) if addition.ids is None and len(ids) else None
                else:  # only the rows that have been removed since come back
                    ids = first_id + np.arange(len(codes))
                    missing = ~np.isin(ids, HammingIndex.of(table).ids)
                    codes, ids = codes[missing], ids[missing]
                if digest and first_id is not None:
                    storage.note_file(connection, record, digest, first_id)
                after = storage.append(connection, record, codes, ids).public
            return VectorsAdded(**vars(after), added=len(ids), first_id=first_id)

    def run_search(self, name: str, queries: np.ndarray, options: VectorOptions) -> builtins.list[Neighbours]:
        with self._database.read() as connection:
            loaded = self._load(connection, _require(connection, name))
        return search(HammingIndex.of(loaded.table), loaded.coder, queries, options)

    def run_encode(self, name: str, rows: np.ndarray) -> U8:
        with self._database.read() as connection:
            encoder = storage.read_encoder(connection, _require(connection, name))
        if encoder is None:
            raise InputError(f"The set {name!r} was made from ready-made codes, so it cannot encode vectors.")
        return encoder.encode(rows)

    def run_remove(self, name: str, ids: I64) -> VectorsRemoved:
        with self._database.write() as connection:
            before = _require(connection, name)
            after = storage.remove(connection, before, ids)
            if after.count == before.count:
                raise NotFoundError(f"The set {name!r} has none of these ids.")
        self._database.give_back_space()
        return VectorsRemoved(**vars(after.public), removed=before.count - after.count)

    def drop(self, name: str) -> VectorSet:
        with self._database.write() as connection:
            record = _require(connection, checked_name(name), even_damaged=True)
            storage.drop(connection, record)
        self._loaded.pop(record.id, None)
        self._database.give_back_space()
        return record.public

    def list(self) -> builtins.list[VectorSet]:
        with self._database.read() as connection:
            return [_trusted(*each).public for each in storage.read_sets(connection)]

    def check(self, report: CheckReport) -> CheckReport:
        """Add the damaged sets to what a check of the rest found."""
        problems = [*report.problems]
        with self._database.read() as connection:
            for record, intact in storage.read_sets(connection):
                try:
                    storage.read_encoder(connection, _trusted(record, intact))
                    if sum(len(ids) for _, ids in storage.read_codes(connection, record)) != record.count:
                        raise record.damaged()
                except CollectionError as error:
                    problems.append(str(error))
        return replace(report, problems=tuple(problems))

    def _load(self, connection: Connection, record: SetRecord) -> _Loaded:
        """Return a set as of this transaction or later. After an `add`, only the new blocks are read."""
        with self._loading:
            old = self._loaded.get(record.id)
            if old and (old.record.removals, old.record.count) >= (record.removals, record.count):
                return old
            if old is None or old.record.removals != record.removals:
                coder = VectorCoder(record.bits, storage.read_encoder(connection, record))
                old = _Loaded(record, coder, CodeTable.empty(record.bits, record.count, record.largest_id), 0)
            table = old.table
            for codes, ids in storage.read_codes(connection, record, old.last_block):
                table = table.extended(codes, ids)
            if table.count != record.count:
                raise record.damaged()
            new = _Loaded(record, old.coder, table, storage.last_block(connection, record))
            present = {each.id for each, _ in storage.read_sets(connection)}  # others may have dropped some
            self._loaded = {
                key: each for key, each in {**self._loaded, record.id: new}.items() if key in present
            }
            return new


def _trusted(record: SetRecord, intact: bool) -> SetRecord:
    if not intact:
        raise record.damaged()
    return record


def _find(connection: Connection, name: str, even_damaged: bool = False) -> SetRecord | None:
    for record, intact in storage.read_sets(connection):
        if record.name == name:
            return _trusted(record, intact or even_damaged)
    return None


def _require(connection: Connection, name: str, even_damaged: bool = False) -> SetRecord:
    if record := _find(connection, name, even_damaged):
        return record
    if not (names := [repr(record.name) for record, _ in storage.read_sets(connection)]):
        raise NotFoundError("This collection has no vectors yet: `seenit vectors add` adds some.")
    listed = ", ".join(names[:_MOST_NAMED]) + " and more" * (len(names) > _MOST_NAMED)
    raise NotFoundError(f"There is no set of vectors named {name!r}, only {listed}.")


def _coder_for(connection: Connection, record: SetRecord, addition: Addition) -> VectorCoder:
    reshapes = addition.bits not in (None, record.bits) or (addition.codes and record.dimensions is not None)
    if reshapes or addition.labels is not None:
        raise InputError(f"Bits, labels and ready-made codes shape a new set, and {record.name!r} exists.")
    return VectorCoder(record.bits, storage.read_encoder(connection, record))
