"""After an upgrade or a restore, a served station digests its surveys before anybody opens the programme."""

from sqlalchemy import func, select

from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import Survey
from skycount_ground.estimates.programme.tables import RELEASE, SurveyDigest

LEFT_TO_THE_PAGE = 20  # so few take under a second, and the newest are still changing


def digest_backlog(station: Station) -> bool:
    """Whether there was any to work on."""
    surveys = select(func.count()).select_from(Survey).scalar_subquery()
    with station.read() as session:
        left = session.scalar(select(surveys - func.count()).where(SurveyDigest.version.startswith(f"{RELEASE} ")))
    if (left or 0) <= LEFT_TO_THE_PAGE:
        return False
    from skycount_ground.estimates.programme.digests import refresh_digests  # SciPy is slow to import

    refresh_digests(station, most=2 * LEFT_TO_THE_PAGE)
    return True
