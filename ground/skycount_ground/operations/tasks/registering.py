"""Register a recording's frames while its windows are still being verified, so that association finds that done."""

import threading
import time

from skycount_ground.base.changes import Change
from skycount_ground.base.station import Station

QUIET_S = 1.0  # with frames still coming, pairs would be registered that the whole flight does not need


class EarlyRegistration:
    def __init__(self, station: Station) -> None:
        self._station = station
        self._busy = threading.Lock()
        self._changed_at_s: dict[str, float] = {}

    def notice(self, change: Change) -> None:
        if change.topic == "frames":
            self._changed_at_s[change.survey_id] = time.monotonic()

    def register_quiet(self) -> bool:
        """Whether there was work."""
        with self._busy:
            for survey_id, changed_at_s in self._changed_at_s.copy().items():
                if time.monotonic() > changed_at_s + QUIET_S:
                    from skycount_ground.geometry.placement.service import register_survey

                    del self._changed_at_s[survey_id]
                    register_survey(self._station, survey_id)
                    return True
        return False

    def give_way(self, survey_id: str) -> None:
        """Association is about to do whatever is left."""
        with self._busy:
            self._changed_at_s.pop(survey_id, None)
