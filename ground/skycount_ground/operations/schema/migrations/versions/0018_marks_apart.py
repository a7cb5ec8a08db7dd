"""A mark names the sightings that a person told it apart from."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("reviews", sa.Column("apart_from", sa.JSON(none_as_null=True), nullable=True))
