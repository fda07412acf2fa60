"""A served collection's forecast, and reading its pictures again."""

from collections.abc import Iterator, Mapping
from typing import Any

from seenit.client.lines import stream_records
from seenit.client.transport import Transport
from seenit.errors import InputError
from seenit.records.forecasts import Forecast
from seenit.records.rereading import RereadReport, RereadRequest
from seenit.records.steps import Steps


def stream_forecast(transport: Transport, params: Mapping[str, Any]) -> Iterator[Steps | Forecast]:
    return stream_records(transport, "GET", "forecast", Steps, Forecast, params=params)


def stream_reread(transport: Transport, request: RereadRequest) -> Iterator[Steps | RereadReport]:
    if request.model is not None or request.look_in or request.from_thumbnails:
        raise InputError(
            "A server opens no path for a request and keeps its model while it runs: "
            "run `seenit reread` on the collection's folder."
        )
    return stream_records(transport, "POST", "reread", Steps, RereadReport)
