"""Each step from the machine's count to the population."""

from dataclasses import replace

import numpy as np

from skycount_ground.animals.classes.service import Classing
from skycount_ground.base.indices import NONE
from skycount_ground.estimates.population.results import Availability, ClassFigures, Figures, Step, StratumFigures
from skycount_ground.estimates.sampling.review_sample import ReviewSample
from skycount_ground.estimates.statistics.classes import estimate_classes, share_out
from skycount_ground.estimates.statistics.difference import Correction, correct
from skycount_ground.estimates.statistics.intervals import Interval, Quantity, add, divide, interval, within
from skycount_ground.estimates.statistics.population import by_stratum, corrected_strata
from skycount_ground.review.samples.draws import Kind
from skycount_ground.surveys.areas.shapes import M2_PER_KM2

LABELS = {
    "machine": "Counted by the machine",
    "false": "False animals, duplicates and wrong species",
    "missed": "Missed in the windows that the screener sent",
    "unsent": "On the ground that it did not send, from the audits",
    "area": "Scaled from the transects to the whole area",
    "confirmed": "Raised to the number that a person confirmed",
    "availability": "Out of sight",
}
MEASURED_BY = {"false": Kind.ANIMAL, "missed": Kind.CANDIDATE, "unsent": Kind.AUDIT}


