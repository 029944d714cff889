"""The default tracker against the literal one in tests/oracle, row by row."""

import math

import numpy as np
import oracle
import pandas as pd
import pytest
from pinned import markets
from pinned.cases import FAMILIES, GAUGES, POLICIES, given_model

import regauge as rg

TOLERANCE = 1e-8


@pytest.fixture
def check(dense, assert_same, assert_columns):
    """Run both trackers, from a model or else after a warm-up. Give the rules that acted."""

    def run(
        returns, family="nig", *, model=None, n_fitted=None, of_true_kappa=TOLERANCE, **settings
    ):
        rows = np.asarray(returns)
        n_rows = settings.pop("n_rows", None)
        literal = oracle.Tracker(family, **settings)
        settings |= {"family": family}
        if n_fitted is None:
            model = model or given_model(rows.shape[1], family)
            tracker = rg.Tracker.from_model(model, n_rows=n_rows, **settings)
            literal.from_model(dense(model), n_rows or math.inf)
        else:
            tracker, taken = rg.Tracker(**settings), 0
            while not tracker.is_warm:
                tracker.update(rows[taken])
                taken += 1
            eta, start = dense(tracker.eta), dense(tracker.model)
            literal.after_warm_up(rows[:taken], tracker.assets, eta, ridge_of(tracker), n_fitted)
            assert_same(start, literal.model, TOLERANCE)
            rows = rows[taken:]

        path, marks, _ = tracker.trace(rows)
        expected = pd.DataFrame(map(literal.update, rows))

        assert path.status.tolist() == expected.pop("status").tolist()
        assert np.take(rg.STATUSES, marks).tolist() == expected.pop("marks").tolist()
        true_kappa = [
            name for name in expected if name.endswith(("_debiased", "_se", "_low", "_high"))
        ]
        assert_columns(path, expected, of_true_kappa, true_kappa)
        assert_columns(path, expected.drop(columns=true_kappa), TOLERANCE)
        assert_same(tracker.model, literal.model, TOLERANCE)
        assert_same(tracker.eta, literal.eta, TOLERANCE)
        return set(+literal.reached) | set(path.status)

    return run


def ridge_of(tracker):
    """That of its batch fit, which stops before the ridge is a function of eta alone."""
    cov = tracker._engine.core._state.covariance
    return cov.ridge[: cov.d] * tracker.eta.inverse_y


RAGGED_RULES = {
    *("closed", "empty", "missing", "stale", "entering", "listed", "retired", "suspect"),
    *("cap", "jump", "wild and reversed", "changed for good", "outsized", "outsized and believed"),
    *("unscored", "false start", "settled", "below the knots", "above the knots"),
    *("spans", "one row", "back from retirement"),
}


