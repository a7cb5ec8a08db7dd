"""Live MAVLink over UDP or a serial line. All that it ever sends is a request for a stream that is missing."""

import logging
import math
import re
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime, timezone

import serial

from skycount_core.frames import Pose
from skycount_edge.source_options import SourceOptions
from skycount_edge.telemetry.mavlink import MavlinkTrack, Message, dated_s, dialect
from skycount_edge.telemetry.systems import GROUND_TYPES, Systems
from skycount_edge.telemetry.track import TelemetryError

DEFAULT_BAUD = 57_600
HISTORY_S = 1800.0  # stills may wait this long for their turn
POLL_S = 0.2
STREAMS_HZ = {"GLOBAL_POSITION_INT": 5, "ATTITUDE": 10, "SYSTEM_TIME": 1}
SILENCE_S = 3.0  # before a stream is asked for, and between requests
ADVICE_AFTER_S = 15.0
STREAM_ADVICE = (
    "check the wiring and the baud rate; on ArduPilot set this port's SRn_POSITION, SRn_EXTRA1 and SRn_EXTRA3 "
    "(MAVn_ from 4.7) to 5, and on PX4 its MAV_n_MODE to Onboard"
)

logger = logging.getLogger(__name__)


@contextmanager
def _connect(address: str) -> Iterator[tuple[Callable[[], bytes], Callable[[bytes], object]]]:
    """A function that waits briefly for bytes, and one that answers whoever sent the last of them."""
    if udp := re.fullmatch(r"udp(?:in)?:(?://)?(?:([^:]*):)?(\d{1,5})", address):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
            port.bind((udp[1] or "127.0.0.1", int(udp[2])))
            port.settimeout(POLL_S)
            sender = ("", 0)

            def receive() -> bytes:
                nonlocal sender
                data, sender = port.recvfrom(65_535)
                return data

            yield receive, lambda data: port.sendto(data, sender)
    else:
        device, _, baud = address.partition(",")
        with serial.Serial(device, int(baud or DEFAULT_BAUD), timeout=POLL_S, write_timeout=POLL_S) as line:
            yield lambda: line.read(line.in_waiting or 1), line.write


class Autopilot:
    """Its track runs on `time.monotonic`, which a wall clock that is set in flight does not disturb."""

    def __init__(self, address: str, options: SourceOptions) -> None:
        self.address = address
        self._systems = Systems()
        self._tracks: dict[int, MavlinkTrack] = defaultdict(lambda: MavlinkTrack(options))
        self._heard_s: dict[tuple[int, str], float] = {}  # when each system's stream last came, or was asked for
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._utc_minus_monotonic_s: dict[int, float] = {}
        self._connection = ExitStack()
        try:
            self._receive, self._answer = self._connection.enter_context(_connect(address))
        except (OSError, ValueError, OverflowError) as error:
            raise TelemetryError(f"{address}: cannot listen for MAVLink ({error})") from None
        self._listener = threading.Thread(target=self._listen, name="mavlink", daemon=True)
        self._listener.start()

    @property
    def _system(self) -> int:
        """0, which is no sender's id, until an aircraft has given its position or taken a picture."""
        with self._changed:
            return (self._systems.aircraft or (0, 0))[0]

    @property
    def _track(self) -> MavlinkTrack:
        return self._tracks[self._system]

    def close(self) -> None:
        self._closing.set()
        self._listener.join()
        self._connection.close()

    def pose_at(self, monotonic_s: float, wait_s: float = 0.0) -> Pose:
        """Waits, until `wait_s` past that moment, for a later position to interpolate towards."""
        with self._changed:
            left_s = monotonic_s + wait_s - time.monotonic()
            self._changed.wait_for(lambda: self._track.lat.times_s[-1:] >= [monotonic_s], left_s)
            return self._track.pose_at(monotonic_s)

    def trigger_before(self, monotonic_s: float, within_s: float) -> float | None:
        with self._changed:
            return next((t for t in reversed(self._track.triggers_s) if 0 <= monotonic_s - t <= within_s), None)

    def utc(self, monotonic_s: float) -> datetime:
        """By the autopilot's receiver once it has the time, and until then by this computer's clock."""
        offset_s = self._utc_minus_monotonic_s.get(self._system) or time.time() - time.monotonic()
        return datetime.fromtimestamp(monotonic_s + offset_s, timezone.utc)

    def _listen(self) -> None:
        parser = dialect.MAVLink(None)
        parser.robust_parsing = True
        advice_at_s = time.monotonic() + ADVICE_AFTER_S
        while not self._closing.is_set():
            if time.monotonic() > advice_at_s:
                advice_at_s = math.inf
                if not self._system:
                    logger.warning(
                        "%s: no position has come; if the receiver has a fix, %s", self.address, STREAM_ADVICE
                    )
            try:
                messages = parser.parse_buffer(self._receive()) or []
            except TimeoutError:
                continue
            except OSError as error:
                logger.warning("%s: MAVLink was lost (%s); trying again", self.address, error)
                self._reconnect()
                continue
            now_s = time.monotonic()
            with self._changed:
                for message in messages:
                    if message.get_type() != "BAD_DATA":
                        self._take(message, now_s)
                for track in self._tracks.values():
                    track.forget_before(now_s - HISTORY_S)
                self._changed.notify_all()

    def _take(self, message: Message, now_s: float) -> None:
        system, kind = message.get_srcSystem(), message.get_type()
        self._systems.hear(message)
        self._tracks[system].take(message, now_s)
        if kind in STREAMS_HZ:
            self._heard_s[system, kind] = now_s
        if kind == "SYSTEM_TIME" and (utc_s := dated_s(message.time_unix_usec)):
            self._utc_minus_monotonic_s[system] = utc_s - now_s
        is_autopilot = kind == "HEARTBEAT" and message.autopilot != dialect.MAV_AUTOPILOT_INVALID
        if is_autopilot and message.type not in GROUND_TYPES and self._system in (0, system):
            self._ask_for_streams(system, message.get_srcComponent(), now_s)

    def _ask_for_streams(self, system: int, component: int, now_s: float) -> None:
        """ArduPilot sends a port nothing but heartbeats until it is asked, and forgets the request when it restarts."""
        sender = dialect.MAVLink(None, system, dialect.MAV_COMP_ID_ONBOARD_COMPUTER)
        for kind, rate_hz in STREAMS_HZ.items():
            if now_s - self._heard_s.setdefault((system, kind), now_s) >= SILENCE_S:
                self._heard_s[system, kind] = now_s
                interval = getattr(dialect, f"MAVLINK_MSG_ID_{kind}"), 1e6 / rate_hz, 0, 0, 0, 0, 0
                command = sender.command_long_encode(
                    system, component, dialect.MAV_CMD_SET_MESSAGE_INTERVAL, 0, *interval
                )
                with suppress(OSError):  # a line may be wired one way only
                    self._answer(command.pack(sender))

    def _reconnect(self) -> None:
        self._connection.close()
        while not self._closing.wait(POLL_S):
            try:
                self._receive, self._answer = self._connection.enter_context(_connect(self.address))
                return
            except OSError:
                continue
