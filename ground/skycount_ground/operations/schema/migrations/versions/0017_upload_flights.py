"""An upload names the flights that it was counted as, which were found by their names before."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"

NAMESAKES = """
SELECT DISTINCT uploads.id, flights.edge_id FROM uploads
JOIN surveys AS given ON given.id = uploads.survey_id
JOIN surveys AS kin ON COALESCE(kin.split_from, kin.id) = COALESCE(given.split_from, given.id)
JOIN flights ON flights.survey_id = kin.id AND flights.name = uploads.name
WHERE uploads.path IS NOT NULL OR uploads.created_at <= flights.opened_at
"""


def upgrade() -> None:
    op.add_column("uploads", sa.Column("edge_ids", sa.JSON(none_as_null=True), nullable=False, server_default="[]"))
    uploads, flown = sa.table("uploads", sa.column("id"), sa.column("edge_ids", sa.JSON())), defaultdict(list)
    for upload_id, edge_id in op.get_bind().execute(sa.text(NAMESAKES)):
        flown[upload_id].append(edge_id)
    for upload_id, edge_ids in flown.items():
        op.execute(uploads.update().where(uploads.c.id == upload_id).values(edge_ids=edge_ids))
