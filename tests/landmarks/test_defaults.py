"""What goes up unasked, and what a failed build leaves."""

import httpx
import pytest
from PIL import Image

from seenit.errors import InputError
from tests.landmarks.town import CENTRE, put_up, shot, street


def test_no_interface_sends_a_picture_unasked(local, serve, cli, tmp_path):
    put_up(local, street(range(4)))
    local.landmarks.build()
    Image.fromarray(shot(99, 5)).save(photo := tmp_path / "stranger.png")
    near, url = "{},{}".format(*CENTRE), serve()

    def command(*flags):
        return cli("landmarks", "search", url, photo, "--near", near, "--json", *flags).lines[0]["step"]

    def post(**params):
        with httpx.Client(base_url=url, transport=httpx.HTTPTransport()) as client:
            reply = client.post(
                "/v1/landmarks/search", params={"near": near, **params}, content=photo.read_bytes()
            )
        return reply.json()["step"]

    assert {local.landmarks.search(photo, CENTRE).step, command(), command("--no-picture"), post()} == {
        "features"
    }
    assert {command("--picture"), post(picture=True)} == {"picture"}
    with pytest.raises(InputError, match="True or False"):
        local.landmarks.search(photo, CENTRE, picture="no")


def test_a_new_region_size_takes_effect_after_an_interrupted_build(local):
    def interrupt(done, total):
        raise KeyboardInterrupt

    put_up(local, street(range(4)) | street(range(4, 8), east_m=5000))
    assert local.landmarks.build().regions == 2
    with pytest.raises(KeyboardInterrupt):
        local.landmarks.build(region_size=2, progress=interrupt)
    local.landmarks.build(region_size=2)
    assert max(region.landmarks for region in local.landmarks.regions()) < 4
    assert local.landmarks.build(region_size=2).learned == 0
