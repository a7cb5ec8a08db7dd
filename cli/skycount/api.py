"""The Python API for counting."""

from collections.abc import Callable, Iterable
from pathlib import Path

from skycount.options.common import split_names
from skycount.workflows.count_job import CountJob
from skycount.workflows.count_result import CountProgress, CountResult
from skycount.workflows.one_machine import count_source, open_recording
from skycount_core.frames import Band
from skycount_core.model_file import read_model
from skycount_core.paths import with_home
from skycount_edge.source_options import SourceOptions
from skycount_ground.animals.counts.listing import CountedAnimal
from skycount_ground.base.settings import load_settings
from skycount_ground.detection.verification.models import survey_band, usual_band
from skycount_ground.detection.verification.names import is_model_file
from skycount_ground.operations.opening import open_station
from skycount_ground.surveys.areas.reading import read_area_file

__all__ = ["CountResult", "CountedAnimal", "SourceOptions", "count"]


def count(
    path: str | Path,
    *,
    species: str | Iterable[str] | None = None,
    survey: str | None = None,
    site: str | None = None,
    area: str | Path | None = None,
    layer: str | None = None,
    name_field: str | None = None,
    data_dir: str | Path | None = None,
    database_url: str | None = None,
    link_kbps: float | None = None,
    audit_share: float | None = None,
    screener: str | Path | None = None,
    model: str | Path | None = None,
    runtime: str | None = None,
    scale: float | None = None,
    source_options: SourceOptions | None = None,
    on_progress: Callable[[CountProgress], None] | None = None,
) -> CountResult:
    """Count the animals in a still, a video, an orthomosaic or a folder of them, as `skycount count` does.

    The survey stays in the station at `data_dir`, to be reviewed. Raises SkycountError for a fault in what was given.
    """
    job = CountJob(
        path=str(path),
        species=tuple(split_names(species if isinstance(species, str) else ",".join(species or ())) or ()),
        survey=survey,
        site=site,
        area=read_area_file(with_home(area), layer, name_field) if area else None,
        link_kbps=link_kbps,
        audit_share=audit_share,
        screener=str(screener) if screener else None,
        scale=scale,
        source_options=source_options or SourceOptions(),
    )
    settings = load_settings(data_dir=data_dir, database_url=database_url, model=model and str(model), runtime=runtime)
    band = read_model(settings.model).info.band if is_model_file(settings.model) else Band.VISIBLE
    source = open_recording(job, band)
    with open_station(settings) as station:
        usual = band if is_model_file(settings.model) else usual_band(station)
        if (needed := (not model and survey_band(station, survey)) or usual) != band:
            source = open_recording(job, needed)
        return count_source(station, source, job, on_progress)
