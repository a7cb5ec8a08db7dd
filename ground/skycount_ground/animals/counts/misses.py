"""Whether a person has sampled the ground for the animals that the machine missed."""

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_core.widening import MAX_WIDENING
from skycount_ground.animals.records.inventory import Inventory, survey_inventory
from skycount_ground.base.indices import NONE
from skycount_ground.base.store.tables import Drawn, Survey, WindowSearch
from skycount_ground.geometry.effort.design import LEAST_ANSWERS
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.series import latest_round


def misses_sampled(session: Session, survey: Survey) -> bool:
    """Of both the candidates and the audits, a person has searched enough that were drawn at random, or else all."""
    searches = select(WindowSearch.window_id).where(
        WindowSearch.survey_id == survey.id, WindowSearch.undone_at.is_(None)
    )
    if not (searched_ids := session.scalars(searches).all()):
        return False
    in_force = Drawn.survey_id == survey.id, Drawn.series == latest_round(session, survey.id)[0]
    drawn_ids = session.scalars(select(Drawn.subject_id).where(*in_force)).all()
    inventory = survey_inventory(session, survey, survey_ground(session, survey))
    windows, inside = inventory.windows, inventory.window_stratum != NONE
    searched, drawn = (np.isin(windows.ids, np.array(ids, "S")) for ids in (searched_ids, drawn_ids))
    return not unaudited_flights(inventory) and all(
        searched[kind].all() or np.count_nonzero(kind & searched & drawn) >= LEAST_ANSWERS
        for kind in (inside & windows.audit, inside & ~windows.audit)
    )


def unaudited_flights(inventory: Inventory) -> int:
    """Those with ground of which no sample can be drawn: they sent no audit window, and not their whole frames."""
    frames, windows = inventory.ground.frames, inventory.windows
    in_part = inventory.ground.chosen & (frames.widening < MAX_WIDENING)
    return len(np.setdiff1d(frames.flight[in_part], frames.flight[windows.frame[windows.audit]]))
