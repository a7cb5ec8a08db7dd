"""Uploads keep their files and their corrections, and a card that was counted is remembered as one."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for name in ("gaps", "windows", "total_windows", "run"):
        op.add_column("uploads", sa.Column(name, sa.Integer, nullable=False, server_default="0"))
    for name in ("path", "counted_for"):
        op.add_column("uploads", sa.Column(name, TEXT))
    op.add_column("uploads", sa.Column("options", sa.JSON(none_as_null=True)))
    for table, name in (("uploads", "removed"), ("devices", "internal"), ("frames", "to_rescreen")):
        op.add_column(table, sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false()))
    op.execute("UPDATE uploads SET removed = true WHERE state IN ('done', 'failed')")
