"""A quantity with its variance, and what follows from it: intervals, sums, availability and change."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from scipy.special import stdtrit

CONFIDENCE = 0.95
POWER = 0.8
RULE_OF_THREE = 3.0  # -ln(0.05): the most that one would expect to have seen, having seen none
MAX_LOG_SPREAD = 50.0


@dataclass(frozen=True)
class Quantity:
    """`variance` is None where the data cannot give one."""

    value: float
    variance: float | None
    df: float = math.inf
    least: float = 0.0  # what the truth is known to reach, whatever the value
    upward: float = 0.0  # the part of the variance that can only raise the truth, and so leaves the lower limit alone

    @property
    def bounded(self) -> float:
        return max(self.value, self.least)

    @property
    def se(self) -> float | None:
        return None if self.variance is None else math.sqrt(self.variance)

    @property
    def cv(self) -> float | None:
        return None if self.se is None or self.value <= 0 else self.se / self.value


@dataclass(frozen=True)
class Interval:
    """A quantity as it is published. `low` and `high` are log-normal; without a variance above zero there are none."""

    estimate: float
    se: float | None = None
    cv: float | None = None
    df: float | None = None
    low: float | None = None
    high: float | None = None
    symmetric_low: float | None = None
    symmetric_high: float | None = None
    precision: float | None = None  # half the interval's width, over the estimate


@dataclass(frozen=True)
class Change:
    """Rates are of the natural logarithm, per year."""

    years: float
    ratio: float
    ratio_low: float
    ratio_high: float
    rate: float
    rate_se: float
    rate_low: float
    rate_high: float
    detected: bool
    detectable_decline: float  # the smallest shares that the pair would have detected with POWER
    detectable_increase: float


def t_value(df: float, probability: float = (1 + CONFIDENCE) / 2) -> float:
    return float(stdtrit(df, probability))


def add(parts: Iterable[Quantity]) -> Quantity:
    """The sum of independent quantities, with Satterthwaite's degrees of freedom."""
    parts = list(parts)
    value, least = math.fsum(part.value for part in parts), math.fsum(part.least for part in parts)
    known = [(part.variance, part.df) for part in parts if part.variance is not None]
    if len(known) < len(parts):
        return Quantity(value, None, least=least)
    variance = math.fsum(share for share, _ in known)
    upward = math.fsum(part.upward for part in parts)
    spread = math.fsum(share**2 / df for share, df in known)
    return Quantity(value, variance, variance**2 / spread if spread else math.inf, least, upward)


def interval(quantity: Quantity) -> Interval:
    value, se, least = quantity.bounded, quantity.se, quantity.least
    if not se:
        return Interval(value, se)
    t, df = t_value(quantity.df), quantity.df if math.isfinite(quantity.df) else None
    if value == 0:
        return Interval(value, se, None, df, 0.0, max(t, RULE_OF_THREE) * se, 0.0, t * se)
    cv, se_below = se / value, math.sqrt(max(se**2 - quantity.upward, 0.0))

    def factor(error: float) -> float:
        return math.exp(min(t * math.sqrt(math.log1p((error / value) ** 2)), MAX_LOG_SPREAD))

    # Close to zero the log-normal's upper end falls to nothing, which would claim more than a count of none does.
    low, high = max(value / factor(se_below), least), max(value * factor(se), RULE_OF_THREE * se)
    symmetric = max(value - t * se, least), value + t * se
    return Interval(value, se, cv, df, low, high, *symmetric, (high - low) / 2 / value)


def within(part: Interval, *wholes: Interval) -> Interval:
    """A part cannot hold more than the whole, though its larger CV may take its own upper limits beyond that."""
    if part.low is None or part.high is None or part.symmetric_high is None:
        return part
    high = min(one.high for one in (part, *wholes) if one.high is not None)
    symmetric_high = min(one.symmetric_high for one in (part, *wholes) if one.symmetric_high is not None)
    precision = part.precision and (high - part.low) / 2 / part.estimate
    return replace(part, high=high, symmetric_high=symmetric_high, precision=precision)


def divide(quantity: Quantity, share: float, share_se: float) -> Quantity:
    """Allow for animals out of sight, of which `share` were in sight. Squared CVs add."""
    value = quantity.value / share
    variance = None if quantity.variance is None else quantity.variance / share**2
    return add([Quantity(value, variance, quantity.df), Quantity(0.0, (value * share_se / share) ** 2)])


def change(before: Quantity, after: Quantity, years: float) -> Change | None:
    """None unless both quantities are above zero, and together have a variance."""
    if before.cv is None or after.cv is None or years <= 0:
        return None
    log_ratio = add(
        [
            Quantity(math.log(after.value), after.cv**2, after.df),
            Quantity(-math.log(before.value), before.cv**2, before.df),
        ]
    )
    if not log_ratio.se:
        return None
    value, se, t = log_ratio.value, log_ratio.se, t_value(log_ratio.df)
    margin = min(t * se, MAX_LOG_SPREAD)
    detectable = min((t + t_value(log_ratio.df, POWER)) * se, MAX_LOG_SPREAD)
    return Change(
        years=years,
        ratio=math.exp(value),
        ratio_low=math.exp(value - margin),
        ratio_high=math.exp(value + margin),
        rate=value / years,
        rate_se=se / years,
        rate_low=(value - margin) / years,
        rate_high=(value + margin) / years,
        detected=abs(value) > margin,
        detectable_decline=-math.expm1(-detectable),
        detectable_increase=math.expm1(detectable),
    )
