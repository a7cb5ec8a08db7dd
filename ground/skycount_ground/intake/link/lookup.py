"""What the station holds of a card's frames."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from skycount_core import pictures, wire
from skycount_ground.base.store.pictures import Pictures
from skycount_ground.base.store.tables import Device, Flight, FrameRow, Survey, WindowRow
from skycount_ground.intake.link.opening import enrolled_survey
from skycount_ground.surveys.service import find_survey
from skycount_ground.surveys.splitting import family_of
from skycount_proto.v1 import link_pb2 as pb


def look_up(session: Session, store: Pictures, device: Device, request: pb.LookupRequest) -> pb.LookupReply:
    """Only from where the device's reports will go: what another survey holds of the card fills nothing there."""
    if len(request.frame_ids) > wire.MAX_LOOKUP_FRAMES:
        raise wire.WireError(f"a lookup may name at most {wire.MAX_LOOKUP_FRAMES} frames")
    content_ids = [wire.read_id(raw) for raw in request.frame_ids]
    query = select(FrameRow, Flight.edge_id, Survey.name).join(Flight, Flight.id == FrameRow.flight_id)
    query = query.join(Survey, Survey.id == FrameRow.survey_id).where(FrameRow.content_id.in_(content_ids))
    if asked := wire.read_text(request.survey).strip() or device.survey_id:
        survey = enrolled_survey(session, device, asked) or find_survey(session, asked)
        query = query.where(FrameRow.survey_id.in_(family_of(session, survey.id) if survey else []))
    elif session.scalar(select(Flight.id).where(Flight.device_id == device.id).limit(1)):
        query = query.where(Flight.device_id.is_not(None))  # `count` and uploads leave no device
    latest = {row[0].content_id: row for row in session.execute(query.order_by(Flight.opened_at))}
    held = {
        frame.id: pb.HeldFrame(
            id=bytes.fromhex(frame.content_id),
            flight_id=bytes.fromhex(edge_id),
            record=wire.frame_record(frame.record, (), frame.widening, frame.screened_cm_per_px),
            overview_px=0 if request.brief else _long_side_px(store, frame.overview),
            survey=survey_name,
        )
        for frame, edge_id, survey_name in latest.values()
    }
    for frame, *_ in latest.values():
        if frame.basis_cm_per_px:
            held[frame.id].record.basis_cm_per_px = frame.basis_cm_per_px
    of_frames, unsent = WindowRow.frame_id.in_(held), WindowRow.picture.is_(None)
    counted = select(WindowRow.frame_id, func.count()).where(of_frames, unsent).group_by(WindowRow.frame_id)
    for frame_id, windows in session.execute(counted):
        held[frame_id].unsent_windows = windows
    for window in () if request.brief else session.scalars(select(WindowRow).where(of_frames, ~unsent)):
        held[window.frame_id].windows.append(wire.window_message(window.record))
    return pb.LookupReply(frames=held.values())


def _long_side_px(store: Pictures, key: str | None) -> int:
    try:
        return max(pictures.open_header(store.get(key)).size) if key else 0
    except (FileNotFoundError, pictures.PictureError):
        return 0
