"""Compiling ahead of use, by the list of kernels."""

import numba
import numpy as np
import pytest

import seenit
from seenit.jit import cache_files, listing, warming
from seenit.jit.kernels import lowest_bit
from seenit.jit.listing import ListedKernel, described, listed_kernels, name_of

NAME = name_of(lowest_bit)


@pytest.fixture
def listed(tmp_path, monkeypatch):
    """A list for the test to fill, and a cache that has nothing."""
    kernels = []
    monkeypatch.setattr(warming, "listed_kernels", lambda: kernels)
    monkeypatch.setattr(cache_files, "_folders", lambda *_, make=False: [tmp_path])
    monkeypatch.setattr(cache_files, "_writable", lambda *_: tmp_path)
    monkeypatch.delitem(vars(lowest_bit), "_made", raising=False)
    yield kernels
    vars(lowest_bit).pop("_made", None)


def test_warm_compiles_what_is_missing_and_passes_over_what_no_longer_fits(listed, cli):
    listed += [ListedKernel(None, NAME, [kind]) for kind in ("int64", "float64")]
    listed += [ListedKernel(None, f"{NAME}_that_has_gone", [])]
    (first,) = cli("warm", "--jobs", 1, "--json").lines
    del lowest_bit._made
    again = seenit.warm(jobs=1)
    assert (first["kernels"], first["compiled"], again.kernels, again.compiled) == (1, 1, 1, 0)
    assert (lowest_bit(8), lowest_bit.dispatcher.stats.cache_hits[numba.int64,]) == (3, 1)


def test_warm_fails_if_its_work_cannot_be_kept(listed, monkeypatch, tmp_path):
    listed += [ListedKernel(None, NAME, ["int64"])]
    for folder, advice in ((None, "NUMBA_CACHE_DIR"), (tmp_path, "make room")):
        monkeypatch.setattr(cache_files, "_writable", lambda *_, folder=folder: folder)
        monkeypatch.setattr(cache_files.CacheFile, "write", lambda *_: None)
        with pytest.raises(seenit.SeenitError, match=advice):
            seenit.warm()
    with pytest.raises(seenit.InputError, match="jobs"):
        seenit.warm(jobs=0)


def test_a_first_add_leaves_the_kernels_of_search_to_the_other_cores(listed, monkeypatch):
    listed += [ListedKernel("add", NAME, ["int64"]), ListedKernel("search", NAME, ["int32"])]
    listed += [ListedKernel("tracks", NAME, ["int16"])]
    started, start = [], warming._start_helper
    monkeypatch.setattr(warming, "usable_cores", lambda: 3)
    monkeypatch.setattr(warming, "_helped", set())
    monkeypatch.setattr(
        warming, "_start_helper", lambda *words: started.append(words) or start(words[0], "none")
    )
    assert lowest_bit(8) == 3
    assert len(started) == 2
    del lowest_bit._made
    warming._help(None, *started[0][1:])
    ready = [lowest_bit.dispatcher.file_of(each.signature).exists() for each in listed]
    assert ready == [True, True, False]


def test_the_list_holds_every_kind_of_argument():
    record = np.dtype([("row", "u1"), ("weight", "f8")], align=True)
    grid = np.zeros((2, 3), np.float32)
    values = [1, 1.5, True, None, b"", np.uint8(1), grid, grid.T, grid[:, ::2], np.frombuffer(b"a", bool)]
    values += [(grid, 1), (1, 2), np.zeros(1, record), np.zeros(1, "u1,f8"), np.linalg.eigh(np.eye(2))]
    types = tuple(map(numba.typeof, values))
    assert ListedKernel(None, NAME, [*map(described, types)]).signature == types


def test_the_list_is_of_todays_kernels():
    """If this fails, run `make kernels`."""
    assert len(list(warming._tasks(listed_kernels()))) == len(listing.LIST.read_text().splitlines())
    assert {each.job for each in listed_kernels()} == {"add", "search", "tracks", None}
