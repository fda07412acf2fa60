"""Batches of photos, as the web page sends them."""

import json

import httpx

from tests.pictures import jpeg


def test_a_batch_names_its_files_as_single_uploads_are_named(local, serve):
    entries = json.dumps([{"photo": number, "filename": "covers/image.jpg"} for number in range(3)])
    files = [("photos", content) for content in (jpeg(0), jpeg(1), b"words")]

    with httpx.Client(base_url=f"{serve()}/v1", transport=httpx.HTTPTransport(), timeout=60) as client:
        client.post("items", files={"photo": ("covers/image.jpg", jpeg(0))})
        first, again = (
            client.post("batches", data={"entries": entries}, files=files).json() for _ in range(2)
        )

    assert [outcome["status"] for outcome in first] == ["unchanged", "added", "skipped"]
    assert [outcome["status"] for outcome in again] == ["unchanged", "unchanged", "skipped"]
    assert len(local) == 2
