"""Pictures as responses."""

from typing import Any

from fastapi import Response

from skycount_core import pictures
from skycount_ground.base.errors import NotFoundError
from skycount_ground.base.station import Station

# Keyword arguments for the decorator of a route that answers with a picture.
PICTURE: dict[str, Any] = {
    "response_class": Response,
    "responses": {200: {"description": "A picture", "content": {"image/*": {}}}},
}


def picture_response(content: bytes) -> Response:
    headers = {"Cache-Control": "private, max-age=300", "X-Content-Type-Options": "nosniff"}
    return Response(content, media_type=pictures.media_type(content), headers=headers)


def stored_picture(station: Station, key: str | None) -> Response:
    if key is None:
        raise NotFoundError("the aircraft has not sent this picture")
    try:
        return picture_response(station.pictures.get(key))
    except FileNotFoundError:
        raise NotFoundError("the picture is missing from the store") from None
