"""A frame can be a scouting picture."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("frames", sa.Column("scouting", sa.Boolean(), nullable=False, server_default=sa.false()))
