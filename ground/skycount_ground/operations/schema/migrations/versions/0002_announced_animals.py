"""Keeps the id by which a webhook's receiver knows each animal, so that it can be retracted."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("announced_sightings", sa.Column("animal_id", TEXT))
    op.execute("UPDATE announced_sightings SET animal_id = (SELECT animal_id FROM sightings WHERE id = sighting_id)")
