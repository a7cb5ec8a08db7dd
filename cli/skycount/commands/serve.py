from typing import Annotated

import typer

from skycount.options.common import DatabaseUrl, DataDir, RedisUrl
from skycount.options.model import RuntimeName

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(metavar="N", help="Of the console and REST. The default is 8000.")] = None,
    host: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="0.0.0.0 opens the console to other machines, over TLS.")
    ] = None,
    link_port: Annotated[
        int | None, typer.Option(metavar="N", help="Where aircraft connect. The default is 50051, or any if taken.")
    ] = None,
    link_host: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="The radio's interface, or 0.0.0.0. The default is that of --host."),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="The verifier of new surveys: a name or a file.")
    ] = None,
    tile_url: Annotated[
        str | None, typer.Option(metavar="URL", help="A base map for the console, with {z}, {x} and {y} in it.")
    ] = None,
    runtime: RuntimeName = None,
    data_dir: DataDir = None,
    database_url: DatabaseUrl = None,
    redis_url: RedisUrl = None,
) -> None:
    """Run the ground station: the console, REST, and the link for aircraft."""
    from skycount.display.serving import serve_until_stopped
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.monitoring.logs import start_logging
    from skycount_ground.operations.opening import open_station

    start_logging()
    settings = load_settings(
        port=port,
        host=host,
        link_port=link_port,
        link_host=link_host,
        model=model,
        tile_url=tile_url,
        runtime=runtime,
        data_dir=data_dir,
        database_url=database_url,
        redis_url=redis_url,
    )
    with open_station(settings) as station:
        serve_until_stopped(station)
