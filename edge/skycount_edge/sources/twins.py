"""One press of the shutter may leave several files. Only one of them is a frame."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import PurePosixPath

from skycount_edge.source_options import Lens
from skycount_edge.sources.card import UNREAD_SUFFIXES, Still
from skycount_edge.sources.tags import shot_stem

TWIN_S = 2  # a payload's cameras stamp one shot up to this far apart
THERMAL_LEFT_OUT = "thermal twins were left out; a model taught on thermal pictures, or --lens thermal, searches them"


class Twins:
    """Remembers the stills that it is shown, and says of each whether another stands for it."""

    def __init__(self, wanted: Lens) -> None:
        self._ranks = {lens: rank for rank, lens in enumerate(dict.fromkeys([wanted, *Lens]))}
        self._by_stem: dict[str, list[Still]] = defaultdict(list)
        self._by_second: dict[int, list[Still]] = defaultdict(list)
        self._by_shot: dict[Hashable, list[Still]] = defaultdict(list)
        self._lenses: dict[str, set[Lens]] = defaultdict(set)

    def add(self, stills: Iterable[Still]) -> None:
        for still in stills:
            if still.tags:
                self._by_stem[shot_stem(still.path)].append(still)
                self._lenses[still.tags.camera_name].add(still.tags.lens)
                if still.time and len(same_second := self._by_second[int(still.time.timestamp())]) < 100:
                    same_second.append(still)  # no camera takes more; a stopped clock does
                    self._by_shot[still.tags.reading].append(still)

    def reason_left_out(self, still: Still) -> str | None:
        if still.tags is None:
            twins = self._by_stem.get(shot_stem(still.path), []) if still.path.suffix.lower() in UNREAD_SUFFIXES else []
            twin = next((twin for twin in twins if twin.path.parent == still.path.parent), None)
            twin = twin or next((twin for twin in twins if _is_sorted_apart(still, twin)), None)
            return f"{still.path.suffix[1:].upper()} twin of {twin.name}" if twin else None
        for other in self._near(still):
            if other.tags and self._ranks[other.tags.lens] < self._ranks[still.tags.lens]:
                return f"{still.tags.lens.value} twin of {other.name}"
        if still.tags.reading.pose.lat is not None:
            same_shot = self._by_shot.get(still.tags.reading, [])
            best = max((other for other in same_shot if _is_version_of(still, other)), key=_quality, default=still)
            if _quality(best) > _quality(still):
                return f"smaller or converted copy of {best.name}"
        return None

    def reason_unsearched(self, still: Still) -> str | None:
        """A thermal or one-band still whose twin is missing shows ground that the wanted camera did not."""
        if still.tags and still.tags.lens in (Lens.THERMAL, Lens.MULTISPECTRAL):
            best = min(self._lenses[still.tags.camera_name], key=self._ranks.__getitem__)
            if best is not still.tags.lens:
                return f"a {still.tags.lens.value} picture whose {best.value} twin is missing"
        return None

    def _near(self, still: Still) -> list[Still]:
        if still.time is None:
            return [
                other
                for other in self._by_stem.get(shot_stem(still.path), [])
                if other.path.parent == still.path.parent
            ]
        second = int(still.time.timestamp())
        steps = sorted(range(-TWIN_S, TWIN_S + 1), key=abs)
        near = [other for step in steps for other in self._by_second.get(second + step, [])]
        named_alike = [other for other in near if other is not still and _number(other) == _number(still)]
        return named_alike or [other for other in near if abs((other.time or still.time) - still.time).seconds <= 1]


def _number(still: Still) -> tuple[str, object]:
    """DJI's names repeat the shot's number after a time, which may differ between its cameras."""
    return shot_stem(still.path).rpartition("_")[2], still.tags and still.tags.camera_name


def _is_sorted_apart(raw: Still, twin: Still) -> bool:
    """Whether the raw file was moved to a folder for its kind; in DJI's numbered folders, names only repeat."""
    return not all(PurePosixPath(still.name).parent.name[:3].isdigit() for still in (raw, twin))


def _is_version_of(still: Still, other: Still) -> bool:
    assert still.tags and other.tags
    return (still.tags.camera_name, still.tags.lens) == (other.tags.camera_name, other.tags.lens)


def _quality(still: Still) -> tuple[int, bool]:
    assert still.tags
    return still.tags.size_px[0] * still.tags.size_px[1], still.tags.scan_offset is not None
