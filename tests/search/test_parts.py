"""When a part of a page may speak for the whole."""

from types import SimpleNamespace

import numpy as np
import pytest

from seenit.codes.local import NO_FEATURES
from seenit.index.snapshot import Reference
from seenit.records.results import StoredView
from seenit.search import parts
from seenit.search.decide import Decision


@pytest.mark.parametrize(
    ("odds", "shown", "stands"),
    [(1.0, (0, 0, 1000, 800), False), (4.0, (0, 0, 1000, 800), True), (1.0, (500, 0, 500, 400), True)],
)
def test_a_doubtful_strip_stands_only_if_the_rest_of_its_page_is_out_of_view(
    odds, shown, stands, monkeypatch
):
    monkeypatch.setattr(parts, "decide", lambda attempts, _: Decision("match", 1.0, list(attempts), []))
    view = StoredView(2, 1, (500, 800), page=1, region=(500, 0, 500, 800), picture_size=(1000, 800), whole=1)
    strip = SimpleNamespace(reference=Reference(view, NO_FEATURES), odds=odds, query_from_picture=np.eye(3))
    assert bool(parts.decide_by_wholes([strip], None, shown).matches) == stands
