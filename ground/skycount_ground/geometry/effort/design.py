"""The searched ground as a sample of the survey's strata."""

from dataclasses import dataclass

import numpy as np

LEAST_ANSWERS = 10  # of each kind of drawn unit, for figures that are no longer provisional


@dataclass(frozen=True)
class Design:
    """The searched ground. A total count has one "transect" in each stratum, and is not scaled up."""

    transect_strata: np.ndarray
    transect_areas_m2: np.ndarray
    stratum_areas_m2: np.ndarray
    sampled: bool

    @property
    def expansions(self) -> np.ndarray:
        """For each stratum, the animals that one on its searched ground stands for."""
        searched = np.bincount(self.transect_strata, self.transect_areas_m2, len(self.stratum_areas_m2))
        return np.divide(
            self.stratum_areas_m2, searched, out=np.ones(len(searched)), where=self.sampled & (searched > 0)
        )
