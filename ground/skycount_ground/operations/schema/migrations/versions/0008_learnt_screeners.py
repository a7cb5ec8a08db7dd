"""A frame knows which learnt screener chose its windows."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("frames", sa.Column("screener_id", TEXT))
