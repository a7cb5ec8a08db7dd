"""A scripted aircraft over ground with toy animals on it, speaking real gRPC."""

import ssl
from dataclasses import dataclass, field
from datetime import datetime

import cv2
import grpc
import numpy as np

from skycount_core import wire
from skycount_core.enrolment import CERTIFICATE_NAME, fingerprint_of
from skycount_core.frames import Camera, Frame, Window, WindowKind
from skycount_core.tiling import crop, with_margin
from skycount_proto.v1 import link_pb2 as pb
from skycount_proto.v1 import link_pb2_grpc
from tests import toy_models
from tests.ground.making import grey, jpeg, pose_at

CAMERA = Camera(512, 256, 1250.0)  # from 50 m: 4 cm a pixel
CM_PER_PX = 4.0
ANIMAL_PX = 24
LEFT, RIGHT = (0, 0, 256, 256), (256, 0, 512, 256)


def window(xyxy_px, kind="candidate", probability=1.0):
    context = with_margin(xyxy_px, 32, CAMERA.width_px, CAMERA.height_px)
    return Window(WindowKind(kind), xyxy_px, context, 0.5, probability)


@dataclass
class Still:
    """`animals` are (x, y) or (x, y, species) in its pixels. Stills lie 100 m apart unless `east_m` says otherwise."""

    number: int
    animals: list = field(default_factory=list)
    windows: list = field(default_factory=lambda: [window(LEFT), window(RIGHT)])
    east_m: float | None = None
    widening: int = 0
    time: datetime | None = None
    folder: str = ""

    @property
    def frame(self):
        pose = pose_at(100.0 * self.number if self.east_m is None else self.east_m)
        return Frame(f"{self.number:032x}", f"{self.folder}{self.number:04}.jpg", self.time, pose, CAMERA)

    @property
    def pixels(self):
        pixels = grey(CAMERA.width_px, CAMERA.height_px)
        for x, y, *species in self.animals:
            toy_models.paint(
                pixels, *species or ["seal"], np.array([x, y, x, y]) + np.repeat([-0.5, 0.5], 2) * ANIMAL_PX
            )
        return pixels

    def record(self):
        return pb.Report(frame=wire.frame_record(self.frame, self.windows, self.widening, CM_PER_PX))

    def picture(self, shown, content=None):
        content = content or cv2.imencode(".png", crop(self.pixels, shown.context_xyxy_px))[1].tobytes()
        frame_id = bytes.fromhex(self.frame.id)
        picture = pb.WindowPicture(frame_id=frame_id, window=wire.window_message(shown), picture=content)
        return pb.Report(windows=pb.WindowPictures(pictures=[picture]))

    def overview(self):
        return pb.Report(overview=pb.Overview(frame_id=bytes.fromhex(self.frame.id), picture=jpeg(self.pixels)))

    def reports(self):
        return [self.record(), *map(self.picture, self.windows), self.overview()]


def opening(flight=1, **fields):
    return pb.Report(open=pb.Open(**{"flight_id": flight.to_bytes(16, "big"), "name": "Morning", **fields}))


def settle():
    return pb.Report(settle=pb.Settle())


def close():
    return pb.Report(close=pb.Close())


def numbered(reports):
    for sequence, report in enumerate(reports, 1):
        report.sequence = sequence
        yield report


class Aircraft:
    def __init__(self, enrolment, channel=None):
        self.channel = channel or grpc.insecure_channel(enrolment.address)
        self.link = link_pb2_grpc.LinkStub(self.channel)
        self.metadata = [("authorization", f"Bearer {enrolment.token}")]

    def stream(self, reports):
        return self.link.Fly(numbered(reports), metadata=self.metadata)

    def send(self, *reports):
        """The last reply, once the station has ended the stream."""
        return list(self.stream(reports))[-1]

    def fly(self, survey, stills, flight=1):
        reports = [report for still in stills for report in still.reports()]
        return self.send(opening(flight, survey=survey.id), *reports, close())


def over_tls(enrolment):
    certificate = ssl.get_server_certificate((enrolment.host, enrolment.port))
    assert fingerprint_of(ssl.PEM_cert_to_DER_cert(certificate)) == enrolment.fingerprint
    credentials = grpc.ssl_channel_credentials(certificate.encode())
    options = [("grpc.ssl_target_name_override", CERTIFICATE_NAME)]
    return Aircraft(enrolment, grpc.secure_channel(enrolment.address, credentials, options))
