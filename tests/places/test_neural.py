"""The `neural` extra, with a small random network in a folder, so that nothing is downloaded."""

import numpy as np
import pytest

from seenit.codes import neural
from seenit.errors import InputError
from tests.pictures import picture


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.Dinov2Config(
        hidden_size=384, num_hidden_layers=1, num_attention_heads=6, mlp_ratio=1
    )
    folder = tmp_path_factory.mktemp("network")
    transformers.Dinov2Model(config).save_pretrained(folder)
    return folder


def test_it_can_be_turned_on_and_off_for_places_already_learned(local, network):
    local.places.learn(picture(0), place="hall")
    local.places.learn(picture(1), place="attic", neural=network)
    answer = local.places.locate(picture(0), concepts=True)

    assert answer.place == "hall"
    assert np.shape(answer.concepts["objects"]) == (14, 18)
    assert {"signature", "objects inside bands"} <= set(local.places.tuning().weights)
    assert local.check()

    local.places.learn(picture(2), place="cellar", neural=False)
    assert "signature" not in local.places.tuning().weights
    assert local.places.locate(picture(1)).place == "attic"


def test_without_the_extra_it_says_what_to_install(local, monkeypatch):
    monkeypatch.setattr(neural, "installed", lambda: False)
    with pytest.raises(InputError, match=r"seenit\[neural\]"):
        local.places.learn(picture(0), place="hall", neural=True)
    assert local.places.settings().neural is None
