"""What to count, and the survey that it goes into."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skycount_core import wire
from skycount_core.model_file import DEFAULT_SCREENER, shipped_models
from skycount_core.paths import with_home
from skycount_edge.source_options import SourceOptions
from skycount_edge.sources.digest import recording_digest
from skycount_ground.surveys.areas.shapes import Area
from skycount_ground.surveys.recordings import Recording


@dataclass(frozen=True)
class CountJob:
    path: str
    species: tuple[str, ...] = ()
    survey: str | None = None  # an id, or a name to find or create
    name: str | None = None  # of the flight, and of a survey made for it alone; the path's own unless given
    site: str | None = None  # a name, in place of the site that its position gives
    area: Area | None = None  # for the survey, in place of any that it has
    link_kbps: float | None = None
    audit_share: float | None = None
    screener: str | None = None  # the one that the survey's model carries, or else the shipped gate
    scale: float | None = None
    source_options: SourceOptions = field(default_factory=SourceOptions)
    upload_id: str | None = None  # if the station knows already where these files are

    @property
    def root(self) -> Path:
        return with_home(self.path).absolute()

    @property
    def flight_name(self) -> str:
        return wire.clean_text(self.name or self.root.resolve().name or "flight")

    @property
    def given_options(self) -> dict[str, Any]:
        """Those that are not the usual ones, to read the recording in the same way from any folder."""
        usual, log = vars(SourceOptions()), self.source_options.telemetry
        options = replace(self.source_options, telemetry=log and str(with_home(log).absolute()))
        return {name: value for name, value in vars(options).items() if value != usual[name]}

    def recording(self) -> Recording:
        logs = [with_home(self.source_options.telemetry)] if self.source_options.telemetry else []
        screener = self.screener or DEFAULT_SCREENER
        digest = recording_digest(self.root, shipped_models().get(screener, Path(screener)), *logs)
        # A larger share only adds audits, so it joins the same survey, unless they compete for a limited link.
        chosen = self.link_kbps, self.link_kbps and self.audit_share, self.scale
        numbers = [value if value is None else float(value) for value in chosen]
        return Recording(self.flight_name, digest, (numbers, replace(self.source_options, telemetry=None)))
