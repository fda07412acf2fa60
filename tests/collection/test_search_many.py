"""Many searches at once, and their results as tables and in notebooks."""

import base64
import io
import itertools
import pickle
import re
import threading
import weakref

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import seenit
from seenit.collection.streaming import search_each
from seenit.errors import InputError, RemoteError
from seenit.records.recent import keep_photo, kept_photo
from seenit.records.results import Hit, Result
from tests.stores import small, zipped


def test_any_source_in_order_and_past_bad_photos(db, tmp_path):
    one, two = (db.add(small(seed), metadata={"price": seed}).ids[0] for seed in (1, 2))
    (tmp_path / "in.zip").write_bytes(zipped({"2.jpg": small(2), "x.jpg": b"no"}))

    def photos():
        yield from (small(1), tmp_path / "gone.jpg", tmp_path / "in.zip", None, tmp_path / "gone.csv")
        with Image.open(io.BytesIO(small(2))) as image:
            yield image

    results = list(db.search_many(photos(), jobs=2, top=1))
    assert [each.hits[0].id if each else None for each in results] == [one, None, two, *[None] * 3, two]
    assert [bool(each.error) for each in results] == [not each for each in results]
    assert results[3].error == f"{tmp_path}/in.zip/x.jpg is not in a photo format that seenit reads."
    with pytest.raises(InputError, match="top"):
        db.search_many([], top=0)

    frame = seenit.to_dataframe(results)
    assert frame["query_index"].tolist() == list(range(7))
    assert frame["verdict"].notna().tolist() == frame["error"].isna().tolist()
    assert (str(frame["id"].dtype), frame["metadata.price"].sum()) == ("Int64", 5)
    assert seenit.to_dataframe(db, "pyarrow")["id"].to_pylist() == [one, two]
    again = db.search_many(pd.DataFrame({"file": ["2.jpg"]}), root=tmp_path / "in.zip")
    assert [each.query for each in again] == [f"{tmp_path}/in.zip/2.jpg"]


def test_an_endless_source_is_read_only_a_little_ahead():
    taken, second_is_done, buffer = itertools.count(), threading.Event(), np.zeros((1, 1))

    def photos():
        for buffer[0, 0] in taken:
            yield buffer

    def search(photo):
        assert photo[0, 0] or second_is_done.wait(30)
        second_is_done.set()
        return Result("none", float(photo[0, 0]))

    results = itertools.islice(search_each(search, photos(), jobs=2), 100)
    assert [each.confidence for each in results] == list(range(100))
    assert next(taken) <= 104


def test_a_failure_of_the_source_or_the_server_ends_it_in_its_turn():
    def photos():
        yield from (b"1", b"2")
        raise KeyError

    def lost(photo):
        raise RemoteError("lost")

    results = search_each(lambda _: Result("none", 0), photos(), jobs=2)
    assert len([next(results), next(results)]) == 2
    with pytest.raises(KeyError):
        next(results)
    with pytest.raises(RemoteError):
        next(search_each(lost, [b"1", b"2"], jobs=2))


def test_results_do_not_hold_their_photos():
    results, photos = [Result("none", 0) for _ in range(100)], []
    for result in results:
        keep_photo(result, photo := np.zeros(1))
        photos.append(weakref.ref(photo))
    assert kept_photo(result) is photo
    assert sum(each() is not None for each in photos) == 64
    del results, result, photo
    assert all(each() is None for each in photos)


def test_a_notebook_shows_the_outlined_photo_and_text_as_text(local, tmp_path):
    local.add(small(1), label="<img src=x>", metadata={"<b>": "</table>"})
    (path := tmp_path / "<i>.jpg").write_bytes(small(1))
    in_memory, from_file = local.search(small(1), box=(0, 0, 150, 110)), local.search(path, budget=4000)
    for html in (in_memory._repr_html_(), pickle.loads(pickle.dumps(from_file))._repr_html_()):
        assert (html.count("<img"), html.count("</table>"), html.count("<i>")) == (1, 1, 0)
        drawing = base64.b64decode(re.search(r"base64,([^\"]+)", html)[1]).decode()
        corners = re.search(r'points="([^"]+)', drawing)[1].replace(",", " ").split()
        assert np.allclose(np.float64(corners), [0, 0, 480, 0, 480, 360, 0, 360], atol=15)
    path.unlink()
    assert "<img" not in from_file._repr_html_()


def test_a_key_with_numbers_and_text_becomes_text():
    hits = tuple(Hit(1, None, None, {"size": each}) for each in (12, "XL"))
    table = seenit.to_dataframe([Result("match", 1, hits), Result("none", 0)], "pyarrow")
    assert table["metadata.size"].to_pylist() == ["12", "XL", None]
    assert table["rank"].to_pylist() == [1, 2, None]
