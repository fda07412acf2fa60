"""Requests generated from the OpenAPI description, well-formed and not, never break the server."""

import json
import os
import subprocess
import sys

import httpx

import seenit
from tests.pictures import jpeg


def test_schemathesis_finds_no_server_error(local, serve, tmp_path):
    for seed in range(3):
        local.add(jpeg(seed), label=str(seed), metadata={"n": seed}, position=(seed, seed))
    examples = os.environ.get("SEENIT_FUZZ_EXAMPLES")  # set it for a thorough run
    options = ["--checks", "not_a_server_error", "--seed", "0", "--max-examples", examples or "5"]
    options += ["--phases", "coverage,fuzzing" if examples else "fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{serve()}/openapi.json", *options]

    fuzzing = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    print(fuzzing.stdout, fuzzing.stderr)
    assert fuzzing.returncode == 0
    assert local.check()


def test_odd_options_beside_a_real_photo_give_no_server_error(local, serve):
    """Generated bodies are never photos, so schemathesis stops short of these."""
    photo, huge = jpeg(0), str(2**70)
    local.add(photo, position=(0, 0))
    nested = ['{"a":' * depth + "1" + "}" * depth for depth in (150, 300, 1500)]
    objects = [
        *nested,
        r'{"\ud800": "\ud800"}',
        '{"a": NaN}',
        f'{{"a": {"9" * 5000}}}',
        f'{{"a": {huge}}}',
        "[]",
    ]
    positions = ["nan,0", "inf,0", "90,180", "1e400,1", "1", ""]
    searches = [{"top": huge, "unverified": True}, {"top": huge, "similar": True}, {"top": 0}]
    searches += [{"box": box} for box in ("nan,0,1,1", "0,0,1e308,1e308", "1e308,0,1e308,99", "0,0,16,16")]
    searches += [{"near": "0,0", "radius": radius} for radius in ("nan", "1e308", "1e-320")]
    searches += [{"near": each} for each in positions] + [
        {"where": each} for each in [*objects, "=", "\0=\0"]
    ]
    searches += [{"where": json.dumps({str(key): 1 for key in range(1200)})}]
    forms = [{"metadata": each} for each in objects] + [{"position": each} for each in positions]
    forms += [{"label": "\0"}, {"label": "x" * 5000}, {"source": "\0"}]
    entries = [f'"metadata": {each}' for each in objects] + [f'"item": {huge}', r'"source": "\ud800"']

    with httpx.Client(base_url=f"{serve()}/v1", transport=httpx.HTTPTransport()) as client:
        replies = []
        for params in searches:
            replies += [
                client.post("search", params=params, content=photo),
                client.get("items", params=params),
            ]
        for form in forms:
            replies += [client.post("items", data=form, files={"photo": photo}), client.get("items")]
        for entry in entries:
            form = {"entries": f'[{{"photo": 0, {entry}}}]'}
            replies.append(client.post("batches", data=form, files={"photos": photo}))
            edit = {"content": f"{{{entry}}}", "headers": {"Content-Type": "application/json"}}
            replies.append(client.patch("items/1", **edit))

    assert [str(reply.request.url)[:80] for reply in replies if reply.is_server_error] == []
    with seenit.open(serve()) as remote:
        assert remote.list() == local.list()
