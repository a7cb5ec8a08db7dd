from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import Survey
from skycount_ground.publishing.details.tables import Publication


def publication_of(session: Session, survey: Survey) -> Publication | None:
    """Its own, or else that of the survey that it was split from."""
    return session.get(Publication, survey.id) or session.get(Publication, survey.split_from or survey.id)
