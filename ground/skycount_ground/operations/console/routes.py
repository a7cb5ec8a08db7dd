import mimetypes
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import APIRouter, FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from skycount_ground.base.rest.fields import PREFIX, StationDep

STATIC_DIR = Path(__file__).with_name("static")
MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
    ".woff2": "font/woff2",
}

root_router = APIRouter()


def install(app: FastAPI) -> None:
    """Windows takes media types from its registry, where scripts are often plain text, which a browser will not run."""
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app.mount("/static", StaticFiles(directory=STATIC_DIR))


@root_router.get("/", include_in_schema=False)
async def console_page(station: StationDep) -> FileResponse:
    """The page holds no data, so it needs no token. Its policy lets it load from the station and the base map alone."""
    tiles = urlsplit(station.settings.tile_url or "")
    tile_origin = f" {tiles.scheme}://{tiles.netloc.replace('{s}', '*')}" if tiles.netloc else ""
    policy = f"default-src 'self'; img-src 'self' data:{tile_origin}; base-uri 'none'; frame-ancestors 'none'"
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "strict-origin", "Cache-Control": "no-cache"}
    return FileResponse(STATIC_DIR / "index.html", headers=headers)


@root_router.get(f"{PREFIX}/docs", include_in_schema=False)
async def reference_page() -> FileResponse:
    """RapiDoc, which shows the OpenAPI document. Its policy lets it load from the station alone."""
    policy = "default-src 'self' data:; style-src 'self' 'unsafe-inline'; script-src 'self'; frame-ancestors 'none'"
    return FileResponse(STATIC_DIR / "reference.html", headers={"Content-Security-Policy": policy})
