"""A survey's classes, and the one that a review gives."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("surveys", sa.Column("classes", sa.JSON(none_as_null=True), nullable=False, server_default="[]"))
    op.add_column("reviews", sa.Column("class_name", TEXT, nullable=True))
