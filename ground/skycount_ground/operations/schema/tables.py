"""Every table of the station. A module of tables that is not listed here is missing from new databases."""

import sqlalchemy as sa

import skycount_ground.animals.decisions.tables
import skycount_ground.base.accounts.tables
import skycount_ground.base.store.tables
import skycount_ground.detection.teaching.tables
import skycount_ground.estimates.population.tables
import skycount_ground.estimates.programme.tables
import skycount_ground.geometry.joins.tables
import skycount_ground.geometry.registration.tables
import skycount_ground.geometry.terrain.tables
import skycount_ground.intake.enrolment.tables
import skycount_ground.intake.imports.tables
import skycount_ground.intake.uploads.tables
import skycount_ground.publishing.details.tables
import skycount_ground.publishing.webhooks.tables
import skycount_ground.review.verdicts.tables
import skycount_ground.surveys.areas.tables
import skycount_ground.surveys.frames.tables
import skycount_ground.surveys.sites.tables  # noqa: F401
from skycount_ground.base.store.base import Base


def all_tables() -> sa.MetaData:
    return Base.metadata
