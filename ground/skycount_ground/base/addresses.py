"""Where the station listens, and where aircraft are told to find it."""

import socket
from urllib.parse import urlsplit

from skycount_core.enrolment import Enrolment
from skycount_ground.base.errors import StationError
from skycount_ground.base.settings import USUAL_LINK_PORT, Settings

ALL_INTERFACES = ("0.0.0.0", "::")


def listen(host: str, port: int, options: str) -> socket.socket:
    """`options` names what the user can change if this fails."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = "no such host" if (error.errno or 0) <= 0 else str(error.strerror).partition(" (while")[0]
        raise StationError(f"cannot listen on {join_address(host, port)}: {cause}; see {options}") from error


def link_address(settings: Settings, port: int | None = None) -> str:
    """Where aircraft are told to connect. A station that listens on every interface goes by its host name."""
    port = port or settings.link_port or USUAL_LINK_PORT
    if settings.link_address:
        return join_address(*split_address(settings.link_address, port))
    return join_address(
        socket.gethostname() if settings.link_interface in ALL_INTERFACES else settings.link_interface, port
    )


def join_address(host: str, port: int) -> str:
    return Enrolment(host, port, "").address


def split_address(address: str, usual_port: int) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.netloc == address and parts.username is None and " " not in address:
            return parts.hostname, parts.port or usual_port
    except ValueError:
        pass
    raise StationError(f"{address!r} is not an address such as 192.168.1.10, station.local:50051 or [fd00::1]")
