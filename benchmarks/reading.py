"""What reading stills, video and telemetry costs, beside the decoding that no source can avoid."""

import time
from collections.abc import Callable, Iterator

import av

from benchmarks.harness import Figure, scratch
from benchmarks.real_data import real_data
from skycount.simulator.card import write_video
from skycount.simulator.flight import Plan, SimulatedFlight
from skycount_core import pictures
from skycount_edge.sources import open_source
from skycount_edge.sources.inspection import inspect_path
from tests.cameras import write_still


def cpu_ms(job: Callable[..., object], *arguments: object) -> float:
    """The best of three."""
    costs_s = []
    for _ in range(3):
        started_s = time.process_time()
        job(*arguments)
        costs_s.append(time.process_time() - started_s)
    return 1000 * min(costs_s)


def read_all(location: object) -> int:
    return sum(1 for _ in open_source(str(location)))


def decode_all(location: object) -> int:
    with av.open(str(location)) as video:
        return sum(1 for _ in video.decode(video=0))


def measure(seed: int) -> Iterator[Figure]:
    stills = sorted(real_data("flight").glob("*.JPG"))
    read_ms = cpu_ms(read_all, stills[0].parent) / len(stills)
    decode_ms = cpu_ms(lambda: [pictures.decode(path.read_bytes(), 0.25) for path in stills]) / len(stills)
    yield Figure("a real still: tags, check and id", read_ms, "ms", note=f"a quarter-size decode is {decode_ms:.0f} ms")
    with scratch() as work:
        for number in range(1000):
            write_still(work / "stills" / f"{number // 100}" / f"{number}.jpg", number)
        small_ms, large_ms = cpu_ms(read_all, work / "stills/0"), cpu_ms(read_all, work / "stills")
        yield Figure("ten times the stills, over ten times the time", large_ms / small_ms / 10, at_most=1.3)

        write_video(
            SimulatedFlight(Plan(1, 3, 1920, 1080, 3, speed_m_per_s=10), seed), video := work / "a.MP4", 30, "libx264"
        )
        ratio = cpu_ms(read_all, video) / cpu_ms(decode_all, video)
        yield Figure("sampling 1080p H.264, over decoding it alone", ratio)

        cues = real_data("srt/MAVIC3.srt").read_text()
        (work / "long.srt").write_text(cues * 30)
        yield Figure("9,000 subtitle cues", cpu_ms(inspect_path, work / "long.srt"), "ms")
    yield Figure("a 1.3 MB .tlog", cpu_ms(inspect_path, real_data("logs/flight.tlog")), "ms")
