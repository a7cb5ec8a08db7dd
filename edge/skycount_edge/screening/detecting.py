"""One detector over whole frames, with no second tier."""

from collections.abc import Generator, Iterable
from dataclasses import dataclass, field, replace

from skycount_core.detections import Detections
from skycount_core.detector import Detector
from skycount_core.frames import Frame
from skycount_core.overlap import overlapped
from skycount_core.pictures import PictureError
from skycount_core.scale import Scale, frame_scale
from skycount_edge.screening.looking import look, room_for
from skycount_edge.sources import Shot


@dataclass(frozen=True)
class Found:
    frame: Frame
    boxes: Detections = field(default_factory=Detections.of)  # in frame pixels
    scale: Scale | None = None


def detect_shots(
    detector: Detector, shots: Iterable[Shot], min_score: float, scale: float | None = None
) -> Generator[Found, None, None]:
    def detect(shot: Shot) -> Found:
        frame = shot.frame
        if frame.gap is not None or frame.camera is None:
            return Found(frame)
        chosen = frame_scale(frame, detector.info, scale)
        whole = (0, 0, frame.camera.width_px, frame.camera.height_px)
        try:
            with room_for(frame.camera, chosen.to_model):
                [boxes] = detector.detect_in_frames(
                    [look(shot, chosen.to_model)], [whole], [chosen.to_model], min_score
                )
        except PictureError as error:
            return Found(replace(frame, gap=str(error)))
        return Found(frame, boxes, chosen)

    return overlapped(detect, shots, detector.workers)
