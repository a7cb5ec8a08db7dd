"""Both tiers in one process: the aircraft's agent sends a recording to the station over gRPC on loopback."""

import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from skycount.workflows.count_job import CountJob
from skycount.workflows.count_result import CountProgress, CountResult, read_result
from skycount_core.errors import SkycountError
from skycount_core.frames import Band
from skycount_core.model_file import read_model
from skycount_edge.agent import FlightOptions, Progress, fly
from skycount_edge.screening import DEFAULT_AUDIT_SHARE, Screener
from skycount_edge.screening.screener import check_options
from skycount_edge.sources import Source, open_source
from skycount_edge.sources.opening import LIVE_LOCATION
from skycount_ground.base.station import Station
from skycount_ground.base.store.tables import WindowState
from skycount_ground.detection.verification.models import survey_screener, verify_with
from skycount_ground.intake.uploads.originals import note_flight, remember_card
from skycount_ground.operations.serving import counting
from skycount_ground.surveys.areas.service import give_area
from skycount_ground.surveys.frames.windows import count_windows
from skycount_ground.surveys.recordings import FinalisedFrames, frame_names, held_frames, open_survey, surveys_flown
from skycount_ground.surveys.service import delete_survey
from skycount_ground.surveys.sites.service import give_site
from skycount_ground.surveys.splitting import family_of, was_flown_at

# With no radio to fill, audits cost little, and an estimate needs about this many to bound the screener's misses.
UNLIMITED_AUDIT_SHARE = 0.1


def open_recording(job: CountJob, band: Band = Band.VISIBLE) -> Source:
    """Of twin pictures, those of the model's `band` are read."""
    if LIVE_LOCATION.match(job.path) or job.source_options.watch:
        raise SkycountError("a live camera has no end to count to; use `skycount fly` with `skycount serve`")
    return open_source(job.path, job.source_options.for_band(band))


def count_source(
    station: Station,
    source: Source,
    job: CountJob,
    on_progress: Callable[[CountProgress], None] | None = None,
    *,
    verify: bool = True,
) -> CountResult:
    """Pass `verify=False` where the station is being served, which verifies already."""
    usual_share = UNLIMITED_AUDIT_SHARE if job.link_kbps is None else DEFAULT_AUDIT_SHARE
    audit_share = usual_share if job.audit_share is None else job.audit_share
    options = FlightOptions(job.flight_name, location=str(job.root), link_kbps=job.link_kbps, simulate_link=True)
    with counting(station, verify=verify, area=job.area, upload_id=job.upload_id) as ground:
        asked = read_model(job.screener) if job.screener else None  # a fault in it must leave no empty survey
        check_options(job.scale, audit_share)
        wanted = job.survey or job.recording()
        with station.write() as session:
            survey_id = open_survey(session, wanted, job.species, ground.model_id).id
            source.sampled_before = held_frames(session, survey_id)
            frozen = FinalisedFrames(session, survey_id)
        # Otherwise the survey keeps the verifier that it has, which a count of known files is there to apply.
        if verify and "model" in station.settings.model_fields_set and not job.upload_id:
            verify_with(station, survey_id, ground.model_id)
        if not job.upload_id:  # an upload's counter leaves them out itself
            source.skip = frozen.skip
        chosen = asked or survey_screener(station, survey_id)
        screener = Screener(chosen, station.settings.runtime, scale=job.scale, audit_share=audit_share)

        def report(flown: Progress, linking: bool = False) -> None:
            ground.check()
            if job.upload_id and flown.flight_id:
                note_flight(station, job.upload_id, flown.flight_id)
            if on_progress:
                on_progress(_progress(station, survey_id, flown, linking))

        with tempfile.TemporaryDirectory(prefix="outbox-", dir=station.owner.scratch()) as outbox:
            options = replace(options, survey=survey_id, takes_screeners=False)
            flown = fly(source, screener, ground.enrolment, Path(outbox), options, on_progress=report)
        report(flown, linking=True)
        with station.read() as session:
            flown_to = surveys_flown(session, survey_id, flown.flight_id)
        for one in flown_to:
            ground.finish(one)
    with station.read() as session:  # one of them may have been deleted meanwhile
        flown_to = surveys_flown(session, survey_id, flown.flight_id, frozen.met)
    if job.area and flown.frames > flown.gaps:
        with station.read() as session:  # the card's other sites would count nothing inside it
            there = [one for one in flown_to if was_flown_at(session, one, job.area)]
        give_area(station, [one for one in there or flown_to if one not in frozen.met], job.area)
    if job.site and flown.frames > flown.gaps:
        give_site(station, list(flown_to), job.site, job.area)
    result = read_result(station, flown_to, job.root, source, flown)
    if flown.frames == flown.gaps:
        if not job.survey:
            with station.read() as session:  # an earlier count of the same files may have searched them
                empty = [one for one in {survey_id, *flown_to} if not frame_names(session, one)]
            for one in empty:
                delete_survey(station, one)
        first = next(iter(result.gaps + result.left_out), None)
        raise SkycountError(
            f"{job.path}: nothing could be searched" + (" ({name}: {reason})".format(**first) if first else "")
        )
    if not job.upload_id:
        tallies = {"frames": flown.frames, "total_frames": flown.frames, "gaps": flown.gaps}
        holder = survey_id if survey_id in flown_to else next(iter(flown_to))
        remember_card(
            station, holder, job.flight_name, job.root, str(flown.flight_id), options=job.given_options, **tallies
        )
    return result


def _progress(station: Station, survey_id: str, flown: Progress, linking: bool) -> CountProgress:
    with station.read() as session:
        windows = sum((Counter(count_windows(session, one)) for one in family_of(session, survey_id)), Counter())
    received = sum(windows.values()) - windows[WindowState.UNSENT] - windows[WindowState.SPARE]
    verified = received - windows[WindowState.QUEUED]
    return CountProgress(flown.frames, flown.total, flown.gaps, flown.link_bytes, verified, received, linking)
