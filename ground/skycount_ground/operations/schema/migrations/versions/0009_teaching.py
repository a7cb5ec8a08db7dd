"""What a survey is being taught, and the windows that people mark for it."""

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0009"
down_revision = "0008"

JSON = sa.JSON(none_as_null=True)


def upgrade() -> None:
    op.create_table(
        "teachings",
        sa.Column("survey_id", TEXT, nullable=False),
        sa.Column("species", JSON, nullable=False),
        sa.Column("task", sa.String(16)),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("request", JSON),
        sa.Column("stage", TEXT),
        sa.Column("share", sa.Double),
        sa.Column("fault", TEXT),
        sa.Column("drafted_marks", sa.Integer, nullable=False),
        sa.Column("accuracy", JSON),
        sa.Column("model_id", TEXT),
        sa.Column("refusal", TEXT),
        sa.PrimaryKeyConstraint("survey_id", name="pk_teachings"),
        sa.ForeignKeyConstraint(["survey_id"], ["surveys.id"], "fk_teachings_survey_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], "fk_teachings_model_id"),
    )
    op.create_table(
        "teaching_windows",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("survey_id", TEXT, nullable=False),
        sa.Column("frame_id", TEXT, nullable=False),
        sa.Column("xyxy_px", JSON, nullable=False),
        sa.Column("context_xyxy_px", JSON, nullable=False),
        sa.Column("picture", TEXT, nullable=False),
        sa.Column("marks", JSON, nullable=False),
        sa.Column("proposed", sa.Boolean, nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("operator", TEXT),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_teaching_windows"),
        sa.ForeignKeyConstraint(["survey_id"], ["surveys.id"], "fk_teaching_windows_survey_id", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["frame_id"], ["frames.id"], "fk_teaching_windows_frame_id", ondelete="CASCADE"),
    )
    for column in ("survey_id", "frame_id"):
        op.create_index(f"ix_teaching_windows_{column}", "teaching_windows", [column])
