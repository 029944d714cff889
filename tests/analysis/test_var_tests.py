"""The tests of VaR and ES, against enumeration, Basel's tables and simulation."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import regauge as rg
from regauge.analysis.breach_tests import clustering_p, frequency_p, severity_p, zone
from regauge.analysis.coverage import Record


def verdicts(breaches, n=1000, loss=1.3, level=0.01):
    returns = np.zeros(n)
    returns[list(breaches)] = -loss
    return rg.var_tests(returns, np.ones(n), np.full(n, 1.3), level)


@pytest.mark.parametrize("breaches", [[], [5], range(1000)])
def test_the_statistics_are_valid_at_the_extremes(breaches):
    tests = verdicts(breaches)
    assert tests.filter(like="_p").between(0, 1).all()
    assert tests["coverage_p"] == pytest.approx(stats.binomtest(len(breaches), 1000, 0.01).pvalue)
    assert (tests["basel"] == "red") == (len(breaches) == 1000)


def test_each_statistic_answers_to_its_own_fault():
    apart, together = verdicts(range(0, 1000, 60)), verdicts(range(17))
    binomial = stats.binomtest(17, 1000, 0.01)
    assert apart["coverage_p"] == together["coverage_p"] == pytest.approx(binomial.pvalue)
    assert [apart["rate_low"], apart["rate_high"]] == pytest.approx(binomial.proportion_ci())
    assert together["independence_p"] < 1e-4 < 0.9 < apart["independence_p"]
    assert together["joint_p"] < 1e-4 < 0.1 < apart["joint_p"]
    assert verdicts(range(10), loss=4)["es_p"] < 1e-4 < 0.3 < verdicts(range(10))["es_p"]


@pytest.mark.parametrize("level", [0.001, 0.01, 0.025, 0.05])
@pytest.mark.parametrize("n", [20, 100, 250, 251, 500, 1000])
def test_a_right_var_is_rejected_at_most_5_percent_of_the_time(n, level):
    kept = [hits for hits in range(min(n, 100)) if frequency_p(hits, n, level) > 0.05]
    assert stats.binom.pmf(kept, n, level).sum() >= 0.95


def test_a_year_tells_six_breaches_from_a_right_var():
    assert [hits for hits in range(12) if frequency_p(hits, 250, 0.01) > 0.05] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(("n", "hits"), [(250, 2), (60, 3), (24, 5)])
def test_clustering_is_held_against_every_placement(n, hits):
    placements = np.array(list(combinations(range(n), hits)))
    closeness = (1 / np.sqrt(np.diff(placements))).sum(axis=1)
    order = np.argsort(-closeness)
    for share in 0.005, 0.05, 0.3:
        at = order[int(share * len(order))]
        exact = (closeness >= closeness[at] - 1e-12).mean()
        found = clustering_p(np.isin(np.arange(n), placements[at]))
        assert found == pytest.approx(exact, abs=3 * np.sqrt(exact / 20_000))


def test_breaches_in_one_month_cluster_although_none_follows_another():
    assert verdicts([100, 103, 109, 114, 120], 250)["independence_p"] < 0.02


def test_severity_is_apart_from_frequency():
    few_and_large, many_and_right = verdicts([9, 400, 800], loss=1.6 * 1.3), verdicts(range(30))
    assert few_and_large["es_ratio"] < 1 < many_and_right["es_ratio"]
    assert few_and_large["severity"] == pytest.approx(1.6)
    assert many_and_right["severity"] == pytest.approx(1)
    assert few_and_large["severity_p"] < 0.05 < 0.3 < many_and_right["severity_p"]


def test_one_breach_is_held_against_the_power_law_of_its_var_and_es():
    pareto = stats.pareto(5)  # whose mean is 1.25
    found = severity_p(np.array([2 / 1.25]), np.array([1 / 1.25]))
    assert found == pytest.approx(pareto.sf(2), rel=0.1)


@pytest.mark.parametrize("degrees", [3, 6, 100])
@pytest.mark.parametrize("hits", [2, 40])
def test_a_right_es_is_seldom_rejected(degrees, hits):
    law, rng = stats.t(degrees), np.random.default_rng(0)
    var = law.isf(0.01)
    es = law.expect(lb=var, conditional=True)
    losses = law.isf(0.01 * rng.random((4000, hits))) / es
    worst_kept = losses[losses.sum(axis=1).argsort()[int(0.94 * len(losses))]]
    assert severity_p(worst_kept, np.full(hits, var / es)) > 0.05


@pytest.mark.parametrize(
    ("n", "level", "yellow", "red"),
    [(250, 0.01, 5, 10), (250, 0.025, 11, 17), (250, 0.05, 18, 27), (100, 0.01, 3, 6)],
)
def test_the_traffic_light(n, level, yellow, red):
    assert stats.binom.ppf([0.95, 0.9999], n, level).tolist() == [yellow, red]
    counts = yellow - 1, yellow, red - 1, red
    zones = [verdicts(range(count), n, level=level)["basel"] for count in counts]
    assert zones == ["green", "yellow", "yellow", "red"]


def test_the_traffic_light_is_of_the_last_year_and_lets_one_breach_pass():
    assert verdicts(range(730, 754))[["basel", "basel_breaches"]].tolist() == ["green", 4]
    assert {zone(hits, n, 0.01) for hits in (0, 1) for n in (1, 5, 30)} == {"green"}


def test_pinball_losses_are_told_apart_only_if_they_differ():
    rng = np.random.default_rng(0)

    def rejected(n, spreads, samples):
        def noisy(returns, spread):
            var = 3.365 * np.exp(spread * rng.standard_normal(n // 25)).repeat(25)
            return Record(returns, var, var, 0.01)

        pairs = ([noisy(x, each) for each in spreads] for x in rng.standard_t(5, (samples, n)))
        return np.mean([ours.against(theirs)[1] <= 0.05 for ours, theirs in pairs])

    assert 0.02 < rejected(250, (0.2, 0.2), 1000) < 0.065
    assert rejected(2500, (0, 0.3), 100) > 0.7


@pytest.mark.parametrize(
    ("signs", "level", "words"),
    [
        ((-1, -1.3), 0.01, "var is negative on 100 of 100.*positive losses"),
        ((-1, 1.3), 0.01, "var is negative"),
        ((1, -1.3), 0.01, "es is below var.*positive losses"),
        ((1.3, 1), 0.01, "order returns, var, es"),
        ((1, 1.3), 0.99, "tail probability"),
    ],
)
def test_another_convention_is_refused(signs, level, words):
    returns = np.random.default_rng(0).normal(0, 0.4, 100)
    with pytest.raises(rg.InputError, match=words):
        rg.var_tests(returns, *np.outer(signs, np.ones(100)), level)


def test_cash_may_have_a_negative_var():
    returns = stats.norm(2e-4, 1e-6).ppf((np.arange(500) + 0.5) / 500)
    var = np.full(500, 2.326e-6 - 2e-4)
    assert rg.var_tests(returns, var, var + 3e-7)["breaches"] == 5


def test_a_var_is_tested_without_an_es():
    tests = rg.var_tests(pd.Series([0, -2.0] * 50), np.ones(100))
    assert tests["breaches"] == 50
    assert tests[["es_ratio", "es_p", "severity", "severity_p"]].isna().all()
