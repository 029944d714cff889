"""Assets that are added with their history."""

import copy

import numpy as np
import pytest

import regauge as rg

NEW = ["A0", "A3"]


def correlations(cov):
    return cov / np.sqrt(np.outer(np.diag(cov), np.diag(cov)))


@pytest.mark.parametrize("d", [5, 60])
@pytest.mark.parametrize("settings", [{}, {"adaptive": True}, {"shrinkage": 0, "policy": "naive"}])
def test_they_start_as_if_they_had_always_been_there(draw, frame, d, settings):
    returns = frame(draw(1300, d))
    past, future = returns[:1200], returns[1200:]
    always, late = rg.Tracker(**settings), rg.Tracker(**settings)
    always.update_many(past)
    late.update_many(past.drop(columns=NEW))
    before = late.eta.xx_over_y

    assert late.add_assets(past) == tuple(NEW)
    assert late.n_rows == 1200
    np.testing.assert_allclose(late.eta.xx_over_y.loc[before.index, before.index], before, 1e-9)
    ours, theirs = late.model.cov().loc[returns.columns, returns.columns], always.model.cov()
    np.testing.assert_allclose(np.sqrt(np.diag(ours) / np.diag(theirs)), 1, atol=0.1)
    # The forecast's correlations also have a fast part, which a new asset starts without.
    gaps = np.abs(correlations(ours) - correlations(theirs)).loc[NEW]
    assert gaps.mean(axis=None) < (0.05 if "adaptive" in settings else 0.03)
    path = late.update_many(future)
    assert (path.n_assets == d).all()
    assert path.log_density.mean() > always.update_many(future).log_density.mean() - 0.1


def test_a_short_past_counts_toward_the_probation(draw, frame):
    returns = frame(draw(320, 4))
    returns.iloc[:293, 0] = np.nan
    tracker = rg.Tracker()
    tracker.update_many(returns.iloc[:300, 1:])
    assert tracker.add_assets(returns[:300]) == ()
    assert tracker.update_many(returns[300:]).detail.tolist().index("listed A0") == 2


def test_a_history_of_the_new_assets_alone_gives_their_volatility(draw, frame, market):
    returns, tracker = frame(draw(900, 5)), rg.Tracker(half_life=250)
    tracker.update_many(returns.drop(columns=NEW))
    assert tracker.add_assets(returns[NEW]) == tuple(NEW)
    assert tracker.model.cov().at["A3", "A3"] == pytest.approx(market(5).cov()[3, 3], rel=0.25)


def test_an_error_leaves_the_tracker_as_it_was(draw, frame):
    returns, tracker = frame(draw(300, 3)), rg.Tracker()
    tracker.update_many(returns)
    twin = copy.deepcopy(tracker)
    in_percent = 100 * returns.assign(B=returns.A0[::-1].to_numpy())
    for bad in returns.assign(B="x"), returns.to_numpy(), in_percent, in_percent / 1e4:
        with pytest.raises(rg.InputError):
            tracker.add_assets(bad)
    assert tracker.add_assets(returns) == ()
    assert tracker.update([0.01, 0.02, 0.0]) == twin.update([0.01, 0.02, 0.0])


def test_in_the_warm_up_they_are_new_listings(draw, frame):
    returns, tracker = frame(draw(200, 3)), rg.Tracker()
    tracker.update_many(returns.iloc[:10, 1:])
    assert tracker.add_assets(returns[:10]) == ()
    tracker.update_many(returns[10:])
    assert tracker.assets == ("A1", "A2", "A0")


@pytest.mark.parametrize("rows_seen", [0, 1, 5])
def test_a_label_that_is_known_but_outside_the_model_starts_too(draw, frame, rows_seen):
    returns, tracker = frame(draw(400, 4)), rg.Tracker()
    sent = returns.copy()
    sent.iloc[: 400 - rows_seen, 0] = np.nan
    tracker.update_many(sent)
    assert tracker.add_assets(returns[-3:]) == ()
    assert tracker.add_assets(returns) == ("A0",)
    assert tracker.update(returns.iloc[0].rename(None)).n_assets == 4


