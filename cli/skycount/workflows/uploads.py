"""Counts the files that were uploaded to a served station."""

from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.model_file import DEFAULT_SCREENER
from skycount_ground.base.station import Station
from skycount_ground.intake.uploads.counting import OnFrames
from skycount_ground.intake.uploads.tables import Upload


def count_upload(
    station: Station, upload: Upload, folder: Path, on_frames: OnFrames, screener: str = DEFAULT_SCREENER
) -> list[str]:
    """A video's .srt is found by its name. A .tlog among the files is the flight's telemetry."""
    from skycount.workflows.count_job import CountJob
    from skycount.workflows.one_machine import count_source, open_recording
    from skycount_edge.source_options import SourceOptions

    logs = [str(path) for path in folder.rglob("*") if path.suffix.lower() == ".tlog"]
    if len(logs) > 1:
        raise SkycountError("it holds several .tlog files; upload each flight by itself")
    options = SourceOptions(telemetry=logs[0] if logs else None)
    job = CountJob(str(folder), survey=upload.survey_id, name=upload.name, source_options=options, screener=screener)
    source = open_recording(job)
    result = count_source(station, source, job, lambda done: on_frames(done.frames, done.total_frames), verify=False)
    elsewhere = [
        f"{one.frames:,} frames are of another day or site, and are counted in the survey {one.survey!r}"
        for one in result.surveys
        if one.survey_id != upload.survey_id
    ]
    return [*elsewhere, *result.warnings, *("{name} was left out: {reason}".format(**file) for file in result.left_out)]
