from typing import Annotated

import typer

from skycount.options.common import DatabaseUrl, DataDir, RedisUrl
from skycount.options.model import RuntimeName

app = typer.Typer()


@app.command()
def worker(
    database_url: DatabaseUrl = None,
    redis_url: RedisUrl = None,
    data_dir: DataDir = None,
    runtime: RuntimeName = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only test whether a worker on this machine is alive.")
    ] = False,
) -> None:
    """Verify and associate for a station that was given a Redis."""
    from skycount_ground.base.settings import load_settings
    from skycount_ground.operations.monitoring.logs import start_logging

    settings = load_settings(database_url=database_url, redis_url=redis_url, data_dir=data_dir, runtime=runtime)
    if check:
        from skycount_ground.operations.fleet.broker import Broker

        Broker(settings.redis_url).check_local_worker()
        return
    from skycount_ground.operations.fleet.worker import work

    start_logging()
    work(settings)
