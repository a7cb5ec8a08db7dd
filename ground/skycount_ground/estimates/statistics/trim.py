"""TRIM's model 3 (Pannekoek and van Strien 2005): log E[count] = site effect + year effect, with overdispersion.

Given the year effects, each site's effect follows from its sum. So SciPy maximises the profile likelihood of the years
alone, and the work grows only as fast as the sites. Tables are (site, year), with NaN where there is no count.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

CLEAR_SCORE = 1.645  # one-sided, at 5%


@dataclass(frozen=True)
class Errors:
    covariance: np.ndarray  # of the totals
    df: int


@dataclass(frozen=True)
class Fit:
    fitted: np.ndarray  # for every cell
    variance: np.ndarray  # of each count, as for `widened`; 0 where there is none
    totals: np.ndarray  # by year. The counts of a year sum to their fitted values, so this is counted plus filled
    overdispersion: float | None  # None without a degree of freedom
    errors: Errors  # TRIM's
    widened: Errors  # for intervals. They are `errors`, unless the scatter clearly grows with the counts


def linked_years(counts: np.ndarray) -> np.ndarray:
    """A label for each year. Years with one label are tied by sites where animals were counted, and can be compared.

    The likelihood has a maximum only if this graph is strongly connected. A year with no animals has the label -1.
    """
    from scipy.sparse import coo_array, csgraph

    sites, years = counts.shape
    (seen_site, seen_year), (found_site, found_year) = np.nonzero(counts >= 0), np.nonzero(counts > 0)
    edges = np.append(seen_year, years + found_site), np.append(years + seen_site, found_year)
    graph = coo_array((np.ones(len(edges[0])), edges), (years + sites, years + sites))
    return np.where((counts > 0).any(0), csgraph.connected_components(graph, connection="strong")[1][:years], -1)


def fit(counts: np.ndarray, known_variance: Callable[[np.ndarray], np.ndarray] = np.zeros_like) -> Fit:
    """The years must be linked. `known_variance` gives, from the fitted table, what is known beyond Poisson's.

    A count's variance is that plus the overdispersion times its fitted value. With none known, this is TRIM's own.
    """
    rows, columns = (counts > 0).any(1), (counts > 0).any(0)
    block, fitted = np.ix_(rows, columns), np.zeros(counts.shape)
    none, variance = Errors(np.zeros((counts.shape[1],) * 2), 0), np.zeros(counts.shape)
    if not rows.any():
        return Fit(fitted, variance, fitted.sum(0), None, none, none)
    seen, count = ~np.isnan(counts[block]), np.nan_to_num(counts[block])
    fitted[block] = every = _fitted(count, seen)
    mean = every * seen
    share = mean / mean.sum(1, keepdims=True)
    inverse = np.pad(np.linalg.inv(_information(mean)[1:, 1:]), (1, 0))

    pulled = share @ inverse
    leverage = share + mean * (np.diag(inverse) - 2 * pulled + (pulled * share).sum(1, keepdims=True))
    known, df = known_variance(fitted)[block] * seen, int(seen.sum() - sum(seen.shape) + 1)
    free = (1 - leverage) * seen
    pearson = ((count - mean) ** 2 - free * known) / every
    overdispersion = max(float(pearson.sum()) / df, 1.0) if df else None

    # By the delta method. One more animal in the cell (i, j) moves the totals by through_site[i] + through_year[:, j].
    through_year = (np.diag(every.sum(0)) - every.T @ share) @ inverse
    through_site = every / mean.sum(1, keepdims=True) - share @ through_year.T

    def errors_of(each: np.ndarray, df: int) -> Errors:
        covariance, crossed = np.zeros_like(none.covariance), through_site.T @ each @ through_year.T
        own = (through_site.T * each.sum(1)) @ through_site + (through_year * each.sum(0)) @ through_year.T
        covariance[np.ix_(columns, columns)] = own + crossed + crossed.T
        return Errors(covariance, df)

    each = (overdispersion or 1.0) * mean + known
    errors = widened = errors_of(each, df)
    if overdispersion and (growth := _growth(pearson, free, every, overdispersion + known / every)):
        level = max(overdispersion - growth * float((free * every).sum() / df), 1.0)
        each = np.maximum(each, level * mean + growth * mean**2 + known)
        # The largest sites then tell nearly all that is known of the scatter (Satterthwaite).
        widened = errors_of(each, max(int((free * each / every).sum() ** 2 / (free * (each / every) ** 2).sum()), 1))
    variance[block] = each
    return Fit(fitted, variance, fitted.sum(0), overdispersion, errors, widened)


def _growth(pearson: np.ndarray, free: np.ndarray, mean: np.ndarray, dispersion: np.ndarray) -> float:
    """The b of a variance a * mean + b * mean^2, or 0 unless a score test shows it.

    Counts that all vary by a like percentage scatter far more at large sites than TRIM's one factor allows.
    `pearson` are the squared Pearson residuals, which are expected to be `free` * (a + b * mean).
    """
    above = mean - (free * mean).sum() / free.sum()
    score, error = float((above * pearson).sum()), np.sqrt(2 * ((above * free * dispersion) ** 2).sum())
    return score / float((free * above**2).sum()) if score > CLEAR_SCORE * error + 1e-6 else 0.0


def _fitted(count: np.ndarray, seen: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize

    share, unseen = count / count.sum(), np.where(seen, 0.0, -np.inf)
    of_site, of_year = share.sum(1), share.sum(0)

    def logits(effects: np.ndarray) -> np.ndarray:
        return unseen + np.append(0.0, effects)

    def means(effects: np.ndarray) -> np.ndarray:
        return of_site[:, None] * softmax(logits(effects), 1)

    effects = np.zeros(len(of_year) - 1)
    if len(effects):
        effects = minimize(
            lambda effects: of_site @ logsumexp(logits(effects), 1) - of_year[1:] @ effects,
            effects,
            method="trust-exact",
            jac=lambda effects: (means(effects).sum(0) - of_year)[1:],
            hess=lambda effects: _information(means(effects))[1:, 1:],
            options={"gtol": 1e-10},
        ).x
    return count.sum(1)[:, None] * np.exp(np.append(0.0, effects) - logsumexp(logits(effects), 1)[:, None])


def _information(mean: np.ndarray) -> np.ndarray:
    """Fisher's, about the year effects, with the sites' effects profiled out."""
    return np.diag(mean.sum(0)) - mean.T @ (mean / mean.sum(1, keepdims=True))
