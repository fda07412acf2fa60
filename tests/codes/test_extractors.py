"""A model names its extractor, so that a later release can add another and old collections still answer."""

import io
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from skimage import data

import seenit
from seenit import InputError, Model
from seenit.codes import views
from seenit.codes.recipe import EXTRACTOR, FIRST_EXTRACTOR, Extractor
from seenit.features.extract import extract
from seenit.store.database import Database
from seenit.wire.bits import BitReader, BitWriter
from seenit.wire.header import Kind, digest_of, read_header, write_header

SECOND = Extractor(FIRST_EXTRACTOR.name, 2)
LATER = Model(Model.shipped().parts | {EXTRACTOR: SECOND.to_part()})


def test_each_collection_keeps_its_extractor_when_another_is_shipped(tmp_path, monkeypatch):
    photo, negatives = data.camera(), []

    def of_negative(photo, recipe, count, to_store):
        negatives.append(photo)
        return extract(255 - photo.grey, photo.region, count)

    with seenit.open(tmp_path / "old") as old:
        old.add(photo, label="old")
    monkeypatch.setitem(views.EXTRACTORS, SECOND, of_negative)
    monkeypatch.setattr(Model, "shipped", lambda: LATER)
    with seenit.open(tmp_path / "old") as old, seenit.open(tmp_path / "new") as new:
        assert old.search(photo[40:]).verdict == old.search(photo[40:], budget=2048).verdict == "match"
        assert not negatives
        new.add(photo, label="new")
        assert len(negatives) == 1
        assert old.info().model != new.info().model  # by which a client picks the model to fetch


def test_a_packet_of_another_extractor_is_refused():
    assert digest_of(Model.shipped(), "local") == int(Model.shipped().digest("local")[:4], 16)  # as released
    for sender, receiver in (LATER, Model.shipped()), (Model.shipped(), LATER):
        write_header(writer := BitWriter(), Kind.QUERY, sender)
        read_header(BitReader.of(writer.to_bytes()), Kind.QUERY, Model.from_bytes(sender.to_bytes()))
        with pytest.raises(InputError, match="another model"):
            read_header(BitReader.of(writer.to_bytes()), Kind.QUERY, receiver)


@pytest.mark.parametrize(("part", "problem"), [(SECOND.to_part(), "upgrade seenit"), ({}, "damaged")])
def test_an_unknown_extractor_is_refused(part, problem):
    with pytest.raises(InputError, match=problem):
        seenit.compare(data.camera(), data.camera(), Model(LATER.parts | {EXTRACTOR: part}))


@pytest.mark.parametrize("damaged", [False, True])
def test_the_upgrade_names_the_extractor_unless_the_model_is_damaged(tmp_path, damaged):
    def stored(statement="SELECT 1"):
        with closing(sqlite3.connect(tmp_path / "collection/seenit.sqlite")) as connection, connection:
            connection.execute(statement)
            return connection.execute("SELECT data FROM model").fetchone()[0]

    with tarfile.open(Path(__file__).parents[1] / "formats/format-1.tar.xz") as tar:
        tar.extractall(tmp_path, filter="data")
    before = stored(f"UPDATE model SET checksum = checksum + {damaged:d}")
    Database(tmp_path / "collection").close()
    assert ("extractor/version" in np.load(io.BytesIO(stored()))) != damaged
    assert Model.from_bytes(stored()).digests == Model.from_bytes(before).digests
