"""Counts the files that were uploaded to a station, and counts them and its cards again."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from skycount_core.errors import SkycountError
from skycount_core.frames import split_name
from skycount_ground.base.station import Station
from skycount_ground.detection.verification.models import survey_band, usual_band
from skycount_ground.intake.uploads.counting import OnProgress, UploadProgress, count_waiting
from skycount_ground.intake.uploads.originals import ForeignFrames
from skycount_ground.intake.uploads.tables import Upload


def count_upload(
    station: Station,
    upload: Upload,
    folder: Path,
    on_progress: OnProgress,
    screener: str | None = None,
    verify: bool = False,
) -> list[str]:
    """A video's .srt is found by its name. A .tlog among the files is the flight's telemetry, unless one is named."""
    from skycount.workflows.count_job import CountJob
    from skycount.workflows.count_result import CountProgress
    from skycount.workflows.one_machine import count_source, open_recording
    from skycount_edge.source_options import SourceOptions

    options = SourceOptions(**upload.options or {})
    if upload.path is None:
        options = replace(options, telemetry=_log(folder, options.telemetry))
    survey_id = upload.counted_for or upload.survey_id
    job = CountJob(str(folder), survey=survey_id, name=upload.name, source_options=options, upload_id=upload.id)
    job = replace(job, screener=screener) if screener else job
    source = open_recording(job, survey_band(station, survey_id) or usual_band(station))
    foreign = ForeignFrames(station, upload)

    def report(now: CountProgress) -> None:
        frames, total = now.frames, now.total_frames
        if now.linking:  # the total is now known, and is the whole upload's, however much of it this count left out
            frames = total = now.frames + foreign.counted_before
        on_progress(UploadProgress(frames, total, now.gaps, now.windows_verified, now.windows_received))

    source.skip = foreign.skip
    try:
        result = count_source(station, source, job, report, verify=verify)
    except SkycountError:
        if not foreign.were_all:
            raise
        if upload.path:
            raise SkycountError(f"{upload.name} holds other pictures now; put back the card that was counted") from None
        return []
    return [
        *(
            f"{one.frames:,} frames are of another day or site, and are counted in the survey {one.survey!r}"
            for one in result.surveys
            if one.survey_id != survey_id
        ),
        *(
            "{name} was not searched: {reason}".format(**gap)
            for gap in result.gaps
            if (folder / split_name(gap["name"])[0]).exists()
        ),
        *result.warnings,
        *("{name} was left out: {reason}".format(**file) for file in result.left_out),
    ]


def _log(folder: Path, named: str | None) -> str | None:
    files = [path for path in folder.rglob("*") if path.is_file()]
    if named:
        logs = [path for path in files if named in (path.name, path.relative_to(folder).as_posix())]
        if not logs:
            raise SkycountError(f"it holds no flight log named {named}")
    else:
        logs = [path for path in files if path.suffix.lower() == ".tlog"]
    if len(logs) > 1:
        raise SkycountError("it holds several flight logs; upload each flight by itself, or name one in --telemetry")
    return str(logs[0]) if logs else None


def count_again(station: Station, survey_id: str, model_id: str) -> None:
    """Give a survey of a station that is not being served another model, and count what originals it has at hand."""
    from skycount_ground.detection.verification.recounting import use_model

    use_model(station, survey_id, model_id)
    count_waiting(station, partial(count_upload, verify=True), survey_id)
