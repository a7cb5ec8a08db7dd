"""Frames that are pieces of an orthomosaic."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("frames", sa.Column("ortho", sa.JSON(none_as_null=True), nullable=True))