def sparse(n, d):
    """Scattered gaps, and in one row of four only one or two quotes."""
    rows = markets.with_gaps(markets.complete(n, d), 0.15).to_numpy(copy=True)
    for t in range(3, n, 4):
        rows[t, np.roll(np.arange(d), t // 4)[1 + t // 4 % 2 :]] = np.nan
    return rows


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("family", FAMILIES)
class TestEachFamilyAndPolicy:
    def test_complete_rows(self, check, family, policy):
        reached = check(markets.complete(80, 3), family, policy=policy)
        assert {"first ridge", "renewal on schedule", "ok"} <= reached

    def test_ragged_rows_after_the_warm_up(self, check, family, policy):
        reached = check(markets.ragged(), family, policy=policy, n_fitted=62)  # one is outsized
        assert RAGGED_RULES | {"duplicate"} <= reached

    def test_one_asset(self, check, family, policy):
        reached = check(markets.rough_asset()[100:180], family, policy=policy)
        assert {"outsized", "stale", "empty", "renewal on schedule"} <= reached

    def test_forty_assets_with_most_cells_missing(self, check, family, policy):
        assert "renewal on schedule" in check(sparse(64, 40), family, policy=policy)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("d", [3, 10, 40])
def test_complete_rows_after_the_warm_up(check, family, d):
    assert "renewal on schedule" in check(markets.complete(110, d), family, n_fitted=63)


def test_ragged_rows_from_a_model(check):
    assert RAGGED_RULES | {"ok"} <= check(markets.ragged(twin=False))


def test_a_wide_model_makes_its_listings_wait(check):
    assert check(markets.ragged(40), n_fitted=62) >= RAGGED_RULES ^ {"changed for good", "loud"}


def test_more_assets_than_rows(check):
    check(markets.complete(100, 70), n_fitted=63)


@pytest.mark.parametrize("policy", ["eta_consistent", "naive"])
@pytest.mark.parametrize("gauge", GAUGES[1:])
def test_each_gauge(check, gauge, policy):
    check(sparse(30, 3), gauge=gauge, policy=policy)


@pytest.mark.parametrize(
    "settings",
    [
        {"shrinkage": 0.3},
        {"shrinkage": 0, "half_life": 20},
        {"half_life": 3, "cosine_lag": 1},
        {"half_life": 40, "n_rows": 25},
        {"half_life": 10, "n_rows": 1000},
    ],
    ids=str,
)
def test_other_settings(check, settings):
    assert "renewal on schedule" in check(sparse(80, 5), **settings)


def test_under_endless_memory_a_newcomer_settles_after_a_year(check):
    rows = markets.complete(420, 3).to_numpy(copy=True)
    rows[:70, 2] = np.nan
    assert "settled" in check(rows, half_life=math.inf, n_fitted=63)


@pytest.mark.parametrize("policy", POLICIES)
def test_calm_rows_meet_the_floor_on_the_posterior(check, policy):
    rows = sparse(70, 4)
    rows[20:40] = np.asarray(given_model(4, "vg").mu) + rows[20:40] / 100
    assert {"posterior floor", "renewal after calm rows"} <= check(rows, "vg", policy=policy)


def test_a_huge_row_renews_the_ridge(check):
    rows = markets.complete(12, 3).to_numpy(copy=True)
    rows[4:8] *= 5000
    assert "renewal after a huge row" in check(rows, half_life=2, bad_ticks="keep")


def test_a_crash_of_the_market_renews_the_factors(check):
    rows = markets.complete(130, 36).to_numpy(copy=True)
    rows[100:103] -= 6 * rows.std(axis=0)
    assert "renewal after a crash" in check(rows, n_fitted=63)


def test_several_factors_and_rows_with_few_cells(check):
    assert "renewal on schedule" in check(sparse(70, 40), half_life=50)


def test_light_tails_meet_the_floor_on_the_spread(check):
    given = given_model(3, "nig")
    model = rg.Mixture(given.mu, given.gamma, given.sigma, rg.GIG.with_cv2(1.00001e-4))
    rows = markets.complete(30, 3, seed=1).to_numpy()
    rows = np.sign(rows) * [0.012, 0.02, 0.028] + rows / 100
    # The true kappa divides by the square of so small a spread, which costs it eight digits.
    assert "spread floor" in check(rows, model=model, of_true_kappa=1e-6)


def test_tails_without_a_mean_take_the_geometric_gauge(check):
    rows = markets.complete(120, 3).to_numpy() * np.resize([1, 0.3, 6, 0.1, 1, 12], (120, 1))
    with pytest.warns(rg.GaugeWarning):
        assert "fallback gauge" in check(rows, "ninvg", half_life=20)


def test_a_newcomer_that_hardly_moves_starts_its_probation_again(check):
    rows = markets.complete(110, 3).to_numpy(copy=True)
    rows[:70, 2] = np.nan
    rows[70:74, 2] = rows[75:79, 2] = 0.001
    assert "listed" not in check(rows[:89], n_fitted=63)
    assert "listed" in check(rows, n_fitted=63)


def test_the_last_asset_stays_until_another_has_joined(check):
    rows = markets.complete(130, 3).to_numpy(copy=True)
    rows[:90, 2] = rows[70:, :2] = np.nan
    rows[70:90, 2] = np.where(np.arange(20) % 5 == 0, np.arange(1, 21) / 1000, 0.0005)
    assert {"unscored", "retired", "listed"} <= check(rows, n_fitted=63)


@pytest.mark.parametrize("n_unused", [0, 1])
def test_the_last_strike_is_the_first_row_of_the_new_probation(check, n_unused):
    rows = markets.complete(160, 5).to_numpy(copy=True)
    rows[[130, 132, 135, 137], 2] = 2, 3, 2, 3
    rows = np.pad(rows, ((0, 0), (0, n_unused)), constant_values=np.nan)
    assert "changed for good" in check(rows, n_fitted=63)


@pytest.mark.parametrize("policy", ["eta_consistent", "naive"])
@pytest.mark.parametrize(("d", "n_coarse"), [(1, 1), (3, 3), (4, 2)])
def test_coarse_ticks(check, policy, d, n_coarse):
    rows = markets.with_gaps(markets.complete(150, d), 0.05).to_numpy(copy=True)
    rows[:, :n_coarse] = np.round(rows[:, :n_coarse] / 0.03) * 0.03
    wanted = {"all coarse", "still"} if n_coarse == d else {"some coarse"}
    assert wanted <= check(rows, policy=policy)


@pytest.mark.parametrize(("d", "n_open"), [(3, 1), (12, 1), (12, 8)])
@pytest.mark.parametrize("share", [0.02, 0.25])
def test_a_part_of_the_market_is_shut(check, d, n_open, share):
    rows = markets.complete(300, d).to_numpy(copy=True)
    rows[:, 1:][np.random.default_rng(0).random((300, d - 1)) < share] = 0
    rows[np.arange(300) % 7 > 4, n_open:] = 0
    rows[200:215, n_open:], rows[215:217, -1] = 0, 0
    assert "stale" in check(rows)


@pytest.mark.parametrize("n_fitted", [None, 63])
def test_exchanges_that_take_turns(check, n_fitted):
    rows = markets.complete(200, 10).to_numpy(copy=True)
    rows[:, 1:] = np.round(rows[:, 1:] / 0.003) * 0.003
    rows[:, 1:][(np.arange(200)[:, None] - 7 * (np.arange(9) % 3)) % 24 > 11] = 0
    assert "stale" in check(rows, n_fitted=n_fitted)


def test_a_crash_among_the_first_rows(check):
    rows = markets.complete(90, 2).to_numpy(copy=True)
    rows[70] = -0.2
    assert {"early shock", "haste"} <= check(rows, n_fitted=63)


def test_many_listings_at_once(check):
    rows = markets.complete(130, 12).to_numpy(copy=True)
    rows[:70, 3:] = rows[:76, 9:] = np.nan
    rows[:, 4] = 2e-4 + rows[:, 4] / 1000
    assert "cohort" in check(rows, n_fitted=63)


@pytest.mark.parametrize("policy", ["eta_consistent", "naive"])
@pytest.mark.parametrize(
    ("n_changed", "factor", "rules"),
    [
        (3, 10, {"loud", "taken back"}),
        (3, 0.01, {"quiet"}),
        (6, 200, {"outsized and believed", "all set aside"}),
    ],
)
def test_assets_that_change_their_scale(check, policy, n_changed, factor, rules):
    rows = markets.with_gaps(markets.complete(130, 6), 0.03).to_numpy(copy=True)
    rows[90:, :n_changed] *= factor
    assert rules <= check(rows, policy=policy, n_fitted=63)


@pytest.mark.parametrize("d", [1, 5])
def test_a_doubtful_value_that_is_reversed(check, d):
    rows = markets.complete(120, d).to_numpy(copy=True)
    rows[100] /= 3
    rows[[100, 102], 0] = np.array([1, -1]) * rows[:, 0].std() * (20 if d == 1 else 9)
    assert {"reversed", "taken back"} <= check(rows, n_fitted=63)


@pytest.mark.parametrize("n_fitted", [None, 63])
def test_twins_that_have_gaps_and_jump(check, n_fitted):
    rows = markets.complete(200, 7).to_numpy(copy=True)
    rows[120, 0] = 1
    rows[:160, 5:] = rows[:160, :2]
    rows[90:110] = markets.with_gaps(pd.DataFrame(rows[90:110]), 0.4)
    wanted = {"hollow", "starved", "jump"} if n_fitted else {"thin"}
    assert wanted <= check(rows, n_fitted=n_fitted)


def test_twins_that_part_for_good(check):
    rows = markets.complete(130, 4).to_numpy(copy=True)
    rows[:100, 3] = rows[:100, 0]
    assert "parted" in check(rows, n_fitted=63)


def test_rounding_errors(check):
    rows = markets.complete(110, 4).to_numpy(copy=True)
    rows[40:90, :2] = [0, 2e-4] + np.random.default_rng(0).integers(-1, 2, (50, 2)) * 2e-16
    assert {"rounding", "stale"} <= check(rows, n_fitted=63)


class TestLimits:
    """Rows on which a threshold or a clamp decides, though ordinary ones never come near it."""

    @pytest.mark.parametrize("d", [31, 32])
    def test_the_width_from_which_the_ridge_lasts_longer(self, check, d):
        assert "renewal on schedule" in check(markets.complete(30, d), half_life=20)

    def test_listings_on_successive_rows_are_gathered(self, check):
        rows = markets.complete(90, 40).to_numpy(copy=True)
        for j in range(8):
            rows[: 64 + j, j] = np.nan
        assert "listed" in check(rows, n_fitted=63)

    @pytest.mark.parametrize("memory", [{"half_life": 2}, {"half_life": math.inf, "n_rows": 2}])
    def test_the_bounds_on_the_optimism(self, check, memory):
        check(markets.complete(25, 40), shrinkage=0.001, **memory)

    def test_the_least_ridge(self, check):
        rows = markets.complete(60, 3).to_numpy(copy=True)
        rows[:, 2] = rows[:, 0] + rows[:, 2] / 20
        check(rows, shrinkage=1e-9, half_life=8)

    def test_a_newcomer_that_is_the_market(self, check):
        rows = markets.complete(60, 2).to_numpy()
        rows = np.stack([rows, -rows], axis=1).reshape(-1, 2)  # so that the mean stays near 0
        rows = np.column_stack([rows, (rows / rows.std(axis=0)).mean(axis=1) / 100])
        rows[:64, 2] = np.nan
        assert "listed" in check(rows, n_fitted=63)

    def test_the_level_from_which_a_row_is_outsized(self, check):
        rows = markets.complete(66, 3).to_numpy(copy=True)
        rows[:, 2] = rows[:, 0] + rows[:, 2] / 20
        against_the_twin, verdicts = rows.std(axis=0) * [1, 1, -1], set()
        for size in np.linspace(6, 13, 8):
            rows[64] = size * against_the_twin
            verdicts.add("outsized" in check(rows, n_fitted=63))
        assert verdicts == {False, True}

    def test_rows_of_one_size_press_the_knots_together(self, check):
        check(np.resize([0.012, -0.012], (1500, 1)), half_life=1000)
