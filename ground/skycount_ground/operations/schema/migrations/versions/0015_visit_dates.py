"""A field record can date a survey whose pictures have no date."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("field_records", sa.Column("day", TEXT))
