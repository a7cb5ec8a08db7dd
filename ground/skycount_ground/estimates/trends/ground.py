"""The ground that a survey's figures are for, in degrees."""

import shapely
from shapely.geometry.base import BaseGeometry
from sqlalchemy.orm import Session

from skycount_ground.base.store.tables import Survey, SurveyKind
from skycount_ground.geometry.effort.service import survey_ground
from skycount_ground.surveys.areas.service import load_area
from skycount_ground.surveys.areas.shapes import polygons_of, to_degrees, unwrapped


def survey_outline(session: Session, survey: Survey) -> BaseGeometry:
    """A sample's area, or what a total count searched."""
    if survey.kind == SurveyKind.SAMPLE and (area := load_area(session, survey.id)):
        return shapely.union_all(list(area.strata.values()))
    ground = survey_ground(session, survey)
    return polygons_of(shapely.make_valid(to_degrees(ground.effort.searched, ground.frames.plane)))


def shared_ground(first: BaseGeometry, second: BaseGeometry) -> tuple[BaseGeometry, float]:
    """What both hold, and its share of what either holds."""
    if first.is_empty or second.is_empty:
        return shapely.Polygon(), 0.0
    second = shapely.make_valid(shapely.transform(second, lambda lon_lat: unwrapped(lon_lat, first.centroid.x)))
    both = polygons_of(first & second)
    return both, both.area / (first.area + second.area - both.area)
