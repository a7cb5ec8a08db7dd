"""Frames get a visit, and animals a reason to be left out of the count."""

from collections import defaultdict
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0004"
down_revision = "0003"

PAUSE = timedelta(minutes=3)


def upgrade() -> None:
    op.add_column("surveys", sa.Column("split_from", TEXT))
    op.add_column("frames", sa.Column("visit", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("animals", sa.Column("excluded", sa.String(16)))
    op.create_index("ix_animals_survey_id_excluded", "animals", ["survey_id", "excluded"])
    for (survey_id,) in _run("SELECT id FROM surveys WHERE finalised_at IS NULL").all():
        query = "SELECT s.id, f.time FROM frames f LEFT JOIN sightings s ON s.frame_id = f.id WHERE f.survey_id = :id"
        timed = sa.text(f"{query} AND f.time IS NOT NULL").columns(time=sa.DateTime)
        rows = op.get_bind().execute(timed, {"id": survey_id}).all()
        starts = [later for earlier, later in pairwise(sorted({row.time for row in rows})) if later - earlier > PAUSE]
        if starts:
            _keep_reviews(survey_id, {row.id: sum(start <= row.time for start in starts) for row in rows})
        if starts or _run("SELECT 1 FROM areas WHERE survey_id = :id", id=survey_id).first():
            _run("UPDATE surveys SET revision = revision + 1 WHERE id = :id", id=survey_id)


def _keep_reviews(survey_id: str, visit: dict[str, int]) -> None:
    """An animal that a person reviewed as one across visits is merged, so that its review goes on counting."""
    reviewed = "SELECT animal_id FROM sightings s JOIN reviews r ON r.sighting_id = s.id WHERE r.survey_id = :id"
    views = defaultdict(list)
    for one in _run(f"SELECT id, animal_id FROM sightings WHERE animal_id IN ({reviewed})", id=survey_id):
        views[one.animal_id].append(one.id)
    number = _run("SELECT count(*) FROM link_decisions WHERE survey_id = :id", id=survey_id).scalar_one()
    spanning = [ids for ids in views.values() if len({visit.get(one, 0) for one in ids}) > 1]
    made_at = datetime.now(timezone.utc).replace(tzinfo=None).isoformat(" ")
    for offset, ids in enumerate(spanning):
        values = {"id": f"{survey_id}{number + offset:08x}", "survey": survey_id, "at": made_at}
        columns = "id, survey_id, kind, operator, created_at"
        _run(f"INSERT INTO link_decisions ({columns}) VALUES (:id, :survey, 'merge', 'upgrade', :at)", **values)
        for one in ids:
            _run("INSERT INTO link_pins (decision_id, sighting_id, part) VALUES (:id, :one, 0)", one=one, **values)
            _run("UPDATE sightings SET pinned = :yes WHERE id = :one", one=one, yes=True)


def _run(statement: str, **values: object) -> sa.CursorResult:
    return op.get_bind().execute(sa.text(statement), values)
