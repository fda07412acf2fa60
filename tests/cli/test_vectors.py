import json

import numpy as np
import pytest

from seenit import ITQ
from seenit.cli.app import run


@pytest.fixture
def vectors(tmp_path, monkeypatch, capsys):
    """Run `seenit vectors` among a few files, and return its status, its JSON lines and its errors."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((300, 100))
    np.save("rows.npy", rows)
    np.save("queries.npy", rows[[5, 200]] + rng.normal(0, 0.05, (2, 100)))
    np.save("ids.npy", 1000 + np.arange(300))
    np.save("packed.npy", rng.integers(256, size=(50, 9), dtype=np.uint8))

    def command(line):
        status = run(["vectors", *line.split(), "--json"])
        printed = capsys.readouterr()
        return status, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return command


def test_add_search_and_remove(vectors):
    assert vectors("add db rows.npy --ids ids.npy")[1][0]["bits"] == 96
    for options in ("--top 3", "--top 3 --rerank", "--radius 96 --top 3"):
        status, lines, _ = vectors(f"search db queries.npy {options}")
        assert status == 0
        assert [(line["query"], line["ids"][0], len(line["ids"])) for line in lines] == [
            (0, 1005, 3),
            (1, 1200, 3),
        ]
    assert vectors("remove db 1005")[1][0]["removed"] == 1
    assert [line["ids"] for line in vectors("search db queries.npy --radius 10")[1]] == [[], [1200]]
    assert vectors("add db queries.npy")[1][0]["first_id"] == 1300
    assert vectors("remove db --ids ids.npy")[1][0]["codes"] == 2
    assert vectors("search db --like 1301 --top 1")[1] == [{"query": 1301, "ids": [1301], "distances": [0]}]
    np.save("opposite.npy", -np.load("queries.npy"))
    assert vectors("search db opposite.npy --radius 10")[0] == 1
    assert vectors("drop db default")[1][0]["codes"] == 2
    assert vectors("list db")[1] == []


def test_codes_are_those_of_the_library(vectors):
    labels = np.array(["cat", "dog", "eel"] * 100)
    np.save("labels.npy", labels)
    vectors("add db rows.npy --bits 32 --labels labels.npy")
    vectors("encode db rows.npy codes.npy")
    assert np.array_equal(np.load("codes.npy"), ITQ(32).fit_transform(np.load("rows.npy"), labels))


def test_ready_made_codes(vectors):
    vectors("add db packed.npy --codes")
    assert vectors("list db")[1] == [{"name": "default", "codes": 50, "bits": 72, "dimensions": None}]
    assert vectors("search db packed.npy --top 1")[1][7] == {"query": 7, "ids": [7], "distances": [0]}


@pytest.mark.parametrize("dtype", ["<f2", ">f4", "<i2"])
def test_any_type_and_order_gives_the_same_results(vectors, dtype):
    rows = (np.load("rows.npy") * 20).round()
    np.save("plain.npy", rows)
    np.save("other.npy", np.asfortranarray(rows, dtype))
    vectors("add db plain.npy")
    assert vectors("search db other.npy") == vectors("search db plain.npy")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("add new packed.npy", "say that they are codes"),
        ("add new rows.npy --codes", "uint8"),
        ("add new absent.npy", "does not exist"),
        ("add new objects.npy", "plain array"),
        ("add new short.npy", "not a whole .npy"),
        ("add rows.npy queries.npy", "is a file"),
        ("add db rows.npy --bits 64", "shape a new set"),
        ("add db queries.npy --ids ids.npy", "2 codes but 300 ids"),
        ("search db packed.npy", "9 dimensions, but 100"),
        ("search db rows.npy --rerank --radius 3", "does not go with"),
        ("search absent rows.npy", "no collection"),
        ("search db rows.npy --set other", "only 'default'"),
        ("remove db 777", "none of these ids"),
        ("encode db rows.npy rows.npy", "destroy"),
        ("encode db queries.npy rows.npy", "is kept"),
    ],
)
def test_mistakes_are_explained_and_lose_nothing(vectors, tmp_path, line, message):
    np.save("objects.npy", np.array([{}]))
    (tmp_path / "short.npy").write_bytes((tmp_path / "rows.npy").read_bytes()[:5000])
    vectors("add db rows.npy --bits 16")
    status, _, error = vectors(line)
    assert status == 2
    assert message in error
    assert vectors("list db")[1][0]["codes"] == 300
