"""The trend over sites and years, against TRIM's own figures, a general GLM, and simulation."""

import csv
import json
from datetime import date

import numpy as np
import pytest

from skycount.main import run
from skycount_core.tables import TableError
from skycount_ground.estimates.statistics import trim
from skycount_ground.estimates.statistics.programme import SiteCount, programme_trend
from skycount_ground.estimates.statistics.seasons import first_month
from skycount_ground.estimates.trends.table import table_trend
from skycount_ground.intake.imports.count_table import parse_counts
from tests.simulated_programme import coverage, simulate


def trend_of(rows, **options):
    return programme_trend([SiteCount(*row) for row in rows], **options)


def test_the_command_gives_trims_figures_for_the_skylark(real_data, capsys):
    skylark = real_data("skylark")
    with pytest.raises(SystemExit, match="0"):
        run(["trend", str(skylark / "counts.csv"), "--json"])
    found = json.loads(capsys.readouterr().out)
    expected = list(csv.DictReader((skylark / "expected.csv").read_text().splitlines()))
    for name in ("year", "total", "se"):
        assert [one[name] for one in found["totals"]] == pytest.approx([float(one[name]) for one in expected], abs=0.51)
    assert [round(found[name], 4) for name in ("slope", "slope_se")] == [0.0485, 0.0124]
    assert found["overdispersion"] == pytest.approx(1.344, abs=1e-3)


def test_the_fit_solves_the_full_model_and_its_covariance_is_the_delta_methods():
    rng = np.random.default_rng(1)
    counts = rng.poisson(np.outer(rng.uniform(5, 900, 7), rng.uniform(0.2, 5, 5)) * rng.gamma(9, 1 / 9, (7, 5)))
    counts = np.where(rng.random(counts.shape) < 0.25, np.nan, counts)
    fit = trim.fit(counts, lambda fitted: (0.1 * fitted) ** 2)
    for axis in (0, 1):
        assert np.nansum(counts - fit.fitted, axis) == pytest.approx(0, abs=1e-3)
    nudges = np.eye(counts.size).reshape(-1, *counts.shape)
    moves = np.array([(trim.fit(counts + one / 2).totals - trim.fit(counts - one / 2).totals) for one in nudges])
    assert fit.widened.covariance == pytest.approx((moves.T * fit.variance.ravel()) @ moves, rel=0.01)


@pytest.mark.parametrize("rate", [0, -0.08])
def test_the_slopes_interval_covers_the_truth(rate):
    assert 0.9 <= coverage(120, rate) < 1


def test_scatter_that_grows_with_the_counts_widens_the_interval_but_not_trims_error():
    found = programme_trend(simulate(np.random.default_rng(0), 0, sites=30, visits=1))
    assert found.slope.high - found.slope.rate > 2.5 * found.slope.se and "scatter more" in found.notes[-1]


def test_a_surveys_own_error_and_the_spread_of_replicates_widen_the_interval():
    def error(*visits):
        rows = [(site, year, count, se) for site in "ab" for year in (1, 2, 3) for count, se in visits]
        return trend_of(rows).totals[0].se

    assert error((100, 0)) == pytest.approx(200**0.5)
    assert error((100, 30)) == pytest.approx((200 + 2 * 900) ** 0.5)
    assert error((70, 0), (130, 0)) == pytest.approx((200 + 2 * (1800 - 100) / 2) ** 0.5)


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ([("a", 1, 5), ("a", 2, 6), ("b", 3, 50)], "counts of 1, 2 share no site with those of 3"),
        ([("a", 1, 5), ("a", 2, 0), ("b", 2, 3)], "share no site"),
        ([("a", 1, 5), ("a", 1, 9)], "one season"),
        ([("a", 1, 5), ("a", 2, 0), ("a", 3, 4)], "No animal was counted in 2"),
        ([("a", 1, 0), ("a", 2, 0)], "No animal was counted in 1, 2"),
        ([("a", 1, 5, 0, "boat"), ("a", 2, 9, 0, "drone")], "may be the method's"),
    ],
)
def test_counts_that_hold_no_trend_say_why(rows, words):
    found = trend_of(rows)
    assert found.slope is None and words in found.refusal


