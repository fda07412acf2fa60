"""A search's result as it is sent. A worker process writes it, and the server passes it on unread."""

from collections.abc import Callable
from typing import NamedTuple, Self

from pydantic import TypeAdapter

from seenit.records.options import SearchRequest
from seenit.records.results import Result

_RESULT = TypeAdapter(Result)


class Answered(NamedTuple):
    verdict: str
    json: bytes  # of the `Result`

    @classmethod
    def by(
        cls, search: Callable[[bytes, SearchRequest], Result], photo: bytes, request: SearchRequest
    ) -> Self:
        result = search(photo, request)
        return cls(result.verdict, _RESULT.dump_json(result))


RunSearch = Callable[[bytes, SearchRequest], Answered]
