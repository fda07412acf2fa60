"""An index on disk, so that a query from a cold start need not build one. It is rebuilt if lost."""

import hashlib
import json
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, fields
from pathlib import Path
from sqlite3 import Connection
from typing import Any, Self

import numpy as np

from seenit.codes.concepts import SIGNATURE_BITS
from seenit.jit.arrays import I64, U8
from seenit.media.saving import read_array, replacing
from seenit.places import storage
from seenit.places.extending import Pictures, can_extend, extended
from seenit.places.familiarity import Familiarity
from seenit.places.graph import NEURAL_EVENTS, Graph
from seenit.places.index import Fit, PlaceIndex, ScoreScale
from seenit.places.language import LanguageModel
from seenit.places.layout import Layouts
from seenit.places.records import Settings, Tuning

FOLDER_NAME = "places"
_VERSION = 5  # of these files; others are rebuilt
_OWN = "ids", "places", "routes", "signatures", "readout_places", "readout_table", "familiar_places"


def build(
    connection: Connection, order: Sequence[storage.Row], settings: Settings, background: Callable[[], U8]
) -> tuple[PlaceIndex, Tuning]:
    from seenit.places.building import build_index  # it imports scipy, which queries never need
    from seenit.places.corpus import Corpus

    names, ids, places, routes = _numbered(order)
    graphs, layouts, signatures = _read(connection, ids, settings)
    corpus = Corpus.of(graphs, places, routes)
    del graphs
    return build_index(names, ids, corpus, layouts, signatures, settings, background)


def extend(
    connection: Connection, order: Sequence[storage.Row], settings: Settings, indexed: PlaceIndex
) -> PlaceIndex | None:
    """Add the pictures that are newer than the `indexed` ones, or return None if it is time to build anew."""
    names, ids, places, routes = _numbered(order)
    recent = ids > indexed.ids.max()
    if not recent.any():
        return indexed
    if not can_extend(indexed, places, routes, recent, settings):
        return None
    return extended(indexed, names, ids, places, routes, _read(connection, ids[recent], settings))


def _numbered(order: Sequence[storage.Row]) -> tuple[list[str], I64, I64, I64]:
    """Return the names of places, and each picture's id and the numbers of its place and route."""
    ids, places, routes, _ = zip(*order, strict=True)
    place_numbers = {name: number for number, name in enumerate(dict.fromkeys(places))}
    route_numbers = {name: number - 1 for number, name in enumerate(dict.fromkeys((None, *routes)))}
    return (
        list(place_numbers),
        np.array(ids),
        np.array([place_numbers[name] for name in places]),
        np.array([route_numbers[name] for name in routes]),
    )


def _read(connection: Connection, ids: I64, settings: Settings) -> Pictures:
    width = SIGNATURE_BITS // 8 if settings.neural else 0
    graphs, layouts, signatures = [], [], np.zeros((len(ids), width), np.uint8)
    for row, (_, codes) in enumerate(storage.read_codes(connection, ids.tolist())):
        graph = Graph.from_bytes(codes.graph)
        graphs.append(graph if settings.neural else graph[~NEURAL_EVENTS[graph.events]])
        layouts.append(codes.layout_array())
        signatures[row] = np.frombuffer(codes.signature.ljust(width), np.uint8, width)
    return graphs, Layouts.of(layouts), signatures


class IndexFiles:
    """The files of one index: an .npy for each array, and a JSON file, written last, for the rest.

    They are named after their last picture's id, and a digest of all that they were built from.
    """

    def __init__(self, collection: Path, order: Sequence[storage.Row], settings: Settings) -> None:
        self._folder = collection / FOLDER_NAME
        digest = hashlib.sha256(json.dumps([asdict(settings), order]).encode()).hexdigest()[:16]
        self.prefix = f"{_VERSION}-{max(order, default=[0])[0]}-{digest}-"
        self._summary = self._folder / f"{self.prefix}atlas.json"

    @classmethod
    def find(cls, collection: Path, order: Sequence[storage.Row], settings: Settings) -> Self | None:
        """Return the saved files, if nothing has changed since but that pictures were added."""
        for path in (collection / FOLDER_NAME).glob(f"{_VERSION}-*-atlas.json"):
            if (last := path.name.split("-")[1]).isdecimal():
                files = cls(collection, [row for row in order if row[0] <= int(last)], settings)
                if files._summary == path:
                    return files
        return None

    def _path(self, name: str) -> Path:
        return self._folder / f"{self.prefix}{name}.npy"

    def save(self, index: PlaceIndex, tuning: Tuning) -> None:
        arrays = {name: getattr(index, name) for name in _OWN} | vars(index.layouts) | vars(index.language)
        arrays |= vars(index.fit) | (vars(index.familiarity) if index.familiarity else {})
        self._folder.mkdir(exist_ok=True)
        for name, array in arrays.items():
            with replacing(self._path(name)) as file:
                np.save(file, np.ascontiguousarray(array), allow_pickle=False)
        checksums = {name: _checksum(np.ascontiguousarray(array)) for name, array in arrays.items()}
        summary = {"names": index.names, "method": index.method, "scale": asdict(index.scale)}
        summary |= {"tuning": asdict(tuning), "checksums": checksums}
        with replacing(self._summary) as file:
            file.write(json.dumps([zlib.crc32(json.dumps(summary).encode()), summary]).encode())
        delete(self._folder.parent, keep=self)

    def load(self) -> tuple[PlaceIndex, Tuning] | None:
        """Map the files, or return None if any is missing or damaged."""
        try:
            checksum, summary = json.loads(self._summary.read_bytes())
            if zlib.crc32(json.dumps(summary).encode()) != checksum:
                return None
            arrays = dict(self._mapped(summary["checksums"]))
            layouts = Layouts(arrays.pop("codes"), arrays.pop("table"))
            parts: dict[str, Any] = {name: arrays.pop(name) for name in _OWN}
            familiar = [arrays.pop(field.name) for field in fields(Familiarity) if field.name in arrays]
            parts |= {
                "familiarity": Familiarity(*familiar) if familiar else None,
                "layouts": layouts,
                "fit": Fit(*(arrays.pop(field.name) for field in fields(Fit))),
                "language": LanguageModel(**arrays),
                "scale": ScoreScale(**summary["scale"]),
            }
            index = PlaceIndex(summary["names"], method=summary["method"], **parts)
            return index, Tuning(**summary["tuning"])
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def _mapped(self, checksums: dict[str, int]) -> Iterator[tuple[str, np.ndarray]]:
        for name, checksum in checksums.items():
            array = np.asarray(read_array(self._path(name)))
            if _checksum(array) != checksum:
                raise ValueError(name)
            yield name, array


def _checksum(array: np.ndarray) -> int:
    """It covers what the file's header says too."""
    return (
        zlib.crc32(array.data, zlib.crc32(f"{array.dtype.str} {array.shape}".encode()))
        if array.flags.c_contiguous
        else -1
    )


def delete(collection: Path, keep: IndexFiles | None = None, unfinished: bool = False) -> None:
    """Delete the indexes, and if asked the `unfinished` files of a save, which a kill leaves behind."""
    folder = collection / FOLDER_NAME
    for path in [*folder.glob("[0-9]*"), *(folder.glob(".*.tmp") if unfinished else ())]:
        if not (keep and path.name.startswith(keep.prefix)):
            with suppress(OSError):  # Windows refuses while another process has it mapped
                path.unlink()
