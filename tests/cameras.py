"""Cameras and an autopilot for tests: tagged stills, video files, an RTSP server on loopback, and MAVLink."""

import contextlib
import io
import itertools
import re
import socket
import struct
import threading
from datetime import datetime, timedelta, timezone
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from pymavlink.dialects.v20 import ardupilotmega as mavlink

START = datetime(2026, 4, 12, 9, 30, tzinfo=timezone.utc)
NAMESPACES = {
    "drone-dji": "http://www.dji.com/drone-dji/1.0/",
    "sensefly": "http://ns.sensefly.com/sensefly/1.0/",
    "Camera": "http://pix4d.com/camera/1.0/",
}


def ground(width=64, height=48, seed=0):
    """A mottled BGR picture."""
    coarse = np.random.default_rng(seed).integers(40, 220, (height // 6, width // 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def still_bytes(
    second=0, size=(64, 48), seed=None, lat_lon=(53.5, -1.25), exif=(), xmp=(), prefix="drone-dji", gps=(), pixels=None
):
    """A JPEG. `exif` holds tags by name, `gps` by number, and `xmp` the properties of one namespace."""
    tags = Image.Exif()
    named = {
        "Make": "DJI",
        "Model": "Test",
        "DateTimeOriginal": f"{START + timedelta(seconds=second):%Y:%m:%d %H:%M:%S}",
    }
    for name, value in (named | dict(exif)).items():
        fields = (
            tags if name in ("Make", "Model", "Orientation", "ImageDescription") else tags.get_ifd(ExifTags.IFD.Exif)
        )
        fields[ExifTags.Base[name]] = value
    if lat_lon:
        lat, lon = ((abs(degrees), 0, 0) for degrees in lat_lon)
        gps = {1: "NS"[lat_lon[0] < 0], 2: lat, 3: "EW"[lat_lon[1] < 0], 4: lon, 6: 812.0} | dict(gps)
        tags.get_ifd(ExifTags.IFD.GPSInfo).update({tag: value for tag, value in gps.items() if value is not None})
    properties = " ".join(f'{prefix}:{name}="{value}"' for name, value in dict(xmp).items())
    packet = f'<rdf:Description xmlns:{prefix}="{NAMESPACES[prefix]}" {properties}/>'
    file = io.BytesIO()
    pixels = ground(*size, second if seed is None else seed) if pixels is None else pixels
    Image.fromarray(pixels).save(file, "JPEG", exif=tags, xmp=packet.encode())
    return file.getvalue()


def with_segments(jpeg, *segments):
    """Each segment is the number of its APP marker, and its data."""
    added = b"".join(struct.pack(">BBH", 255, 0xE0 + number, len(data) + 2) + data for number, data in segments)
    return jpeg[:2] + added + jpeg[2:]


def write_still(path, *arguments, **keywords):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(still_bytes(*arguments, **keywords))
    return path


def write_clip(path, pictures, frames_per_s=10, cues=(), created=None, options=None):
    """`cues` are a text for each picture, which go into a subtitle track."""
    with av.open(str(path), "w", options=options) as video:
        if created:
            video.metadata["creation_time"] = created.isoformat()
        stream = video.add_stream("mpeg4", rate=frames_per_s)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.bit_rate = stream.width * stream.height * frames_per_s * 2
        if cues:
            pytest.importorskip("av", "17")
            subtitles = video.add_mux_stream("mov_text")
            subtitles.time_base = Fraction(1, frames_per_s)
        for index, picture in enumerate(pictures):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="bgr24")))
            if cues:
                packet = av.Packet(struct.pack(">H", len(cues[index])) + cues[index].encode())
                packet.stream, packet.time_base = subtitles, Fraction(1, frames_per_s)
                packet.pts, packet.dts, packet.duration = index, index, 1
                video.mux(packet)
        video.mux(stream.encode())
    return path


def packet(name, system=1, component=1, **fields):
    """A MAVLink 2 packet whose other fields are zero."""
    kind = getattr(mavlink, f"MAVLink_{name.lower()}_message")
    lengths = dict(zip(kind.ordered_fieldnames, kind.array_lengths, strict=True))
    zeros = {
        field: b"" if c_type == "char" else [0] * lengths[field] if lengths[field] else 0
        for field, c_type in zip(kind.fieldnames, kind.fieldtypes, strict=True)
    }
    return kind(**zeros | fields).pack(mavlink.MAVLink(None, system, component))


