"""The OpenAPI document, made from the operations."""

from importlib.metadata import version
from typing import Any, Literal

from pydantic import TypeAdapter

from evalstream.formats.schema import EVENT_SCHEMA
from evalstream.model.receipt import Receipt
from evalstream.operations import PUBLIC
from evalstream.server.bodies import ErrorBody

_ERRORS = {
    "400": "A bad request: `field` and `cause` say what to mend.",
    "401": "The token is missing or wrong.",
    "403": "The token may not do this, or the request came from another web site.",
    "404": "An unknown id.",
    "413": "The body is over the limit.",
    "429": "The server is behind. Try the same again.",
    "503": "The store or the broker is away. Try the same again.",
}


def document() -> dict[str, Any]:
    public = PUBLIC.values()
    types: list[tuple[str, Literal["validation", "serialization"], TypeAdapter[Any]]] = [
        ("error", "serialization", TypeAdapter(ErrorBody)),
        ("events", "serialization", TypeAdapter(Receipt)),
    ]
    for op in public:
        types += [(op.name, "validation", TypeAdapter(op.request)), (op.name, "serialization", op.answer)]
    schemas, shared = TypeAdapter.json_schemas(types, ref_template="#/components/schemas/{model}")
    errors = {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS}

    def post(name: str, description: str, body: dict[str, Any], status: str = "200") -> dict[str, Any]:
        answer = {"description": "Done.", "content": _json(schemas[name, "serialization"])}
        return {
            "post": {
                "operationId": name,
                "description": description,
                "requestBody": {"required": True, "content": body},
                "responses": {status: answer} | errors,
            }
        }

    event = {"$ref": "#/components/schemas/Event"}
    events = _json({"anyOf": [event, {"type": "array", "items": event}]})
    events["application/x-ndjson"] = {"schema": {"type": "string"}}
    paths = {
        f"/api/{op.name}": post(op.name, op.description, _json(schemas[op.name, "validation"]))
        for op in public
    }
    paths["/v1/events"] = post(
        "events", "Send one event, an array or JSON Lines, gzipped or not.", events, "202"
    )
    error = _json(schemas["error", "serialization"])
    return {
        "openapi": "3.1.0",
        "info": {"title": "evalstream", "version": version("evalstream")},
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "responses": {
                status: {"description": text, "content": error} for status, text in _ERRORS.items()
            },
            "schemas": shared["$defs"] | {"Event": EVENT_SCHEMA},
        },
    }


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"application/json": {"schema": schema}}