class Calculator:
    """Figures for each species and for all, which share the corrections that they need."""

    def __init__(self, sample: ReviewSample, availabilities: dict[str, Availability]) -> None:
        self._sample, self._design = sample, sample.inventory.design
        self._availabilities = [availabilities.get(name.casefold()) for name in sample.species]
        self._census = sample.is_census
        self._each = np.eye(len(sample.species))
        self._corrections: dict[bytes, tuple[Correction, list[Quantity]]] = {}

    def figures(self, counts: list[int], all_count: int) -> tuple[list[Figures], Figures]:
        """For each species, and for all. No part's upper limit is above that of a whole that holds it."""
        total = self._figures(None, all_count)
        each = [self._figures(index, count) for index, count in enumerate(counts)]
        for part in total.strata:
            _limit(part, total)
        for one in each:
            _limit(one, total)
            one.uncorrected = within(one.uncorrected, total.uncorrected)
            for part, whole in zip(one.strata, total.strata, strict=True):
                _limit(part, one, whole, total)
            # With no animal of its own to go by, its limit would only repeat the prior. A lone species is the total.
            if one.none_found and len(each) > 1:
                one.in_sight = one.population = Interval(0.0)
                for part in one.strata:
                    part.in_sight = part.population = Interval(0.0)
        return each, total

    def classes(self, whole: Figures, classing: Classing, counted: np.ndarray) -> list[ClassFigures]:
        """Those of a species, whose `counted` animals are the inventory's. There are none until each has a class."""
        sample, rows = self._sample, classing.rows(self._sample.inventory.animal_ids)
        named = classing.classes(rows[counted])
        if not len(named) or (named == NONE).any():
            return []
        worth, own = self._each[sample.species.index(str(whole.species))], rows[sample.animals]
        parts = estimate_classes(sample.observations, worth, classing.chances[own], classing.given[own], self._strata)
        parts = share_out(whole.in_sight.estimate, parts)
        share, share_se = (whole.availability.share, whole.availability.se) if whole.availability else (1.0, 0.0)
        figures = []
        for index, (name, part) in enumerate(zip(classing.names, parts, strict=True)):
            population = replace(divide(part, share, share_se), least=part.least, upward=part.upward / share**2)
            figures.append(
                ClassFigures(
                    name=name,
                    count=int(np.count_nonzero(named == index)),
                    in_sight=within(self._interval(part), whole.in_sight),
                    population=within(self._interval(population), whole.population),
                )
            )
        return figures

    def _figures(self, species: int | None, count: int) -> Figures:
        worth = self._each.sum(0) if species is None else self._each[species]
        (correction, unraised), in_sight = self._corrected(worth), self._in_sight(worth)
        design, exact = self._design, np.zeros(len(in_sight))
        changes = {key: float(getattr(correction, key).sum()) for key in ("machine", "false", "missed", "unsent")}
        population = self._population(worth, list(range(len(in_sight))))
        if design.sampled:
            changes["area"] = add(unraised).value - sum(changes.values())
        if shortfall := round(add(in_sight).value - add(unraised).value, 9):
            changes["confirmed"] = shortfall
        if any(self._availabilities[index] for index in np.flatnonzero(worth)):
            changes["availability"] = population.bounded - add(in_sight).bounded
        totals = np.cumsum(list(changes.values())).tolist()
        uncorrected = add(by_stratum(design, correction.machine, exact))
        placed = np.unique(design.transect_strata[design.transect_areas_m2 > 0])
        return Figures(
            species=None if species is None else self._sample.species[species],
            count=count,
            none_found=not count and not round(population.bounded, 9),
            steps=[
                Step(key=key, label=LABELS[key], change=change, total=total, measured=self._measured(key))
                for (key, change), total in zip(changes.items(), totals, strict=True)
            ],
            uncorrected=interval(uncorrected if design.sampled else replace(uncorrected, variance=None)),
            in_sight=self._interval(add(in_sight)),
            availability=None if species is None else self._availabilities[species],
            population=self._interval(population),
            density_per_km2=self._density(add(in_sight[one] for one in placed), placed),
            strata=[self._stratum(worth, number) for number in range(len(in_sight))],
        )

    def _measured(self, step: str) -> bool:
        pool = self._sample.observations.pool
        return step not in MEASURED_BY or bool(len(pool) and pool.measured[MEASURED_BY[step]])

    def _interval(self, quantity: Quantity) -> Interval:
        """It closes once a person has searched everything."""
        if quantity.variance == 0 and self._census:
            value = round(quantity.bounded, 6)
            return Interval(value, 0.0, 0.0, None, value, value, value, value, 0.0)
        return interval(quantity)

    def _stratum(self, worth: np.ndarray, stratum: int) -> StratumFigures:
        correction, in_sight = self._corrected(worth)[0], self._in_sight(worth)
        own = self._design.transect_strata == stratum
        return StratumFigures(
            name=list(self._sample.inventory.ground.effort.strata)[stratum],
            machine_count=round(correction.machine[own].sum()),
            corrected_count=correction.corrected[own].sum(),
            density_per_km2=self._density(in_sight[stratum], np.unique(self._design.transect_strata[own])),
            in_sight=self._interval(in_sight[stratum]),
            population=self._interval(self._population(worth, [stratum])),
            transect_counts=correction.corrected[own].tolist() if self._design.sampled else [],
        )

    def _corrected(self, worth: np.ndarray) -> tuple[Correction, list[Quantity]]:
        if worth.tobytes() not in self._corrections:
            correction = correct(self._sample.observations, worth)
            self._corrections[worth.tobytes()] = correction, self._strata(correction)
        return self._corrections[worth.tobytes()]

    def _strata(self, correction: Correction) -> list[Quantity]:
        """Until drawn reviews are answered, a sample has its sampling error alone, and a total count none."""
        if self._sample.has_interval:
            return corrected_strata(self._design, correction)
        strata = corrected_strata(self._design, correction, np.zeros((2, len(self._design.stratum_areas_m2))))
        return [one if one.variance else replace(one, variance=None) for one in strata]

    def _in_sight(self, worth: np.ndarray) -> list[Quantity]:
        """By stratum. Each species in each is raised to what a person confirmed of it, so that all parts add up."""
        each = [self._corrected(own)[1] for own in self._each]
        return [
            replace(one, value=one.value + float(worth @ [own[at].bounded - own[at].value for own in each]))
            for at, one in enumerate(self._corrected(worth)[1])
        ]

    def _population(self, worth: np.ndarray, strata: list[int]) -> Quantity:
        """Each species is divided by its availability once, and the errors of those shares are added."""

        def total(weights: np.ndarray) -> Quantity:
            in_sight = self._in_sight(weights)
            return add(in_sight[stratum] for stratum in strata)

        weights = worth / [1.0 if given is None else given.share for given in self._availabilities]
        scale = float(weights.max(initial=1.0))
        scaled = total(weights / scale)
        variance = scaled.variance and scale**2 * scaled.variance
        parts = [Quantity(scale * scaled.bounded, variance, scaled.df, total(worth).least, scale**2 * scaled.upward)]
        for index in np.flatnonzero(worth):
            if given := self._availabilities[index]:
                parts.append(Quantity(0.0, (total(self._each[index]).bounded * given.se / given.share**2) ** 2))
        return add(parts)

    def _density(self, in_sight: Quantity, strata: np.ndarray) -> float | None:
        """Over the ground that the figure is for: a sample's strata, or what a total count searched."""
        design = self._design
        searched_m2 = design.transect_areas_m2[np.isin(design.transect_strata, strata)]
        area_m2 = (design.stratum_areas_m2[strata] if design.sampled else searched_m2).sum()
        return in_sight.bounded / area_m2 * M2_PER_KM2 if area_m2 else None


def _limit(part: Figures | StratumFigures, *wholes: Figures | StratumFigures) -> None:
    part.in_sight = within(part.in_sight, *(whole.in_sight for whole in wholes))
    part.population = within(part.population, *(whole.population for whole in wholes))
