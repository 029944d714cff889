"""Twins, pegs and bad quotes leave the other numbers as they would be without them."""

import numpy as np
import pytest

import regauge as rg

pytestmark = pytest.mark.filterwarnings("ignore::regauge.RegaugeWarning")


def ratios(draw, spoil, n, d, seeds=4):
    """Of each asset's volatility and of cv2, after `spoil` over before it, as geometric means."""

    def numbers(rows):
        tracker = rg.Tracker()
        cv2 = tracker.update_many(rows).cv2.iloc[-30:].mean()
        return np.log([*np.sqrt(np.diag(tracker.model.cov()))[:d], cv2])

    logs = [
        numbers(spoil(rows.copy(), np.random.default_rng(seed))) - numbers(rows)
        for seed in range(seeds)
        for rows in [draw(n, d, seed=seed)]
    ]
    *volatilities, cv2 = np.exp(np.mean(logs, axis=0))
    return np.array(volatilities), cv2


REPEATS = {
    "a twin": lambda rows: rows[:, :1],
    "a twin of each": lambda rows: -2 * rows,
    "an index": lambda rows: rows.mean(axis=1, keepdims=True),
    "a rounded index": lambda rows: rows.mean(axis=1, keepdims=True).round(4),
    "spreads": lambda rows: np.diff(rows, axis=1),
}


@pytest.mark.parametrize("d", [3, 20])
@pytest.mark.parametrize("kind", REPEATS)
def test_columns_that_repeat_others_add_nothing(draw, kind, d):
    volatilities, cv2 = ratios(draw, lambda x, _: np.hstack([x, REPEATS[kind](x)]), 600, d)
    assert volatilities == pytest.approx(1, abs=0.06)
    assert cv2 == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("flaw", ["gaps", "late"])
def test_twins_that_s_does_not_show(draw, flaw):
    def spoil(rows, rng):
        rows = np.hstack([rows, rows])
        if flaw == "late":
            rows[:200, 5:] = np.nan
        return np.where(rng.random(rows.shape) < 0.1 * (flaw == "gaps"), np.nan, rows)

    volatilities, cv2 = ratios(draw, spoil, 900, 5)
    assert volatilities == pytest.approx(1, abs=0.05)
    assert cv2 == pytest.approx(1, abs=0.25)


def test_twins_that_jump_together_are_the_only_suspects(draw):
    rows = draw(301, 6)
    rows[300, 0] = 100 * rows[:, 0].std()
    rows[:, 5] = rows[:, 0]
    marks = rg.Tracker().trace(rows).marks.iloc[-1]
    assert np.flatnonzero(np.take(rg.STATUSES, marks) == "suspect").tolist() == [0, 5]


def test_a_twin_that_goes_its_own_way(draw):
    def spoil(rows, _):
        rows[:500, 5] = rows[:500, 0]
        return rows

    volatilities, cv2 = ratios(draw, spoil, 600, 6)
    assert volatilities[1:5] == pytest.approx(1, abs=0.06)
    assert cv2 == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("factor", [10, 100, 1e4])
@pytest.mark.parametrize(("n_pegs", "d"), [(1, 2), (2, 10), (5, 10), (8, 10), (20, 40)])
def test_soft_pegs_that_end(draw, n_pegs, d, factor):
    def spoil(rows, _):
        rows[:400, :n_pegs] /= factor
        return rows

    volatilities, cv2 = ratios(draw, spoil, 500, d)
    assert volatilities[:n_pegs].mean() == pytest.approx(1, abs=0.15)
    assert volatilities[n_pegs:] == pytest.approx(1, abs=0.08)
    assert cv2 == pytest.approx(1, abs=0.35)


@pytest.mark.parametrize("d", [1, 4])
def test_all_assets_change_their_unit(draw, d):
    def spoil(rows, _):
        rows[:400] /= 100
        return rows

    volatilities, cv2 = ratios(draw, spoil, 500, d)
    assert volatilities == pytest.approx(1, abs=0.15)
    assert cv2 == pytest.approx(1, abs=0.3)


def test_soft_pegs_that_begin(draw):
    def spoil(rows, _):
        rows[300:, :5] /= 50
        return rows

    volatilities, cv2 = ratios(draw, spoil, 500, 10)
    assert volatilities == pytest.approx([0.02] * 5 + [1] * 5, rel=0.15)
    assert cv2 == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("unit", [1, 100])
def test_pegs_whose_returns_are_rounding_errors(draw, unit):
    rows = draw(400, 3)
    rate = np.exp(rows[:, 0].cumsum())
    fixed = np.diff(np.log(1.95583 * rate * (1 / rate)), prepend=np.log(1.95583))
    accrued = np.expm1(np.diff(np.log(1.0002 ** np.arange(401))))
    assert len(set(fixed)) > 1 < len(set(accrued))
    with_pegs, tracker, plain = (
        unit * np.column_stack([rows, fixed, accrued]),
        rg.Tracker(),
        rg.Tracker(),
    )
    path = tracker.update_many(with_pegs)
    assert path.cv2.iloc[-1] == pytest.approx(plain.update_many(rows).cv2.iloc[-1], rel=0.02)
    assert tracker.assets == (0, 1, 2)
    assert rg.fit_batch(with_pegs).model.cv2 == pytest.approx(
        rg.fit_batch(rows).model.cv2, rel=0.01
    )


