"""The REST app."""

from importlib.metadata import version

from fastapi import FastAPI

from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.rest.limits import RequestLimits
from skycount_ground.base.rest.openapi import INTRODUCTION, PROBLEMS, complete_document
from skycount_ground.base.rest.problems import answer_errors_as_problems
from skycount_ground.base.station import Station
from skycount_ground.operations.console import routes as console
from skycount_ground.operations.imports import IMPORT_KINDS
from skycount_ground.operations.monitoring import routes as monitoring
from skycount_ground.operations.routes import ROUTERS


def create_app(station: Station) -> FastAPI:
    app = FastAPI(
        title="Skycount",
        description=INTRODUCTION,
        version=version("skycount"),
        openapi_url=f"{PREFIX}/openapi.json",
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        responses=PROBLEMS,
    )
    app.state.station, app.state.import_kinds = station, IMPORT_KINDS
    answer_errors_as_problems(app)
    app.add_middleware(RequestLimits)
    complete_document(app)

    @app.get("/healthz", tags=["station"])
    async def health() -> dict[str, str]:
        """Answers while the process lives. It needs no token."""
        return {"status": "ok"}

    for router in ROUTERS:
        app.include_router(router, prefix=PREFIX)
    for part in (console, monitoring):
        app.include_router(part.root_router)
        part.install(app)
    return app
