"""An atlas on disk, so that a query from a cold start need not build one. It is rebuilt if lost."""

import json
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from sqlite3 import Connection
from typing import Any

import numpy as np

from seenit.codes.concepts import SIGNATURE_BITS
from seenit.codes.saving import replacing
from seenit.errors import NotFoundError
from seenit.places import storage
from seenit.places.atlas import Atlas, Scale
from seenit.places.graph import NEURAL_EVENTS, Graph
from seenit.places.language import LanguageModel
from seenit.places.layout import Layouts
from seenit.places.records import Settings, Tuning

FOLDER_NAME = "places"
_VERSION = 2  # of these files; others are rebuilt
_OWN = "ids", "places", "routes", "signatures", "readout_places", "readout_table"


def build(connection: Connection, settings: Settings) -> tuple[Atlas, Tuning]:
    from seenit.places.building import build_atlas  # it imports scipy, which queries never need
    from seenit.places.corpus import Corpus

    if not (order := storage.read_order(connection)):
        raise NotFoundError("This collection has no places yet: `seenit places learn` adds some.")
    ids, places, routes = zip(*order, strict=True)
    width = SIGNATURE_BITS // 8 if settings.neural else 0
    graphs, layouts, signatures = [], [], np.zeros((len(ids), width), np.uint8)
    for row, (_, codes) in enumerate(storage.read_codes(connection, ids)):
        graph = Graph.from_bytes(codes.graph)
        graphs.append(graph if settings.neural else graph[~NEURAL_EVENTS[graph.events]])
        layouts.append(codes.layout_array())
        signatures[row] = np.frombuffer(codes.signature.ljust(width), np.uint8, width)
    place_numbers = {name: number for number, name in enumerate(dict.fromkeys(places))}
    route_numbers = {name: number - 1 for number, name in enumerate(dict.fromkeys((None, *routes)))}
    corpus = Corpus.of(
        graphs,
        np.array([place_numbers[name] for name in places]),
        np.array([route_numbers[name] for name in routes]),
    )
    del graphs
    return build_atlas(list(place_numbers), np.array(ids), corpus, Layouts.of(layouts), signatures, settings)


class AtlasFiles:
    """The files of one revision: an .npy for each array, and a JSON file, written last, for the rest."""

    def __init__(self, collection: Path, revision: str) -> None:
        self._folder = collection / FOLDER_NAME
        self._prefix = f"{_VERSION}-{revision.encode().hex()}-"
        self._summary = self._folder / f"{self._prefix}atlas.json"

    def _path(self, name: str) -> Path:
        return self._folder / f"{self._prefix}{name}.npy"

    def save(self, atlas: Atlas, tuning: Tuning) -> None:
        arrays = {name: getattr(atlas, name) for name in _OWN} | vars(atlas.layouts) | vars(atlas.language)
        self._folder.mkdir(exist_ok=True)
        for name, array in arrays.items():
            with replacing(self._path(name)) as file:
                np.save(file, np.ascontiguousarray(array), allow_pickle=False)
        checksums = {name: zlib.crc32(np.ascontiguousarray(array).data) for name, array in arrays.items()}
        summary = {"names": atlas.names, "method": atlas.method, "scale": asdict(atlas.scale)}
        with replacing(self._summary) as file:
            file.write(json.dumps(summary | {"tuning": asdict(tuning), "checksums": checksums}).encode())
        self.delete(keep_own=True)

    def load(self) -> tuple[Atlas, Tuning] | None:
        """Map the files, or return None if any is missing or damaged."""
        try:
            summary = json.loads(self._summary.read_bytes())
            arrays = dict(self._mapped(summary["checksums"]))
            layouts = Layouts(arrays.pop("codes"), arrays.pop("table"))
            parts: dict[str, Any] = {name: arrays.pop(name) for name in _OWN}
            parts |= {
                "layouts": layouts,
                "language": LanguageModel(**arrays),
                "scale": Scale(**summary["scale"]),
            }
            return Atlas(summary["names"], method=summary["method"], **parts), Tuning(**summary["tuning"])
        except (OSError, ValueError, EOFError, KeyError, TypeError):
            return None

    def _mapped(self, checksums: dict[str, int]) -> Iterator[tuple[str, np.ndarray]]:
        for name, checksum in checksums.items():
            array = np.asarray(np.load(self._path(name), mmap_mode="r", allow_pickle=False))
            if zlib.crc32(array.data) != checksum:
                raise ValueError(name)
            yield name, array

    def exist(self) -> bool:
        return self._summary.exists()

    def delete(self, keep_own: bool = False) -> None:
        for path in self._folder.glob("[0-9]*"):
            if not (keep_own and path.name.startswith(self._prefix)):
                with suppress(OSError):  # Windows refuses while another process has it mapped
                    path.unlink()
