from dataclasses import replace

import numpy as np
import pytest

from skycount_core import pictures
from skycount_core.frames import Window, WindowKind
from skycount_core.originals import content_id
from skycount_edge.outbox import Lane
from skycount_edge.outbox.flights import flown_s, time_s_of
from skycount_edge.screening import Screened
from skycount_edge.uplink.fitting import AUDIT_LINK_SHARE, RECENT_FRAMES, pack_to_fit
from skycount_proto.v1 import link_pb2 as pb
from tests.toy_shots import toy_shot

RECTS = [(x, y, x + 192, y + 192) for x in (0, 192) for y in (0, 192)]
CELLS = [Window(WindowKind.AUDIT, rect, rect, probability=0.5) for rect in RECTS]


def test_thinned_audits_keep_to_their_share_and_weigh_the_ground_without_bias(toy_screener):
    """The east of a frame makes pictures nine times as large, which must not make it count for less."""
    shot, screener, frames, bytes_per_s = toy_shot(0), toy_screener(), 1500, 2500
    rng = np.random.default_rng(0)
    recent, sent_bytes, west_and_east = [], 0, np.zeros(2)
    for index in range(frames):
        frame = replace(shot.frame, id=content_id(b"%d" % index), time=None)
        audits = tuple(cell for cell in CELLS if rng.random() < 0.5)
        cut = tuple(bytes(1800 if audit.xyxy_px[0] else 200) for audit in audits)
        bundle = pack_to_fit(Screened(shot, frame, audits, cut), screener, 0, bytes_per_s, recent[:RECENT_FRAMES])
        recent.insert(0, (None, bundle.drawn_audit_bytes, bundle.bytes_before(Lane.OVERVIEW)))
        sent = [pb.Report.FromString(item.report).windows.pictures[0] for item in bundle.items[1:]]
        assert [picture.window for picture in sent] == list(bundle.record.windows)
        for picture in sent:
            west_and_east[int(picture.window.xyxy_px[0] > 0)] += 1 / picture.window.probability
            sent_bytes += len(picture.picture)
    assert west_and_east == pytest.approx([2 * frames] * 2, rel=0.07)
    assert sent_bytes == pytest.approx(AUDIT_LINK_SHARE * bytes_per_s * flown_s([None] * frames), rel=0.07)


@pytest.mark.parametrize(("bytes_per_s", "width_px"), [(1e6, 480), (100, 256)])
def test_an_overview_shrinks_to_fit(toy_screener, bytes_per_s, width_px):
    screener = toy_screener()
    screened = screener.screen(toy_shot(1))
    bundle = pack_to_fit(screened, screener, 0, bytes_per_s, [(time_s_of(screened.frame) - 3, 0, 0)])
    assert pictures.decode(pb.Report.FromString(bundle.items[-1].report).overview.picture).shape[1] == width_px


@pytest.mark.parametrize(
    ("times_s", "expected_s"),
    [([None], 2), ([None] * 4, 6), ([7, 7], 2), ([9, 0, 3, None], 9), ([0, 3, 90_000, 90_004], 7)],
)
def test_time_on_the_ground_between_sorties_is_not_flown(times_s, expected_s):
    assert flown_s(times_s) == expected_s
