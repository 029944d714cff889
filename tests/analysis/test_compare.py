import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import regauge as rg


@pytest.fixture(scope="module")
def stream():
    return rg.simulate(2000, 25)


@pytest.fixture(scope="module")
def result(stream):
    return rg.compare(stream, half_lives=[21, 252])


def test_the_policies_do_what_the_theory_says(result):
    short = result.summary.loc[21]
    assert short.drift["none"] > 3
    assert short.drift["eta_consistent"] == pytest.approx(short.drift["none"])
    assert short.mean_y[["naive", "eta_consistent"]].tolist() == pytest.approx([1, 1])
    assert short.invariant_gap["eta_consistent"] < 1e-9 < 0.01 < short.invariant_gap["naive"]
    assert short.gain["naive"] < -2 * short.gain_error["naive"] < 0
    assert 0 < result.summary.regret[252, "none"] < short.regret["none"]
    assert result.findings[0].startswith("Verdict: use eta_consistent")


def said_of(result, summary):
    return " ".join(replace(result, summary=summary).findings)


def test_the_kappa_in_the_findings_is_not_a_biased_policys(result):
    summary = result.summary.copy()
    naive = summary.index.get_level_values("policy") == "naive"
    summary.loc[naive, ["log_density", "kappa"]] = 1e3, 77.0
    best = summary[~naive].sort_values("log_density").iloc[-1]
    assert f"kappa averages {best.kappa:#.2g}," in said_of(result, summary)


def test_a_path_is_the_plain_recursions(result, stream):
    path = rg.Tracker(half_life=21, policy="naive", shrinkage=0).update_many(stream.returns)
    pd.testing.assert_frame_equal(result.paths[21, "naive"].iloc[:, :-1], path)


def test_the_verdict_follows_the_figures(result):
    summary = result.summary.assign(drift=0.1, gain_error=0.01)
    summary.loc[(slice(None), "naive"), "gain"] = 0.5
    said = said_of(result, summary)
    assert "stays near 1" in said
    assert "Verdict: naive forecasts better" in said
    said = said_of(result, summary.assign(invariant_gap=1.0, gain=0.0))
    assert "eta_consistent: changes the estimates" in said
    assert "Verdict" not in said


def test_gauges_and_families_join_the_keys(stream):
    returns = stream.returns.iloc[:400, :3]
    grid = {"policies": "naive", "gauges": ["geometric", "trace"], "families": ["nig", "vg"]}
    result = rg.compare(returns, 63, alpha_min="density", **grid)
    assert list(result.paths) == [
        (63, "naive", g, f) for g in grid["gauges"] for f in grid["families"]
    ]
    assert result.summary.log_density.nunique() == 4


def test_any_executor_gives_the_same_bits(stream, result):
    processes = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
    for executor in ThreadPoolExecutor(1), processes:
        with executor:
            other = rg.compare(stream, [21, 252], executor=executor)
        pd.testing.assert_frame_equal(other.summary, result.summary, check_exact=True)


@pytest.mark.parametrize("twins", [np.s_[:300], np.s_[:]], ids=["at first", "throughout"])
def test_twins_and_ticks_need_no_options(draw, frame, twins):
    returns = frame(draw(900, 6))
    returns["B"] = returns["A2"] + 1e-3 * np.random.default_rng(0).standard_normal(900)
    returns.iloc[twins, -1] = returns["A2"].iloc[twins]
    clean = rg.compare(returns, 63).summary
    returns.iloc[500:502, 4] = 4.6, -4.6
    result = rg.compare(returns, 63)
    said = " ".join(result.findings)
    assert result.settings["shrinkage"] == "auto"
    assert "Every path is shrunk" in said
    assert re.search(r"wild value\(s\) are capped for learning, in .*A4", said)
    np.testing.assert_allclose(result.summary.cv2, clean.cv2, rtol=0.1)


def test_bad_requests(stream):
    with pytest.raises(rg.InputError, match="shrinkage"):
        rg.compare(stream, [5], shrinkage=0)
    with pytest.raises(rg.InputError, match="different names"):
        rg.compare(stream, [21, 21])
    with pytest.raises(rg.InputError, match="other rows or assets"):
        rg.compare(stream.returns.iloc[:, :5], truth=stream.truth)


def test_the_advice_is_eta_consistent_where_naive_happens_to_be_exact(result):
    said = said_of(result, result.summary.assign(invariant_gap=0.0))
    assert said.startswith("Verdict: use eta_consistent ")
