"""Floors on the recognition of real photos, with each query's item in the collection and without it.

The floors lie a query or two below what is measured, since rounding differs between CPUs.
"""

import csv

import pytest

import seenit

EVERY = {"objects": 4, "streets": 1, "stockholm": 2}  # the step through each set's queries


def rows(folder, name):
    with (folder / name).open(newline="") as file:
        return [row | {"file": folder / row["file"]} for row in csv.DictReader(file)]


def named(result):
    """The labels that an answer claims to see, best first."""
    return [hit.label for hit in result.hits] if result else []


@pytest.fixture(scope="module")
def catalogue(shared_data, tmp_path_factory):
    with seenit.open(tmp_path_factory.mktemp("real") / "db") as db:
        db.add([shared_data / name / "refs.csv" for name in EVERY], jobs=1)
        yield db


@pytest.fixture(scope="module")
def queries(shared_data):
    return {name: rows(shared_data / name, "queries.csv")[::step] for name, step in EVERY.items()}


@pytest.mark.parametrize(("name", "floor"), [("objects", 0.96), ("streets", 0.7), ("stockholm", 0.95)])
def test_an_item_that_is_present_is_named_first(catalogue, queries, name, floor):
    answers = [(row, named(catalogue.search(row["file"]))[:1]) for row in queries[name] if row["label"]]
    right = sum(first == [row["label"]] for row, first in answers)
    wrong = [(row["file"], first) for row, first in answers if first not in ([], [row["label"]])]
    assert right / len(answers) >= floor
    assert len(wrong) <= 1, wrong


def test_an_item_that_is_absent_is_not_taken_for_another(catalogue, queries, tmp_path):
    asked = [row for each in queries.values() for row in each]
    removed = sorted({row["label"] for row in asked} - {""})[::2]  # the rest stay, as look-alikes
    absent = [row for row in asked if row["label"] in ("", *removed)]
    catalogue.backup(tmp_path / "db")
    with seenit.open(tmp_path / "db") as db:
        db.remove(removed)
        answers = [(row, named(db.search(row["file"]))) for row in absent]
    # `also` names an item that really is in the background.
    false = [(row["file"], labels) for row, labels in answers if set(labels) - {row["also"]}]
    assert len(false) / len(absent) <= 0.025, false
