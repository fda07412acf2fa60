"""Examples for the API's description, so that each request of /docs works as it is filled in.

Without them, Swagger UI makes up "string" or 0 for every field, which the server then refuses.
"""

from typing import Any

_PATH = [[0, 0, 0], [1, 10, 5], [2, 20, 20]]

# By the route's name: the fields for which the least that the schema allows would not do.
_FIELDS: dict[str, dict[str, Any]] = {
    "add_batch": {"entries": '[{"photo": 0, "label": "Dune"}]'},
    "preview_list": {"names": '["dune.jpg"]'},
    "look_up_items": {"ids": [1]},
    "edit_item": {"metadata": {"shelf": "A"}},
    "edit_items": {"changes": {"metadata": {"shelf": "A"}}},
    "merge_items": {"others": [2]},
    "discard": {"items": [1]},
    "assign_scans": {"item": 1},
    "follow_outline": {"outline": [[0, 0], [100, 0], [100, 100], [0, 100]]},
    "search_tracks": {"tracks": [{"object": "1", "samples": _PATH}]},
    "search_vectors": {"like": "[0]"},
    "remove_vectors": {"ids": "[0]"},
}


def add_examples(description: dict[str, Any]) -> None:
    """Give an OpenAPI description an example of each body, and of each parameter that is required."""
    schemas = description["components"]["schemas"]
    for operation in (each for path in description["paths"].values() for each in path.values()):
        for parameter in operation.get("parameters", ()):
            if parameter.get("required"):
                parameter.setdefault("example", _least(parameter["schema"], schemas, parameter["name"]))
        chosen = _FIELDS.get(operation["operationId"], {})
        for media_type, body in operation.get("requestBody", {}).get("content", {}).items():
            if media_type == "application/json":
                least = _least(body["schema"], schemas)
                body.setdefault("example", least | chosen if chosen else least)
            elif "properties" in (form := _resolved(body["schema"], schemas)):
                for name, field in form["properties"].items():
                    if name in chosen:
                        field["examples"] = [chosen[name]]
                    elif name not in form.get("required", ()) and field.get("default") is None:
                        _leave_blank(field, schemas)


def _leave_blank(field: dict[str, Any], schemas: dict[str, Any]) -> None:
    """An empty field of a form counts as not given. A list of files is offered a chooser as it is."""
    if (schema := _resolved(field, schemas)).get("type") != "array":
        field["examples"] = [""]
    elif "contentMediaType" not in schema["items"]:
        field["examples"] = [[]]


def _resolved(schema: dict[str, Any], schemas: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        return schemas[schema["$ref"].rpartition("/")[2]]
    return _resolved(schema["anyOf"][0], schemas) if "anyOf" in schema else schema


def _least(schema: dict[str, Any], schemas: dict[str, Any], name: str = "") -> Any:
    """Return a value with only what the schema requires. Ids start at 1, and ends follow starts."""
    schema = _resolved(schema, schemas)
    if given := schema.get("examples") or schema.get("enum"):
        return given[0]
    if schema.get("type") == "object":
        return {key: _least(schema["properties"][key], schemas, key) for key in schema.get("required", ())}
    if schema.get("type") == "array":
        return [_least(each, schemas) for each in schema.get("prefixItems") or [schema.get("items", {})]]
    return {"integer": 1, "number": int(name.endswith("end_s")), "boolean": False}.get(
        schema.get("type", ""), "name"
    )
