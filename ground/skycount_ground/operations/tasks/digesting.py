"""A served station digests each survey once it has come to rest, so that the programme opens at once."""

import time

from sqlalchemy import select

from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.programme.tables import SurveyDigest
from skycount_ground.estimates.programme.versions import digest_versions

REST_S = 30.0  # a survey that is being flown or reviewed changes more often than this


class Digester:
    """Call it for as long as it finds work. At the start, every survey is taken to be at rest."""

    def __init__(self, station: Station) -> None:
        self._station = station
        self._seen: dict[str, str] | None = None
        self._due: list[str] = []
        self._looked_s = 0.0

    def __call__(self) -> bool:
        if not self._due and (self._seen is None or time.monotonic() - self._looked_s >= REST_S):
            self._look()
        if not self._due:
            return False
        from skycount_ground.estimates.programme.digests import refresh_digest  # SciPy is slow to import

        refresh_digest(self._station, self._due.pop())
        return True

    def _look(self) -> None:
        """The newest survey goes last, so that its ground stays in the cache for whoever opens it."""
        query = select(Survey.id, SurveyDigest.version).outerjoin(SurveyDigest).order_by(Survey.created_at.desc())
        with self._station.read() as session:
            versions, held = digest_versions(session), session.execute(query).all()
        before = versions if self._seen is None else self._seen
        self._due = [one for one, version in held if before.get(one) == versions[one] != version]
        self._seen, self._looked_s = versions, time.monotonic()
