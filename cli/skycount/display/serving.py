"""Serve a station in the foreground, and say how to reach it."""

import time
from contextlib import suppress

from skycount.display import terminal
from skycount.workflows.uploads import count_upload
from skycount_ground.base.accounts.service import admin_without_password, sign_in_link
from skycount_ground.base.rest.fields import PREFIX
from skycount_ground.base.station import Station
from skycount_ground.intake.uploads.counting import counting_uploads
from skycount_ground.operations.serving import serving


def serve_until_stopped(station: Station, *, for_aircraft: bool = True) -> None:
    with serving(station) as served, counting_uploads(station, count_upload), suppress(KeyboardInterrupt):
        facts = [("Console", served.url), ("REST", f"{served.url}{PREFIX}/docs")]
        if for_aircraft:
            facts.append(("Aircraft", f"{served.link_address}; `skycount enrol NAME` lets one in"))
        facts += _way_in(station, served.url)
        terminal.say("The station is running. Ctrl-C stops it.", "bold")
        for label, value in facts:
            terminal.say(f"{label:<12} {value}")
        while True:
            time.sleep(3600)


def _way_in(station: Station, url: str) -> list[tuple[str, str]]:
    with station.write() as session:
        admin = admin_without_password(session)
        if admin is None:
            return []
        if station.settings.redis_url and not terminal.stdout.is_terminal:  # a fleet's output is collected as a log
            return [("Sign in", f"`skycount account {admin.name}` prints a link")]
        return [("Sign in", sign_in_link(session, admin, url))]
