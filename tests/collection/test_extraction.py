"""Worker processes change how long an add takes, and nothing else."""

import subprocess
import sys
import time
from contextlib import closing

import pytest
from PIL import Image

from seenit.collection import extraction
from seenit.ingest.preparing import CHUNK_BYTES, Preparer, chunks
from seenit.records.items import Outcome, Upload
from tests.pictures import jpeg, save


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def plain(prepared):
    return [
        each if isinstance(each, Outcome) else (vars(each.upload), vars(*each.views), each.recorded_position)
        for each in prepared
    ]


def test_a_worker_gives_the_same_bits_and_errors_and_may_die(collection, photos, monkeypatch):
    monkeypatch.setattr(extraction, "LONG_RUN", 1)
    exif = Image.Exif()
    exif[0x8825] = {1: "S", 2: (33.0, 30.0, 0.0), 3: "E", 4: (151.0, 15.0, 0.0)}
    given = [photos / "0.jpg", b"words", b"", photos / "missing.jpg", jpeg(1, exif=exif), jpeg(2)]
    uploads = [Upload(photo, f"number {number}") for number, photo in enumerate(given)]
    expected = plain(Preparer(collection).prepare_all(uploads))

    with closing(collection.preparer(jobs=2)) as preparer:
        assert plain(preparer.prepare_all(uploads)) == expected
        wait_until(lambda: preparer._idle)
        (worker,) = preparer._idle
        with monkeypatch.context() as patch:
            patch.setattr("seenit.codes.pictures.describe", None)  # so only the worker can have done it
            assert plain(preparer.prepare_all(uploads)) == expected
        worker.process.kill()
        assert plain(preparer.prepare_all(uploads)) == expected


def test_workers_end_when_the_photos_stop_and_return_with_them(collection, monkeypatch):
    monkeypatch.setattr(extraction, "LONG_RUN", 1)
    monkeypatch.setattr(extraction, "IDLE_S", 0.5)
    with closing(collection.preparer(jobs=2)) as preparer:
        preparer.prepare_all([Upload(jpeg(0))])
        (first,) = preparer._workers
        wait_until(lambda: first.process.poll() == 0)
        preparer.prepare_all([Upload(jpeg(0))])
        (second,) = preparer._workers
    assert second.process.poll() is not None


def test_a_script_needs_no_main_guard(tmp_path):
    for seed in range(20):
        save(tmp_path / "photos" / f"{seed}.jpg", seed)
    script = """
import seenit.collection.extraction
seenit.collection.extraction.LONG_RUN = 1
print("begun")
print(seenit.open("shop").add("photos", jobs=2))
"""
    (tmp_path / "script.py").write_text(script)
    ran = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "begun\n<AddReport: 20 added>\n")
    assert "Traceback" not in ran.stderr


@pytest.mark.parametrize("most", [0, 1, 2, 99])
def test_chunks_keep_the_order_and_leave_a_large_file_alone(most):
    sizes = [1, 2, 3, CHUNK_BYTES, 4, 5 * CHUNK_BYTES, 5, 6]
    found = list(chunks(sizes, int, most))
    assert [size for chunk in found for size in chunk] == sizes
    assert all(len(chunk) == 1 or (len(chunk) <= most and sum(chunk) < CHUNK_BYTES) for chunk in found)
    assert most < 2 or found[-1] == [5, 6]
