"""The query parameters that routes share."""

from typing import Annotated, Any, TypeVar

from fastapi import Depends, Query
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError, create_model
from starlette.datastructures import QueryParams

from seenit.records.options import SEARCH_OPTIONS, Filter, SearchRequest, numbers
from seenit.server.routing import json_object


class FilterQuery(BaseModel):
    where: list[str] | None = Field(
        None, description="`KEY=VALUE`, or a JSON object, that the label or metadata must match"
    )
    text: str | None = Field(
        None,
        description="Must occur in the uid, label or metadata or, in the owner's listings, a file's name",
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
        return Filter.of(wanted, numbers(self.near, "`near`", "LAT,LON"), self.radius, self.text)


class _BoxQuery(FilterQuery):
    box: str | None = Field(None, description="`X,Y,W,H` in pixels: search this region only")

    def request(self) -> SearchRequest:
        box = numbers(self.box, "`box`", "X,Y,W,H")
        options = {name: getattr(self, name) for name in SEARCH_OPTIONS}
        return SearchRequest(box=box, filter=self.filter(), **options)


_OPTION_FIELDS: dict[str, Any] = {
    name: (kind, Field(default, description=option.help))
    for name, (kind, default, option) in SEARCH_OPTIONS.items()
}
SearchQuery: Any = create_model("SearchQuery", __base__=_BoxQuery, **_OPTION_FIELDS)

Parameters = TypeVar("Parameters", bound=FilterQuery)


def read_query(model: type[Parameters], given: QueryParams) -> Parameters:
    """Read parameters in one step. FastAPI validates them one by one, which is slow beside a search."""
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
