"""Named books whose positions change."""

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge.analysis.holdings import held_over


@pytest.fixture
def dated(returns):
    return pd.DataFrame({"A0": [1.0, 0, -2], "A3": [np.nan, 5, 1]}, returns.index[[99, 400, 650]])


def test_positions_are_held_over_the_rows_after_their_date(returns, dated):
    path = rg.Tracker(portfolios={"p": dated}).update_many(returns)
    held = dated.fillna(0).reindex(returns.index).ffill().shift()
    expected = (held * returns).sum(axis=1)
    np.testing.assert_allclose(path.return_p, expected)
    np.testing.assert_array_equal(held_over(dated, returns)[list(held)], held.fillna(0))


def test_dates_and_hold_and_a_saved_state_agree(returns, dated, tmp_path):
    whole = rg.Tracker(portfolios={"p": dated}).update_many(returns).filter(regex="_p$")
    tracker, parts = rg.Tracker(adaptive=True), []
    tracker.update_many(returns[:100])
    for (_, held), rows in zip(dated.iterrows(), [(100, 401), (401, 651), (651, 800)], strict=True):
        tracker.hold("p", held.dropna())
        tracker.save(tmp_path / "state")
        tracker = rg.Tracker.load(tmp_path / "state")
        parts.append(tracker.update_many(returns[slice(*rows)])[whole.columns])
    pd.testing.assert_frame_equal(pd.concat(parts), whole[100:], check_freq=False)


def test_the_next_figures_are_those_of_the_next_row(learned, returns, dated):
    tracker = learned(returns[:651], portfolios={"p": dated}, var_level=(0.01, 0.05))
    ahead, step = tracker.next_risk(), tracker.update(returns.iloc[651])
    names = "var_p", "es_p", "var_p_0.05", "es_p_0.05"
    assert ahead == {f"next_{name}": getattr(step, name) for name in names}


def test_a_book_opens_with_the_figures_of_risk_and_is_recalibrated(learned, returns, book):
    tracker = learned(returns)

    def ratio():
        return tracker.next_risk()["next_var_p"] / tracker.risk(book).var[0.01]

    tracker.hold("p", book)
    assert ratio() == pytest.approx(1)
    step = tracker.update(pd.Series(-0.08, returns.columns))
    assert step.return_p < -step.var_p
    assert ratio() == pytest.approx(1.035, abs=0.004)


def test_one_book_does_not_change_another(learned, returns, book):
    alone, tracker = (learned(returns[:700], portfolios={"p": book}) for _ in range(2))
    tracker.hold("other", "equal")
    tracker.update_many(returns[700:750])
    tracker.hold("other", None)
    assert tracker.books == {"p": book}
    assert tracker.update_many(returns[750:]).equals(alone.update_many(returns[700:])[50:])


def test_a_months_positions_are_those_at_its_end(returns):
    monthly = pd.DataFrame({"A0": [1.0]}, pd.PeriodIndex(["2015-09"], freq="M"))
    path = rg.Tracker(portfolios={"p": monthly}).update_many(returns)
    assert path.index[path.return_p != 0][0] == pd.Timestamp("2015-10-01")


def test_rough_positions_open_with_the_figures_of_risk(learned, returns, book):
    rough = returns.copy()
    rough.iloc[-2:, 0] = rough.iloc[-9:, 1] = rough.iloc[:-12, 2] = np.nan
    tracker, book = learned(rough, return_type="log"), book | {"Y": 1e6, "Z": -2e6}
    with pytest.warns(rg.RegaugeWarning, match="Y, Z"):
        tracker.hold("p", book)
    with pytest.warns(rg.RegaugeWarning, match="Y, Z"):
        assert tracker.next_risk()["next_es_p"] == pytest.approx(tracker.risk(book).es[0.01])


def test_close_levels_never_cross(draw):
    tracker = rg.Tracker(portfolios={"p": "equal"}, var_level=(0.02, 0.021))
    path = tracker.update_many(draw(3000, 3)).dropna(subset="var_p")
    assert (path.var_p >= path["var_p_0.021"]).all()
    assert (path.es_p >= path["es_p_0.021"]).all()


def test_books_cannot_share_a_column(returns):
    with pytest.raises(rg.InputError, match="share the column"):
        rg.Tracker(
            portfolios={"b": "equal", "b_0.05": "equal"}, var_level=(0.01, 0.05)
        ).update_many(returns)


@pytest.mark.parametrize("way", ["table", "row", "series"])
@pytest.mark.parametrize("spelling", ["zone", "offsets", "text"])
@pytest.mark.parametrize(
    ("zone", "hour"), [("Europe/Berlin", 0), ("America/New_York", 21), ("America/Denver", 0)]
)
def test_the_next_book_goes_by_the_rows_own_clock(
    learned, returns, zone, hour, spelling, way, tmp_path
):
    days = pd.bdate_range("2024-01-01", periods=100)
    times = (days + pd.Timedelta(hours=hour)).tz_localize(zone)
    if spelling == "text":
        times = times.astype(str)
    elif spelling == "offsets":
        times = pd.Index([pd.Timestamp(time.isoformat()) for time in times], dtype=object)
    rows, daily = returns[:100].set_axis(times), pd.DataFrame({"A0": np.arange(100.0)}, days)
    tracker = learned(rows[:97], portfolios={"p": daily})
    if way == "row":
        tracker.update(rows.iloc[97].to_dict(), times[97])
    elif way == "series":
        tracker.update(rows.iloc[97])
    else:
        tracker.update_many(rows[97:98])
    tracker.save(tmp_path / "state")
    for each in tracker, rg.Tracker.load(tmp_path / "state"):
        assert each.books == {"p": {"A0": 97.0}}
        scored = each.score(rows.iloc[98], times[98])
        ahead, path = each.next_risk(), each.update_many(rows[98:99])
        assert ahead["next_var_p"] == path.var_p.item() == scored.var_p
        assert path.return_p.item() == pytest.approx(97 * rows.A0.iloc[98])


@pytest.mark.parametrize("step", ["B", "D"])
def test_the_next_figures_are_of_a_book_dated_on_a_weekend_if_it_is_held_by_then(
    returns, step, tmp_path
):
    rows = returns[:200].set_axis(pd.date_range(end="2024-08-30", periods=200, freq=step))
    book = pd.DataFrame({"A0": [1.0, 9]}, pd.to_datetime(["2023-01-02", "2024-08-31"]))
    tracker = rg.Tracker(portfolios={"p": book})
    tracker.update_many(rows)
    tracker.save(tmp_path / "state")
    tracker = rg.Tracker.load(tmp_path / "state")
    assert tracker.books["p"] == {"A0": 9 if step == "B" else 1}
    ahead, due = tracker.next_risk(), rows.index.shift(1)[-1]
    assert ahead["next_var_p"] == tracker.update(returns.iloc[200].rename(due)).var_p
    with rg.Monitor(tmp_path / "live", portfolios={"p": book}) as monitor:
        assert list(monitor.run(rows))[-1]["next_var_p"] == pytest.approx(ahead["next_var_p"])
