"""The API's OpenAPI document."""

import json
from functools import cache
from typing import Any

from fastapi import FastAPI

from skycount_ground.base.rest.problems import MEDIA_TYPE, Problem

PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
    for status, description in {"4XX": "Refused; `detail` says why", "503": "The database is away; try again"}.items()
}
INTRODUCTION = (
    "Send a token as `Authorization: Bearer TOKEN`. Every error is a `Problem`. "
    "A list gives a `next_cursor`, to pass as `cursor` until it is null."
)


def complete_document(app: FastAPI) -> None:
    generate = app.openapi

    @cache
    def document() -> dict[str, Any]:
        generated = json.loads(json.dumps(generate()), object_hook=_tuple_as_list)
        generated["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return generated

    app.openapi = document  # type: ignore[method-assign]


def _tuple_as_list(schema: dict[str, Any]) -> dict[str, Any]:
    """Many tools cannot read `prefixItems`. Where the items are alike, a list of fixed length says the same."""
    items = schema.get("prefixItems")
    if items and all(item == items[0] for item in items):
        schema["items"] = schema.pop("prefixItems")[0]
    return schema
