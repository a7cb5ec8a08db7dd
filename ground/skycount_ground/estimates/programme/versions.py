"""Which version each survey's digest should have."""

from importlib.metadata import version

from sqlalchemy import ColumnElement
from sqlalchemy.orm import Session

from skycount_ground.estimates.trends.versions import survey_versions

RELEASE = version("skycount")  # it begins each version, since another release may estimate otherwise
LAYOUT = 2  # of a digest's figures


def digest_versions(session: Session, *conditions: ColumnElement[bool]) -> dict[str, str]:
    return {survey_id: f"{RELEASE} {LAYOUT} {own}" for survey_id, own in survey_versions(session, *conditions).items()}
