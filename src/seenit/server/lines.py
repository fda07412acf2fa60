"""Answering with one JSON object a line, so that long work can tell of its progress."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from seenit.errors import SeenitError
from seenit.server.problems import Problem

LINES = "application/x-ndjson"


def streamed(records: Iterator[Any]) -> Response:
    """Send dataclasses as they come. A list of them goes in one piece, as each costs a change of threads."""
    started = chain([next(records)], records)  # so that a failure to start gets its status
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}  # or nginx would hold the lines back
    return StreamingResponse(_lines(started), headers=headers, media_type=LINES)


def _lines(records: Iterator[Any]) -> Iterator[str]:
    try:
        for record in records:
            yield "".join(map(_line, record if isinstance(record, list) else [record]))
    except SeenitError as error:
        yield _line(Problem.of(error))


def _line(record: Any) -> str:
    return json.dumps(asdict(record)) + "\n"