def position_packet(boot_s, lat, lon, height_m=50.0, yaw_deg=0.0, system=1):
    place = {"lat": round(lat * 1e7), "lon": round(lon * 1e7), "relative_alt": round(height_m * 1000)}
    heading = 65535 if yaw_deg is None else round(yaw_deg % 360 * 100)
    return packet("GLOBAL_POSITION_INT", system, time_boot_ms=round(boot_s * 1000), hdg=heading, **place)


def time_packet(boot_s, utc):
    return packet("SYSTEM_TIME", time_boot_ms=round(boot_s * 1000), time_unix_usec=round(utc.timestamp() * 1e6))


def write_tlog(path, packets, recorder_s=1.5e9):
    path.write_bytes(b"".join(struct.pack(">Q", round(recorder_s * 1e6)) + each for each in packets))
    return path


def encode_h264(pictures, frames_per_s):
    """One packet for each picture, with a key frame each second."""
    pictures, encoder = iter(pictures), av.CodecContext.create("libx264", "w")
    first = next(pictures)
    encoder.height, encoder.width = first.shape[:2]
    encoder.pix_fmt, encoder.time_base, encoder.gop_size = "yuv420p", Fraction(1, frames_per_s), frames_per_s
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "crf": "18"}
    frames = (
        av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="bgr24")
        for picture in itertools.chain([first], pictures)
    )
    return [bytes(coded) for frame in frames for coded in encoder.encode(frame)]


class RtspCamera:
    """Serves H.264 over interleaved RTP (RFC 2326, RFC 6184) to the latest client. `send` gives it a picture."""

    SDP = "v=0\r\ns=Camera\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"rtsp://127.0.0.1:{self._listener.getsockname()[1]}/live"
        self.playing = threading.Event()
        self._client, self._sequence, self._sending = None, 0, threading.Lock()
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.hang_up()

    def hang_up(self):
        self.playing.clear()
        if self._client:
            with contextlib.suppress(OSError):
                self._client.shutdown(socket.SHUT_RDWR)

    def send(self, coded, stamp_s):
        payloads = []
        for unit in re.split(b"\0?\0\0\1", coded)[1:]:
            starts = range(1, len(unit), 1400)
            flags = [(start == 1) << 7 | (start == starts[-1]) << 6 | unit[0] & 31 for start in starts]
            pieces = [bytes([unit[0] & 224 | 28, f]) + unit[s : s + 1400] for s, f in zip(starts, flags, strict=True)]
            payloads += pieces if len(pieces) > 1 else [unit]
        data = bytearray()
        for number, payload in enumerate(payloads, 1):
            self._sequence = (self._sequence + 1) % 65536
            marker = (number == len(payloads)) << 7
            header = (36, 0, 12 + len(payload), 128, marker | 96, self._sequence, round(stamp_s * 90_000), 1)
            data += struct.pack(">BBHBBHII", *header) + payload
        if self.playing.is_set():
            with self._sending, contextlib.suppress(OSError):
                self._client.sendall(data)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=self._listener.accept()[:1], daemon=True).start()

    def _answer(self, client):
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with client, client.makefile("rb") as requests, contextlib.suppress(OSError):
            while request := b"".join(iter(lambda: requests.readline().strip(b"\r\n"), b"")):
                if not (asked := re.search(rb"([A-Z_]+) rtsp.*CSeq: (\d+)", request, re.DOTALL)):
                    continue
                body = self.SDP if asked[1] == b"DESCRIBE" else ""
                if asked[1] == b"TEARDOWN" and client is self._client:
                    self.playing.clear()
                transport = "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n" if asked[1] == b"SETUP" else ""
                headers = f"CSeq: {int(asked[2])}\r\nSession: 1\r\n{transport}Content-Length: {len(body)}"
                with self._sending:
                    client.sendall(f"RTSP/1.0 200 OK\r\n{headers}\r\n\r\n{body}".encode())
                if asked[1] == b"PLAY":
                    self._client = client
                    self.playing.set()
