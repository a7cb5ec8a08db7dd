"""A frame can be a scouting picture, and a past total can be of one class."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("frames", sa.Column("scouting", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("past_totals", sa.Column("class_name", TEXT, nullable=False, server_default=""))
