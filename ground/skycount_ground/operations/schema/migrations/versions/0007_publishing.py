"""A survey's authors, licence and scientific names; whether a frame's time is UTC, and its place in a video."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "publications",
        sa.Column("survey_id", TEXT, sa.ForeignKey("surveys.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("authors", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("licence", TEXT, nullable=True),
        sa.Column("scientific_names", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("saved_at", sa.DateTime(), nullable=False),
    )
    op.add_column("frames", sa.Column("time_is_utc", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("frames", sa.Column("frame_number", sa.Integer(), nullable=True))
    op.add_column("frames", sa.Column("frame_rate", sa.Double(), nullable=True))
