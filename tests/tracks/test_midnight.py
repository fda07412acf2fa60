"""Clock times without a date."""

import numpy as np
import pytest

from seenit.errors import InputError
from seenit.tracks.files import ReadOptions, TrackFile
from seenit.tracks.reading import read_queries

HOUR, DAY = 3600, 86400


def table(rows, name="file.csv"):
    """Rows of (object, true seconds). x holds the true time, and the clock forgets the day."""
    lines = (f"{who},{t // HOUR % 24}:{t // 60 % 60:02}:{t % 60:02},{t},0\n" for who, t in rows)
    return TrackFile(name, ("id,time,x,y\n" + "".join(lines)).encode())


def samples(*files):
    return np.concatenate([track.samples for track in read_queries(files, ReadOptions())[0].tracks])


def walker(who, start, end, step=1):
    return [(who, t) for t in range(start, end, step)]


NIGHT = walker(1, DAY - 90, DAY - 30) + walker(2, DAY - 20, DAY + 20) + walker(3, DAY + 30, DAY + 90)
WHOLE_DAY = walker(1, 0, DAY, 600) + walker(2, 0, DAY, 600)
CASES = {
    "in order": NIGHT,
    "newest first": NIGHT[::-1],
    "sorted by the clock": sorted(NIGHT, key=lambda row: row[1] % DAY),
    "shuffled": np.random.default_rng(0).permutation(NIGHT).tolist(),
    "nobody there at midnight": walker(1, DAY - 900, DAY - 800) + walker(2, DAY + 800, DAY + 900),
    "three days, in several batches": walker(1, 9 * HOUR, 3 * DAY, 30),
    "a night shift, by object": walker(1, 18 * HOUR, 32 * HOUR, 2 * HOUR)
    + walker(2, 25 * HOUR, 31 * HOUR, 600),
    "a late row at midnight": [(1, DAY - 2), (1, DAY), (2, DAY - 1), (1, DAY + 1), (2, DAY + 1)],
    "one whole day, by object": WHOLE_DAY,
    "one whole day, shuffled": np.random.default_rng(0).permutation(WHOLE_DAY).tolist(),
    "morning and evening": walker(1, 6 * HOUR, 7 * HOUR, 60) + walker(1, 21 * HOUR, 22 * HOUR, 60),
    "a long day, by object": walker(1, 8 * HOUR, 22 * HOUR, 600) + walker(2, 8 * HOUR, 22 * HOUR, 600),
}


@pytest.mark.parametrize("case", CASES)
def test_times_are_the_true_ones(case):
    read = samples(table(CASES[case]))
    assert len(read) == len(CASES[case])
    assert read[:, 0].tolist() == read[:, 1].tolist()


@pytest.mark.parametrize(
    "clocks",
    [
        ("11:58 PM", "11:59 PM", "12:00 AM", "12:01 AM"),
        ("23:58", "23:59", "00:00", "00:01"),
        ("59:58.0", "59:59.0", "00:00.0", "00:01.0"),
    ],
)
def test_other_clocks_keep_their_order(clocks):
    text = "time,x,y\n" + "".join(f"{clock},{x},0\n" for x, clock in enumerate(clocks))
    read = samples(TrackFile("file.csv", text.encode()))
    assert read[:, 1].tolist() == [0, 1, 2, 3]
    assert len(set(np.diff(read[:, 0]))) == 1


def test_a_camera_that_starts_after_midnight_joins_the_others():
    read = samples(table(walker(1, DAY + 5, DAY + 9), "hall.csv"), table(NIGHT, "door.csv"))
    assert read[:, 0].tolist() == read[:, 1].tolist()


def test_days_that_cannot_be_told_apart_are_refused():
    rows = (
        walker(2, 600, DAY - 600, 7200) + walker(3, 15 * HOUR, 16 * HOUR, 60) + walker(1, DAY - 20, DAY + 20)
    )
    with pytest.raises(InputError, match="column 'date'"):
        samples(table(rows))
