"""What a user may tell the agent. Kept apart from it, so that the command line starts without numpy."""

import math
from dataclasses import dataclass

from skycount_core.errors import SkycountError


@dataclass(frozen=True)
class FlightOptions:
    """`simulate_link` is for a station on the same machine, with an outbox that is thrown away afterwards.

    Then nothing waits for `link_kbps`: the flight may send what such a radio would have carried in the flight's own
    time. There are no heartbeats, and a station that stays away is an error.
    """

    name: str = "flight"
    survey: str | None = None  # an id, or a name to find or create; None leaves it to the station
    location: str = ""  # of the source, by which a restarted agent knows its unfinished flight
    link_kbps: float | None = None
    simulate_link: bool = False
    max_outbox_mb: float = math.inf
    takes_screeners: bool = True  # switch to a learnt screener that the station sends

    def __post_init__(self) -> None:
        if self.link_kbps is not None and not 0 < self.link_kbps < math.inf:
            raise SkycountError(f"the link's rate must be a number above 0, not {self.link_kbps:g}")
        if not self.max_outbox_mb > 0:
            raise SkycountError(f"the outbox's size must be above 0, not {self.max_outbox_mb:g}")

    @property
    def link_bytes_per_s(self) -> float | None:
        return self.link_kbps and self.link_kbps * 1000 / 8