def test_a_lone_site_goes_by_its_scatter_and_an_empty_site_adds_nothing():
    rows = [("a", year, count) for year, count in enumerate([1000, 1400, 900, 1500])]
    found = trend_of([*rows, ("empty", 0, 0), ("empty", 1, 0)])
    assert not found.slope.detected and not found.sites[0].slope.detected and found.sites[1].slope is None
    assert [one.total for one in found.totals] == pytest.approx([1000, 1400, 900, 1500])
    assert trend_of([rows[0], rows[1]]).slope.se is None


def test_a_change_of_method_is_a_step_and_no_trend():
    rows = [
        (site, year, size * (1.5 if year >= switch else 1), 0, "drone" if year >= switch else "boat")
        for site, size, switch in (("a", 200, 3), ("b", 900, 3), ("c", 500, 4))
        for year in range(7)
    ]
    found = trend_of(rows)
    assert found.slope.detected and found.slope_within_methods.rate == pytest.approx(0, abs=0.002)
    assert [one.slope.rate for one in found.sites] == pytest.approx([0, 0, 0], abs=1e-6)


def test_a_change_of_method_at_a_small_site_leaves_the_totals_trend_alone():
    rows = [("big", year, 5000, 0, "boat") for year in range(5)] + [("small", 0, 9, 0, "boat")]
    found = trend_of([*rows, ("small", 4, 12, 0, "drone")])
    assert found.slope and not found.slope_within_methods and "few of the animals" in found.notes[0]


@pytest.mark.parametrize(("months", "first"), [([], 1), ([6, 8], 1), ([11, 12, 1], 11), (range(1, 13), 1), ([1], 1)])
def test_a_season_may_run_across_new_year(months, first):
    assert first_month([date(2020, month, 1) for month in months]) == first


def test_dates_either_side_of_new_year_are_one_season(tmp_path):
    (path := tmp_path / "pups.csv").write_text("Colony;Date;Count\nA;30.12.2020;5\nA;2.1.2021;9\n")
    with pytest.raises(TableError, match="one season, 2020"):
        table_trend(path, None, "mean", None)


@pytest.mark.parametrize(
    "text",
    [
        "site,year,count\nA,2019,5\nB,2019,NA\nb,2020,7\n",
        "Counts of pups\n\nSite;Season;Total\nA;2019/20;5,0\nB;2020/21;7\nTotal;;12\n",
        "site,year,count\nA,2019,5\nTotal,2019,5\nB,2020,7\nB.,2021,\n",
        "site,2019,2020,total\nA,5,,5\nB,,7,7\n",
    ],
)
def test_tables_as_people_keep_them(text):
    assert [(one.site, one.year, one.count) for one in parse_counts(text.encode(), "")] == [
        ("A", 2019, 5),
        ("B", 2020, 7),
    ]


@pytest.mark.parametrize(
    ("row", "words"), [("A,2020,-1", "missing count blank"), (",2020,4", "no name"), ("A,21,4", "four digits")]
)
def test_a_doubtful_row_is_named(row, words):
    with pytest.raises(TableError, match=f"line 3: .*{words}"):
        parse_counts(f"site,year,count\nA,2019,5\n{row}\n".encode(), "old.csv")


def test_the_parts_of_one_count_are_not_taken_for_repeat_visits():
    with pytest.raises(TableError, match="line 3: this differs from line 2 by its sex"):
        parse_counts(b"site,year,sex,count\nA,2019,male,5\nA,2019,female,50\n", "old.csv")


def test_a_plain_table_gives_the_trend_of_one_class(tmp_path):
    (path := tmp_path / "old.csv").write_text("site,class,2020,2021\nA,pup,10,20\nB,pup,5,10\nA,all,50,50\n")
    rates = [table_trend(path, name, "mean", None)[1].rate for name in ("Pup", "all")]
    assert rates == pytest.approx([np.log(2), 0], abs=1e-6)
    with pytest.raises(TableError, match="--species: 'pup', 'all'"):
        table_trend(path, None, "mean", None)
