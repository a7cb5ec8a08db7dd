"""The other models that a count rests on."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.intake.imports.tables import Import


def box_imports(session: Session, survey_id: str) -> list[tuple[str, list[str], int]]:
    """Each file's name, its species and how many frames it covers."""
    about = Import.name, Import.details["species"], Import.details["frame_count"].as_integer()
    query = select(*about).where(Import.survey_id == survey_id, Import.kind == "boxes").order_by(Import.created_at)
    return [(name, species, frames) for name, species, frames in session.execute(query)]
