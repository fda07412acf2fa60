"""The query parameters that routes share."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import QueryParams

from seenit.records.options import Filter, SearchRequest, numbers
from seenit.server.routing import json_object


class FilterQuery(BaseModel):
    where: list[str] | None = Field(
        None, description="`KEY=VALUE`, or a JSON object, that the label or metadata must match"
    )
    near: str | None = Field(None, description="`LAT,LON`: leave out items that lie elsewhere")
    radius: float | None = Field(None, description="Metres from `near`; 1,000 by default")

    def filter(self) -> Filter:
        wanted: dict[str, list[Any]] = {}
        for condition in self.where or ():
            key, equals, value = condition.partition("=")
            given = {key: value} if equals and not key.startswith("{") else json_object(condition, "where")
            for key, values in given.items():
                wanted.setdefault(key, []).extend(values if isinstance(values, list) else [values])
        return Filter.of(wanted, numbers(self.near, "`near`", "LAT,LON"), self.radius)


class SearchQuery(FilterQuery):
    box: str | None = Field(None, description="`X,Y,W,H` in pixels: search this region only")
    top: int = Field(SearchRequest.top, description="The most hits to return")
    unverified: bool = Field(False, description="Append the best of the other candidates")
    similar: bool = Field(False, description="Rank by overall look")
    points: bool = Field(False, description="Add the matched points to each hit")

    def request(self) -> SearchRequest:
        box = numbers(self.box, "`box`", "X,Y,W,H")
        return SearchRequest(box, self.top, self.unverified, self.similar, self.points, self.filter())


Parameters = TypeVar("Parameters", bound=FilterQuery)


def read_query(model: type[Parameters], given: QueryParams) -> Parameters:
    """Read parameters in one step. FastAPI takes them one by one, in much of the time of a request."""
    try:
        return model.model_validate({**given, "where": given.getlist("where")})
    except ValidationError as error:
        problems = [each | {"loc": ("query", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(problems) from None


def documented(model: type[FilterQuery]) -> dict[str, Any]:
    """Return the `openapi_extra` of a route that uses `read_query`."""
    fields = model.model_json_schema()["properties"]
    common = {"in": "query", "required": False}
    described = (
        common | {"name": name, "description": schema["description"], "schema": schema}
        for name, schema in fields.items()
    )
    return {"parameters": list(described)}


async def _filter(query: Annotated[FilterQuery, Query()]) -> Filter:
    return query.filter()


async def _request(query: Annotated[SearchQuery, Query()]) -> SearchRequest:
    return query.request()


Filtered = Annotated[Filter, Depends(_filter)]
Searching = Annotated[SearchRequest, Depends(_request)]
