"""Write a simulated flight as a drone's card holds one: tagged stills, or a video beside its subtitle telemetry."""

import json
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import ExifTags, Image

from skycount.simulator.flight import FOCAL_35MM, TAKE_OFF, SimulatedFlight
from skycount_core.frames import Pose

TRUTH_NAME = "truth.json"
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"'
    ' drone-dji:RelativeAltitude="{0.height_m:+.2f}"'
    ' drone-dji:GimbalYawDegree="{0.yaw_deg:+.2f}" drone-dji:GimbalPitchDegree="{0.pitch_deg:+.2f}"'
    ' drone-dji:GimbalRollDegree="{0.roll_deg:+.2f}" drone-dji:CalibratedFocalLength="{1:.2f}"/></rdf:RDF></x:xmpmeta>'
)
CUE = (
    '{number}\n{start} --> {end}\n<font size="28">FrameCnt: {number}, DiffTime: {step_ms}ms\n{clock}\n'
    "[focal_len: {focal_mm:.2f}] [latitude: {pose.lat:.6f}] [longitude: {pose.lon:.6f}] "
    "[rel_alt: {pose.height_m:.3f} abs_alt: {pose.height_m:.3f}] "
    "[gb_yaw: {pose.yaw_deg:.1f} gb_pitch: {pose.pitch_deg:.1f} gb_roll: {pose.roll_deg:.1f}] </font>\n\n"
)

Truth = dict[str, Any]


def write_stills(flight: SimulatedFlight, folder: Path, on_still: Callable[[], None] = lambda: None) -> Truth:
    """Write the stills and truth.json: `counts`, `pups`, `animals` with positions, and each of the `stills`' boxes."""
    folder.mkdir(parents=True, exist_ok=True)
    sightings = {}
    for index, (true, tagged) in enumerate(flight.still_poses()):
        name = f"SIM_{index + 1:04}.JPG"
        Image.fromarray(cv2.cvtColor(flight.photograph(true), cv2.COLOR_BGR2RGB)).save(
            folder / name,
            quality=92,
            exif=_exif(tagged, float(flight.waypoint_times_s[index])),
            xmp=XMP.format(tagged, flight.camera.focal_px).encode(),
        )
        sightings[name] = flight.sightings(true)
        on_still()
    truth = _truth(flight, sightings)
    (folder / TRUTH_NAME).write_text(json.dumps(truth))
    return truth


def write_video(flight: SimulatedFlight, path: Path, frames_per_s: int = 5, codec: str = "mpeg4") -> Truth:
    """Write the video and its .SRT. The truth's `stills` are the video's frames, by their time in seconds.

    The aircraft keeps one heading and slides between lines, as a multirotor can.
    """
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    sightings, cues = {}, []
    with av.open(str(path), "w") as video:
        stream: Any = video.add_stream(codec, rate=frames_per_s)
        stream.width, stream.height = flight.camera.width_px, flight.camera.height_px
        stream.bit_rate = stream.width * stream.height * frames_per_s
        for index in range(int(flight.waypoint_times_s[-1] * frames_per_s) + 1):
            time_s = index / frames_per_s
            place_m = np.array([np.interp(time_s, flight.waypoint_times_s, axis) for axis in flight.waypoints_m.T])
            pose = flight.pose(place_m, float(flight.waypoint_yaws_deg[0]))
            video.mux(stream.encode(av.VideoFrame.from_ndarray(flight.photograph(pose), format="bgr24")))
            sightings[f"{time_s:.3f}"] = flight.sightings(pose)
            cues.append(_cue(index, frames_per_s, pose))
        video.mux(stream.encode())
    path.with_suffix(".SRT").write_text("".join(cues))
    return _truth(flight, sightings)


def _truth(flight: SimulatedFlight, sightings: dict[str, dict[int, list[float]]]) -> Truth:
    seen = sorted(set().union(*sightings.values()))
    return {
        "counts": {"seal": len(seen)},
        "pups": [seal for seal in seen if seal < flight.scene.pups],
        "animals": {str(seal): {"species": "seal", "lat_lon": flight.seals_lat_lon[seal].tolist()} for seal in seen},
        "stills": {
            name: [{"animal": seal, "xyxy": box} for seal, box in boxes.items()] for name, boxes in sightings.items()
        },
    }


def _exif(pose: Pose, time_s: float) -> Image.Exif:
    assert pose.lat is not None and pose.lon is not None
    exif = Image.Exif()
    exif.update({ExifTags.Base.Make: "Skycount", ExifTags.Base.Model: "Simulated"})
    exif.get_ifd(ExifTags.IFD.GPSInfo).update(
        {
            ExifTags.GPS.GPSLatitudeRef: "N" if pose.lat >= 0 else "S",
            ExifTags.GPS.GPSLatitude: _degrees_minutes_seconds(abs(pose.lat)),
            ExifTags.GPS.GPSLongitudeRef: "E" if pose.lon >= 0 else "W",
            ExifTags.GPS.GPSLongitude: _degrees_minutes_seconds(abs(pose.lon)),
        }
    )
    exif.get_ifd(ExifTags.IFD.Exif).update(
        {
            ExifTags.Base.DateTimeOriginal: f"{TAKE_OFF + timedelta(seconds=time_s):%Y:%m:%d %H:%M:%S}",
            ExifTags.Base.FocalLengthIn35mmFilm: FOCAL_35MM,
        }
    )
    return exif


def _degrees_minutes_seconds(degrees: float) -> tuple[int, int, float]:
    minutes, seconds = divmod(degrees * 3600, 60)
    return *divmod(int(minutes), 60), round(seconds, 4)


def _cue(index: int, frames_per_s: int, pose: Pose) -> str:
    start, end = (timedelta(seconds=frame / frames_per_s) for frame in (index, index + 1))
    midnight = TAKE_OFF.replace(hour=0, minute=0)
    return CUE.format(
        number=index + 1,
        start=f"{midnight + start:%H:%M:%S,%f}"[:-3],
        end=f"{midnight + end:%H:%M:%S,%f}"[:-3],
        step_ms=1000 // frames_per_s,
        clock=f"{TAKE_OFF + start:%Y-%m-%d %H:%M:%S.%f}"[:-3],
        focal_mm=FOCAL_35MM,
        pose=pose,
    )
