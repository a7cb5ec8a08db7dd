"""Serves the REST app on a thread. Off loopback it speaks TLS only."""

import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI

from skycount_core.enrolment import is_loopback
from skycount_core.errors import SkycountError
from skycount_ground.base.addresses import ALL_INTERFACES, join_address, listen
from skycount_ground.base.station import Station
from skycount_ground.intake.enrolment.identity import station_identity
from skycount_ground.operations.app import create_app

STOP_GRACE_S = 3


@contextmanager
def http_server(station: Station) -> Iterator[str]:
    """Serve until the block ends, and give the console's URL."""
    host, port = station.settings.host, station.settings.port
    with listen(host, port, "--host and --port") as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app = create_app(station)
        server = uvicorn.Server(_config(station, app))
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            while not server.started:
                thread.join(0.005)
                if not thread.is_alive():
                    raise SkycountError("the REST server did not start")
            address = join_address("localhost" if host in ALL_INTERFACES else host, listener.getsockname()[1])
            yield f"{'https' if server.config.is_ssl else 'http'}://{address}"
        finally:
            server.should_exit = app.state.stopping = True  # which ends the event streams
            thread.join()


def _config(station: Station, app: FastAPI) -> uvicorn.Config:
    certificate, key = station.settings.tls_certificate, station.settings.tls_key
    with tempfile.TemporaryDirectory() as folder:
        if certificate is None and not is_loopback(station.settings.host):
            with station.write() as session:
                identity = station_identity(session)
            certificate, key = Path(folder, "station.pem"), None
            certificate.write_text(identity.key_pem + identity.certificate_pem)
        # No access log: queries can hold positions and sign-in links.
        config = uvicorn.Config(
            app,
            ssl_certfile=certificate,
            ssl_keyfile=key,
            ws="none",
            access_log=False,
            server_header=False,
            log_config=None,
            timeout_graceful_shutdown=STOP_GRACE_S,
        )
        try:
            config.load()
        except OSError as error:
            raise SkycountError(f"{certificate}: cannot use this certificate and its key: {error.strerror}") from None
    return config
