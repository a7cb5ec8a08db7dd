"""Keeps the breaks between frames, and operators' joins."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    _create("breaks", ["first_id"], sa.Column("animals", sa.Integer(), nullable=False))
    _create(
        "joins",
        ["first_id", "second_id"],
        sa.Column("points_px", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("operator", TEXT, nullable=False),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )


def _create(table: str, key: list[str], *columns: sa.Column) -> None:
    owners = {"first_id": "frames.id", "second_id": "frames.id", "survey_id": "surveys.id"}
    op.create_table(
        table,
        *(sa.Column(name, TEXT, nullable=False) for name in owners),
        *columns,
        *(
            sa.ForeignKeyConstraint([name], [owner], name=op.f(f"fk_{table}_{name}"), ondelete="CASCADE")
            for name, owner in owners.items()
        ),
        sa.PrimaryKeyConstraint(*key, name=op.f(f"pk_{table}")),
    )
    for name in ("second_id", "survey_id"):
        op.create_index(op.f(f"ix_{table}_{name}"), table, [name])
