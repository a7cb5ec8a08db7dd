"""Keeps each frame's lens and band, and what its scale rests on."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("frames", sa.Column("distortion", sa.JSON(none_as_null=True)))
    op.add_column("frames", sa.Column("band", TEXT, nullable=False, server_default="visible"))
    op.add_column("frames", sa.Column("basis_cm_per_px", sa.Double()))
    op.add_column("frames", sa.Column("shed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("frames", sa.Column("height_unchecked", sa.Boolean(), nullable=False, server_default=sa.false()))
