"""Sites, field records and imports. Each survey with a position gets the site of that place."""

import math
import secrets
from datetime import datetime, timezone

import sqlalchemy as sa
from alembic import op

from skycount_ground.base.store.base import TEXT

revision = "0010"
down_revision = "0009"

JSON = sa.JSON(none_as_null=True)
SITE_DEG = 3.0 / 111.2


def upgrade() -> None:
    sites = op.create_table(
        "sites",
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.UniqueConstraint("key", name="uq_sites_key"),
        sa.Column("named", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in ("lat", "lon", "cell_lat", "cell_lon")),
        sa.Column("shapes", JSON),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    records = op.create_table(
        "field_records",
        sa.Column("survey_id", TEXT, sa.ForeignKey("surveys.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("site_id", TEXT, sa.ForeignKey("sites.id"), index=True),
        sa.Column("observers", JSON, nullable=False),
        *(sa.Column(name, TEXT, nullable=False) for name in ("tide", "weather", "notes")),
        sa.Column("fields", JSON, nullable=False),
        sa.Column("in_programme", sa.Boolean()),
    )
    op.create_table(
        "imports",
        sa.Column("id", TEXT, primary_key=True),
        *(sa.Column(name, TEXT, nullable=False) for name in ("kind", "name", "operator")),
        sa.Column("survey_id", TEXT),
        *(sa.Column(name, JSON, nullable=False) for name in ("summary", "details")),
        sa.Column("created_at", sa.DateTime(), nullable=False),
    )
    op.create_table(
        "past_totals",
        sa.Column("import_id", TEXT, sa.ForeignKey("imports.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("site_id", TEXT, sa.ForeignKey("sites.id"), nullable=False, index=True),
        sa.Column("year", sa.Integer()),
        sa.Column("day", TEXT),
        *(sa.Column(name, TEXT, nullable=False) for name in ("species", "method")),
        sa.Column("count", sa.Double(), nullable=False),
        sa.Column("se", sa.Double()),
    )
    op.create_table(
        "survey_digests",
        sa.Column("survey_id", TEXT, sa.ForeignKey("surveys.id", ondelete="CASCADE"), primary_key=True),
        *(sa.Column(name, TEXT, nullable=False) for name in ("version", "peers")),
        sa.Column("figures", JSON, nullable=False),
        sa.Column("ground", JSON),
        sa.Column("mismatch", TEXT),
    )
    _find_sites(sites, records)


def _find_sites(sites: sa.Table, records: sa.Table) -> None:
    made: list[dict] = []
    visits, bind = [], op.get_bind()
    placed = sa.text("SELECT lat, lon FROM frames WHERE survey_id = :id AND lat IS NOT NULL ORDER BY lat, lon")
    for survey_id in bind.scalars(sa.text("SELECT id FROM surveys ORDER BY created_at, id")).all():
        if not (flown := bind.execute(placed, {"id": survey_id}).all()):
            continue
        lat, lon = flown[len(flown) // 2]
        apart = [_apart_deg(site, lat, lon) for site in made]
        if min(apart, default=math.inf) > SITE_DEG:
            name, time = f"Site {len(made) + 1}", datetime.now(timezone.utc).replace(tzinfo=None)
            place = {"lat": lat, "lon": lon, "cell_lat": _cell(lat, 90), "cell_lon": _cell(lon, 180)}
            made.append({"id": secrets.token_hex(6), "name": name, "key": name.lower(), "named": False} | place)
            made[-1]["created_at"] = time
            apart.append(0.0)
        blank = {"observers": [], "tide": "", "weather": "", "notes": "", "fields": {}}
        visits.append({"survey_id": survey_id, "site_id": made[apart.index(min(apart))]["id"]} | blank)
    op.bulk_insert(sites, made)
    op.bulk_insert(records, visits)


def _apart_deg(site: dict, lat: float, lon: float) -> float:
    return math.hypot(site["lat"] - lat, ((site["lon"] - lon + 180) % 360 - 180) * math.cos(math.radians(lat)))


def _cell(degrees: float, most_deg: int) -> float:
    return math.copysign(round((min(math.floor(abs(degrees) / 0.1), 10 * most_deg - 1) + 0.5) * 0.1, 2), degrees)
