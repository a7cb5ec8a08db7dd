"""The API's reference: its OpenAPI document, and a page made from it that loads nothing else."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse

from skycount_ground.base.rest.problems import MEDIA_TYPE, Problem

PROBLEMS: dict[int | str, dict[str, Any]] = {
    status: {"description": description, "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}}
    for status, description in {"4XX": "Refused; `detail` says why", "503": "The database is away; try again"}.items()
}
_BOUNDS = {"minimum": "from", "maximum": "to", "maxLength": "length to", "maxItems": "items to", "default": "default"}


def add_reference(app: FastAPI, page_path: str) -> None:
    generate = app.openapi

    @cache
    def document() -> dict[str, Any]:
        generated = json.loads(json.dumps(generate()), object_hook=_tuple_as_list)
        generated["components"]["schemas"]["Problem"] = Problem.model_json_schema()
        return generated

    app.openapi = document  # type: ignore[method-assign]
    rendered = cache(lambda: _render(document(), str(app.openapi_url)))

    @app.get(page_path, include_in_schema=False)
    def reference_page() -> HTMLResponse:
        return HTMLResponse(rendered())


def _tuple_as_list(schema: dict[str, Any]) -> dict[str, Any]:
    """Many tools cannot read `prefixItems`. Where the items are alike, a list of fixed length says the same."""
    items = schema.get("prefixItems")
    if items and all(item == items[0] for item in items):
        schema["items"] = schema.pop("prefixItems")[0]
    return schema


def _render(document: dict[str, Any], document_url: str) -> str:
    import jinja2

    topics: dict[str, list[dict[str, Any]]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            topic = operation.get("tags", ["other"])[0]
            topics.setdefault(topic, []).append({"method": method.upper(), "path": path, **operation})
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(Path(__file__).with_name("reference.html").read_text(encoding="utf-8"))
    return template.render(document=document, document_url=document_url, topics=topics, bounds=_bounds)


def _bounds(schema: dict[str, Any]) -> str:
    """Such as "from 1, to 1000, default 100"."""
    merged = {key: value for part in (*schema.get("anyOf", ()), schema) for key, value in part.items()}
    values = ((word, merged[key]) for key, word in _BOUNDS.items() if merged.get(key) is not None)
    return ", ".join(f"{word} {json.dumps(value).removesuffix('.0')}" for word, value in values)
