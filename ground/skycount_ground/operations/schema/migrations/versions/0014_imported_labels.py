"""Imported points and boxes."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0014"
down_revision = "0013"

OWNERS = {"import_id": "imports.id", "frame_id": "frames.id", "survey_id": "surveys.id"}


def upgrade() -> None:
    op.create_table(
        "imported_frames",
        *(sa.Column(column, TEXT, nullable=False) for column in OWNERS),
        sa.Column("species", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("labels", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("threshold", sa.Double(), nullable=True),
        sa.Column("created_at", sa.DateTime(), nullable=False),
        *(
            sa.ForeignKeyConstraint([column], [owner], name=op.f(f"fk_imported_frames_{column}"), ondelete="CASCADE")
            for column, owner in OWNERS.items()
        ),
        sa.PrimaryKeyConstraint("import_id", "frame_id", name=op.f("pk_imported_frames")),
    )
    for column in "frame_id", "survey_id":
        op.create_index(op.f(f"ix_imported_frames_{column}"), "imported_frames", [column])
