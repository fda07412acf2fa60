import os

import numpy as np
import pytest

import seenit
from seenit.draw.films import filming
from seenit.errors import InputError
from tests.pictures import picture


def film(path):
    with filming(path) as add:
        for frame in range(8):
            add(np.roll(picture(0), frame, axis=1), frame / 10)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_a_film_replaces_only_one_that_seenit_drew(tmp_path, suffix):
    film(path := tmp_path / f"film{suffix}")
    film(path)
    path.write_bytes(theirs := path.read_bytes().replace(b"seenit", b"others"))

    with pytest.raises(InputError, match="is kept"):
        film(path)
    assert path.read_bytes() == theirs


def test_a_video_whose_name_is_not_utf8_can_be_played(tmp_path):
    film(tmp_path / "film.mp4")
    path = (tmp_path / "film.mp4").rename(tmp_path / os.fsdecode(b"caf\xe9.mp4"))
    with seenit.open(tmp_path / "archive") as collection:
        assert collection.timeline(*collection.add(path).ids).playable