def with_bad_quotes(size, lag=1, simple=False):
    def spoil(rows, rng):
        for t in np.linspace(20, len(rows) - 10, 8).astype(int):
            j = rng.integers(rows.shape[1])
            ends = rows[[t, t + lag], j] + [size, -size]
            rows[[t, t + lag], j] = np.expm1(ends) if simple else ends
        return rows

    return spoil


@pytest.mark.parametrize("d", [1, 2, 5])
@pytest.mark.parametrize(
    "spoil", [with_bad_quotes(2.3), with_bad_quotes(2.3, 4, simple=True), with_bad_quotes(0.6)]
)
def test_many_bad_quotes(draw, spoil, d):
    volatilities, cv2 = ratios(draw, spoil, 500, d)
    assert volatilities == pytest.approx(1, abs=0.07)
    assert cv2 == pytest.approx(1, abs=0.25)
    rows = draw(500, d)
    fits = [
        rg.fit_batch(each).model for each in (rows, spoil(rows.copy(), np.random.default_rng(0)))
    ]
    assert np.diag(fits[1].cov()) == pytest.approx(np.diag(fits[0].cov()), rel=0.1)


@pytest.mark.parametrize("age", [0, 5, 12, 30])
def test_a_bad_quote_in_a_listing(draw, age):
    def volatility(tick, seed):
        rows, tracker = draw(300, 5, seed=seed), rg.Tracker()
        rows[:200, 0] = np.nan
        rows[200 + age : 202 + age, 0] += tick, -tick
        tracker.update_many(rows)
        return np.sqrt(tracker.model.cov()[0, 0])

    assert np.mean([volatility(4.6, s) / volatility(0, s) for s in range(4)]) < 1.15


def test_a_jump_that_stands_is_learned_by_its_asset_alone(draw):
    def spoil(rows, _):
        rows[290] /= 3
        rows[290, 0] = -20 * rows[:, 0].std()
        return rows

    volatilities, cv2 = ratios(draw, spoil, 300, 5)
    assert volatilities[0] > 1.3
    assert volatilities[1:] == pytest.approx(1, abs=0.03)
    assert cv2 == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("factor", [10, 100])
@pytest.mark.parametrize("until", [150, 500])
@pytest.mark.parametrize(("n_pegs", "d"), [(1, 2), (5, 10), (8, 10)])
def test_a_batch_fit_over_the_end_of_soft_pegs(draw, n_pegs, d, until, factor):
    rows = draw(600, d)
    free = rg.fit_batch(rows[:, n_pegs:]).model
    rows[:until, :n_pegs] /= factor
    model = rg.fit_batch(rows).model
    assert model.cv2 == pytest.approx(free.cv2, rel=0.05)
    assert np.sqrt(np.diag(model.cov())) == pytest.approx(rows.std(axis=0), rel=0.3)


@pytest.mark.parametrize(("n_open", "d"), [(1, 6), (2, 20)])
def test_rows_with_few_cells_have_their_share_of_alarms(draw, n_open, d):
    rows, weekend = draw(21_000, d), np.arange(21_000) % 7 > 4
    rows[weekend, n_open:] = np.nan
    alarms = rg.Tracker().update_many(rows).p_value.to_numpy() < 0.01
    assert 0.006 < alarms[weekend].mean() < 0.015


@pytest.mark.parametrize("d", [3, 20, 50])
def test_a_bad_row_of_prices(draw, d):
    def spoil(rows, _):
        rows[400:402] += [[0.69], [-0.69]]
        return rows

    volatilities, cv2 = ratios(draw, spoil, 460, d, seeds=2)
    assert volatilities == pytest.approx(1, abs=0.08)
    assert cv2 == pytest.approx(1, abs=0.15)


def test_bad_quotes_on_holidays_beside_other_bad_ones(draw):
    def spoil(rows, _=None):
        for t in range(100, 980, 45):
            rows[t, 3:], rows[t, 1:3] = np.nan, 6 * rows[:, 3].std()
            rows[[t, t + 2], 0] += -0.69, 0.69
        return rows

    def without_ticks(rows):
        rows = spoil(rows)
        rows[np.abs(rows) > 0.5] = np.nan
        return rows

    rows = draw(1000, 12)
    fit, clean = (rg.fit_batch(each(rows.copy())).model for each in (spoil, without_ticks))
    assert fit.gamma == pytest.approx(clean.gamma, abs=1e-4)
    assert ratios(draw, spoil, 1000, 12, seeds=2)[0][0] == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("d", [1, 3, 20])
@pytest.mark.parametrize("first", [60, 62])
def test_a_bad_quote_across_the_end_of_the_warm_up(draw, d, first):
    def spoil(rows, _):
        rows[[first, 63], 0] += 0.69, -0.69
        return rows

    assert ratios(draw, spoil, 110, d)[0] == pytest.approx(1, abs=0.07)
