"""Names the pictures that a copy lacks, by what they show."""

from collections import defaultdict
from collections.abc import Container, Mapping

from sqlalchemy import select
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import FrameRow, Model, Survey, WindowRow
from skycount_ground.detection.teaching.tables import TeachingWindow


def lost_pictures(session: Session, surveys: Mapping[str, str], whole: Container[str]) -> dict[str, list[str]]:
    """What each picture showed, by its key, for those that the surveys' rows name and that are not `whole`."""
    lost = defaultdict(list)
    for file, name in session.execute(select(Model.file, Model.name)):
        if file and file not in whole:
            lost[file].append(f"the file of the model {name}")
    for survey_id, survey in surveys.items():
        of_frames = FrameRow.survey_id == survey_id
        for what, query in (
            ("the terrain of", select(Survey.terrain, Survey.name).where(Survey.id == survey_id)),
            ("the overview of", select(FrameRow.overview, FrameRow.name).where(of_frames)),
            ("a window of", select(WindowRow.picture, FrameRow.name).join(FrameRow).where(of_frames)),
            ("a marked window of", select(TeachingWindow.picture, FrameRow.name).join(FrameRow).where(of_frames)),
        ):
            for key, name in session.execute(query):
                if key and key not in whole:
                    lost[key].append(f"{survey}: {what} {name}")
    return lost


def in_words(lost: Mapping[str, list[str]], unreadable: set[str]) -> list[str]:
    named = [f"{what} is damaged or missing" for shown in lost.values() for what in shown]
    return sorted(named) + [f"the stored file {key} is damaged" for key in sorted(unreadable - lost.keys())]