@pytest.mark.parametrize("settings", [{}, {"adaptive": True}, {"shrinkage": 0}])
@pytest.mark.parametrize(("n_known", "n_rows"), [(10, 20), (2, 300), (30, 15)])
def test_many_assets_with_a_short_past_give_a_sound_model(draw, frame, settings, n_known, n_rows):
    losses = []
    for seed in range(4):
        returns = frame(draw(640, 40, seed=seed))
        always, late = rg.Tracker(**settings), rg.Tracker(**settings)
        always.update_many(returns[:600])
        late.update_many(returns.iloc[:600, :n_known])
        assert len(late.add_assets(returns[600 - n_rows : 600])) == 40 - n_known
        # Not kappa_lev, which also carries the error in the cv2 of the few known assets.
        assert late.model.kappa < 2 * always.model.kappa
        ours, theirs = (each.update_many(returns[600:]).log_density for each in (late, always))
        losses.append((theirs - ours).mean() / (40 - n_known))
    assert np.mean(losses) < 0.2  # nats an asset


def test_a_wild_value_that_is_kept_does_not_become_the_skew(draw, frame):
    returns, tracker = frame(draw(400, 6)), rg.Tracker(bad_ticks="keep")
    returns.iloc[350, 0] = 2.0
    tracker.update_many(returns.iloc[:, 1:])
    assert tracker.add_assets(returns) == ("A0",)
    assert tracker.model.kappa_lev < 2


def test_a_calm_short_past_of_the_known_assets_does_not_inflate_the_new_one(draw, frame):
    returns, tracker = frame(draw(500, 3)), rg.Tracker(half_life=250)
    returns.iloc[-20:, 1:] /= 30
    tracker.update_many(returns.iloc[:, 1:])
    assert tracker.add_assets(returns[-20:]) == ("A0",)
    assert tracker.model.cov().at["A0", "A0"] ** 0.5 < 2 * returns.A0.std()
    assert abs(tracker.model.mean()["A0"]) < 0.3 * returns.A0.std()


def test_cash_keeps_its_mean(draw, frame):
    returns, tracker = frame(draw(500, 3)), rg.Tracker()
    returns["A0"] = 2e-4 + returns.A0 * 1e-6 / returns.A0.std()
    tracker.update_many(returns.iloc[:, 1:])
    assert tracker.add_assets(returns[-40:]) == ("A0",)
    assert tracker.model.mean()["A0"] == pytest.approx(2e-4, abs=1e-6)


@pytest.mark.parametrize("d", [4, 30])
@pytest.mark.parametrize("apart", [0.2, 0.03])
def test_a_close_pair_has_the_spread_that_it_would_have_had_from_the_start(draw, frame, d, apart):
    returns = frame(draw(900, d + 1))
    returns["B"] = returns.A0 + apart * returns.pop(f"A{d}")  # the spread has the common clock too
    added, whole = rg.Tracker(adaptive=True), rg.Tracker(adaptive=True)
    added.update_many(returns.drop(columns="B"))
    added.add_assets(returns)
    whole.update_many(returns)
    ours, theirs = (each.risk({"A0": 1, "B": -1}).volatility for each in (added, whole))
    assert 0.85 < ours / theirs < 1.2


def test_few_rows_of_many_assets_do_not_make_a_new_one_their_twin(draw, frame):
    returns = frame(draw(90, 150))
    (tracker := rg.Tracker(adaptive=True)).update_many(returns.drop(columns="A0"))
    tracker.add_assets(returns)
    cov = tracker.forecast().cov()
    left = 1 / (np.diag(np.linalg.inv(cov)) * np.diag(cov))
    assert left[list(cov).index("A0")] > 0.5 * np.median(left)
