"""What a plan will take and give."""

import math
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel, Field

from skycount_ground.estimates.plans.design import CLIMB_M_PER_S, MAX_HEIGHT_M, MIN_SAMPLE_LINES, Plan, check_range
from skycount_ground.estimates.plans.missions import Flying, Mission
from skycount_ground.geometry.terrain.elevations import SAY_UNIT
from skycount_ground.surveys.areas.shapes import M2_PER_KM2

USUAL_POPULATIONS = (100, 1000, 10_000)
NEVER_FLOWN = "No mission written by Skycount has been flown. Check every waypoint in your flight app before you fly."
HERD = 5.0
LOW_M = 30.0
FASTEST_TRIGGER_S = 2.0


class StratumSummary(BaseModel):
    name: str
    area_km2: float
    coverage: float
    lines: int
    spacing_m: float
    heading_deg: float


class Expectation(BaseModel):
    animals: float
    precision: float = Field(description="Half the 95% interval's width over the estimate, from sampling alone")


class MissionSummary(BaseModel):
    minutes: float
    waypoints: int
    take_off: tuple[float, float] = Field(description="[lat, lon]; its heights are measured from the ground there")
    highest_m: float = Field(description="Over the take-off point, on the lines or on the way back")


class PlanSummary(BaseModel):
    kind: str
    lat: float
    lon: float
    seed: int
    height_m: float
    cm_per_px: float
    swath_m: float
    trigger_m: float
    lines: int
    frames: int
    distance_km: float
    flight_minutes: float
    aircraft: str
    batteries: int
    follows_terrain: bool
    missions: list[MissionSummary]
    strata: list[StratumSummary]
    expected: list[Expectation]
    warnings: list[str]


def _terrain_warnings(plan: Plan, flying: Flying, missions: list[Mission]) -> Iterator[str]:
    if flying.terrain is None:
        return
    if flying.terrain.unit_assumed:
        [take_off_m] = flying.terrain.elevation_m(np.array([missions[0].take_off]))
        yield (
            f"the terrain names no unit for its elevations; as metres, they put the take-off point {take_off_m:,.0f} m "
            f"high. If a map disagrees, {SAY_UNIT}"
        )
    if not flying.take_off:
        yield "heights are measured from the ground under each mission's first waypoint: take off just there"
    slopes = np.concatenate([one.waypoints.slopes for one in missions])
    speeds_m_s = np.concatenate([one.speed_m_s[:-1] for one in missions])
    if speeds_m_s.min() < plan.request.speed_m_s:
        yield (
            f"the ground slopes by up to {math.degrees(math.atan(slopes.max())):.0f}°, so the aircraft slows there to "
            f"as little as {speeds_m_s.min():g} m/s, to climb and descend at {CLIMB_M_PER_S:g} m/s"
        )
    if (climbs_m_s := slopes * speeds_m_s).max() > 1.01 * CLIMB_M_PER_S:
        lat, lon = np.concatenate([one.lat_lon[:-1] for one in missions])[climbs_m_s.argmax()]
        yield (
            f"at latitude {lat:.5f}, longitude {lon:.5f} the ground is so steep that the aircraft must still climb or "
            f"descend at {climbs_m_s.max():.1f} m/s, and may hit it; lay the lines along the slope, or leave it out"
        )


def summarise_plan(
    plan: Plan, flying: Flying, missions: list[Mission], animals: float | None, herd: float
) -> PlanSummary:
    check_range("--animals", animals, 1, 1e9)
    check_range("--herd", herd, 1, 1e6)
    sampled, trigger_s = plan.request.coverage is not None, plan.trigger_m / plan.request.speed_m_s
    warnings = [
        f"{stratum.name!r} has room for only {len(stratum.lines_m)} lines; count it whole, or join it to another"
        for stratum in plan.strata
        if sampled and len(stratum.lines_m) < MIN_SAMPLE_LINES
    ]
    if plan.height_m < LOW_M:
        warnings.append(f"flying at {plan.height_m:g} m may disturb the animals; a longer lens allows more height")
    if trigger_s < FASTEST_TRIGGER_S:
        speed = math.floor(10 * plan.trigger_m / FASTEST_TRIGGER_S) / 10
        warnings.append(f"the camera must shoot every {trigger_s:.1f} s; if it cannot, fly at {speed:g} m/s")
    warnings += _terrain_warnings(plan, flying, missions)
    if (highest_m := max(mission.transit_height_m for mission in missions)) > MAX_HEIGHT_M:
        warnings.append(f"the aircraft climbs {highest_m:g} m over take-off; its own height limit must allow that")
    minutes = sum(mission.flight_s for mission in missions) / 60
    precisions = {guess: plan.precision(guess, herd) for guess in ([animals] if animals else USUAL_POPULATIONS)}
    return PlanSummary(
        kind="sample" if sampled else "total",
        lat=plan.area.plane.lat,
        lon=plan.area.plane.lon,
        seed=plan.request.seed,
        height_m=plan.height_m,
        cm_per_px=plan.cm_per_px,
        swath_m=plan.swath_m,
        trigger_m=plan.trigger_m,
        lines=len(plan.lines_m),
        frames=plan.frames,
        distance_km=plan.distance_m / 1000,
        flight_minutes=minutes,
        aircraft=flying.aircraft.label,
        batteries=sum(math.ceil(mission.flight_s / 60 / flying.battery_minutes) for mission in missions),
        follows_terrain=flying.terrain is not None,
        missions=[
            MissionSummary(
                minutes=one.flight_s / 60,
                waypoints=len(one.waypoints),
                take_off=one.take_off,
                highest_m=one.transit_height_m,
            )
            for one in missions
        ],
        strata=[
            StratumSummary(
                name=one.name,
                area_km2=one.area_m2 / M2_PER_KM2,
                coverage=min(one.searched_m2 / one.area_m2, 1.0),
                lines=len(one.lines_m),
                spacing_m=one.spacing_m,
                heading_deg=one.heading_deg,
            )
            for one in plan.strata
        ],
        expected=[Expectation(animals=guess, precision=found) for guess, found in precisions.items() if found],
        warnings=warnings,
    )
