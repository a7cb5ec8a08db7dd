"""Embeddings, and what verdicts teach."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("sightings", sa.Column("embedding", sa.LargeBinary(), nullable=True))
    op.add_column("animals", sa.Column("features", sa.LargeBinary(), nullable=True))
    op.add_column("reviews", sa.Column("teaches", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_table(
        "rescorings",
        sa.Column("survey_id", TEXT, nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("model_id", TEXT, nullable=True),
        sa.Column("verdicts", sa.Integer(), nullable=False),
        sa.Column("correction", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["survey_id"], ["surveys.id"], name=op.f("fk_rescorings_survey_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("survey_id", name=op.f("pk_rescorings")),
    )
