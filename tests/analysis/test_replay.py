import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot

import regauge as rg


@pytest.mark.parametrize("family", rg.FAMILIES)
def test_a_stream_has_the_law_that_its_truth_states(family):
    stream = rg.simulate(
        30_000, 4, family=family, cv2=0.3, rotation=120, jump_at=20_000, jump_size=3
    )
    returns, truth, model = stream.returns, stream.truth, stream.model
    assert (model.cv2, model.kappa_lev) == pytest.approx((0.3, 0.3))
    assert returns[20_000:].std().mean() / returns[:20_000].std().mean() == pytest.approx(
        3, rel=0.06
    )
    sigma = 9 * model.sigma.to_numpy()
    gamma = sigma @ truth.filter(like="direction").iloc[-1].to_numpy()
    last = rg.Mixture(-gamma, gamma, sigma, model.mixing)
    assert last.kappa_lev == pytest.approx(0.3)
    assert last.direction @ model.gamma * 3 / 0.3 == pytest.approx(-0.5, abs=1e-3)
    assert last.logpdf(returns.iloc[-1].to_numpy()) == pytest.approx(truth.log_density.iloc[-1])


def test_the_path_is_the_trackers_and_the_baseline_is_the_batch_fit():
    returns = rg.simulate(900, 4).returns
    result, fit = rg.replay(returns, half_life=100), rg.fit_batch(returns)
    expected = rg.Tracker(half_life=100).update_many(returns)
    pd.testing.assert_frame_equal(result.path.drop(columns="cosine_reference"), expected)
    assert result.summary["cv2_batch"] == pytest.approx(fit.model.cv2, rel=1e-4)
    ours, theirs, sigma = result.tracker.model.direction, fit.model.direction, fit.model.sigma
    cosine = ours @ sigma @ theirs / np.sqrt((ours @ sigma @ ours) * (theirs @ sigma @ theirs))
    assert result.path.cosine_reference.iloc[-1] == pytest.approx(cosine, rel=1e-4)
    against = rg.replay(returns, half_life=100, reference=-theirs[::-1])
    assert against.path.cosine_reference.iloc[-1] == pytest.approx(-cosine, rel=1e-4)


def test_it_follows_a_turning_direction():
    result = rg.replay(rg.simulate(8000, 4, kappa_lev=1, rotation=180), half_life=200)
    assert result.path.cosine_reference[1000:].mean() > 0.85
    assert result.table.loc["kappa_lev", "truth"] == 1


@pytest.mark.parametrize(("kappa_lev", "words"), [(0, "cannot be told"), (0.3, "can be told")])
def test_it_says_whether_the_skew_is_real(kappa_lev, words):
    assert words in repr(rg.replay(rg.simulate(2000, 5, kappa_lev=kappa_lev)))


def test_everything_that_was_set_aside_is_reported(draw, frame):
    rows = draw(900, 8)
    rows[:400, 0], rows[700:, 1], rows[300:303, 2], rows[500:520, 3] = np.nan, np.nan, np.nan, 0
    rows[600, 4], rows[:, 6], rows[200], rows[250] = 4.6, rows[:, 5], 0, 100 * rows[250]
    result = rg.replay(frame(rows))
    said = " ".join(result.findings)
    for words in (
        "capped for learning, in A4.",
        "16 stale quote(s) or pegged day(s) are treated as missing, in A3.",
        "joined the model on the way: A0.",
        "left the model: A1.",
        "1 row(s) are far too large",
        "1 row(s) are all zero",
        "duplicate one another: A5, A6.",
    ):
        assert words in said
    assert result.baseline.fit.assets.role["A6"] == "joined: redundant"
    assert result.summary[["rows_closed", "rows_suspect"]].tolist() == [1, 2]
    assert result.assets.loc["A2", ["missing", "longest_gap"]].tolist() == [3, 3]
    assert result.assets.loc["A3", "longest_stale_run"] == 20


def test_short_histories(draw):
    assert rg.replay(draw(20, 50)).path.log_density.count() == 5
    with pytest.raises(rg.InputError, match="left to score"):
        rg.replay(draw(6, 2))


def test_one_asset_and_the_figure(draw):
    result = rg.replay(draw(400, 1)[:, 0], nulls=5)
    _, axes = pyplot.subplots(4)
    assert result.plot(axes) is axes
    np.testing.assert_array_equal(axes[2].lines[0].get_ydata(), result.scored.kappa_debiased)
    with pytest.raises(rg.InputError, match="needs 4 by 1"):
        result.plot(axes[0])
    assert result.plot().shape == (4,)
    assert "<table" in result._repr_html_()
    pyplot.close("all")
