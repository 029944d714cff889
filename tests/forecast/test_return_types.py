"""Right money: what `return_type="auto"` comes to, by the way in."""

import copy
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import regauge as rg
from regauge import return_types
from regauge.cli import main
from regauge.return_types import stamp, stamp_of, type_shown

BOOK = {"book": {"OXY": 1e6}}
LOSS = 1e6 * (12.51 / 26.86 - 1)


@pytest.fixture
def file(tmp_path):
    """Prices that end with a fall from 26.86 to 12.51."""
    prices = np.exp(np.random.default_rng(0).standard_t(3, (120, 3)).cumsum(axis=0) / 100)
    prices *= 26.86 / prices[-2]
    prices[-1, 0] = 12.51
    dates = pd.bdate_range(end="2020-03-09", periods=120, name="date")
    pd.DataFrame(prices, dates, ["OXY", "B", "C"]).to_csv(tmp_path / "prices.csv")
    return tmp_path / "prices.csv"


def type_of(returns):
    tracker = rg.Tracker(price_like="keep")
    tracker.update_many(returns)
    return tracker.settings.return_type


def test_a_price_file_gives_right_money_by_every_way_in(file, tmp_path):
    returns = rg.read_returns(file)
    many = rg.Tracker(portfolios=BOOK).update_many(returns)
    tracker = rg.Tracker(portfolios=BOOK)
    steps = [tracker.update(row) for _, row in returns.iterrows()]
    np.testing.assert_array_equal([step.var_book for step in steps], many.var_book)
    found = [many.return_book.iloc[-1], steps[-1].return_book]
    found.append(rg.replay(returns, portfolios=BOOK).path.return_book.iloc[-1])
    found.append(rg.backtest(returns, portfolios=BOOK).risk.return_book.iloc[-1])
    for kind, rows in (None, returns), ("prices", pd.read_csv(file, index_col=0, parse_dates=True)):
        with rg.Monitor(tmp_path / f"{kind}.state", kind=kind, portfolios=BOOK) as monitor:
            found.append(list(monitor.run(rows))[-1]["return_book"])
    flags = [str(file), "--portfolios", "book=OXY:1e6", "--return-type", "auto"]
    main(["replay", *flags, "--out", str(tmp_path)])
    found.append(pd.read_csv(tmp_path / "path.csv").return_book.iloc[-1])
    for _ in range(2):
        files = ["--state", str(tmp_path / "s"), "--output", str(tmp_path / "o")]
        assert main(["monitor", *flags, *files]) == 0
    found.append(json.loads((tmp_path / "o").read_text().splitlines()[119])["return_book"])
    assert found == pytest.approx([LOSS] * 8)


def test_a_tracker_from_a_model_is_settled_by_its_first_row(file):
    returns = rg.read_returns(file)
    tracker = rg.Tracker.from_model(rg.replay(returns[:-1]).tracker.model, portfolios=BOOK)
    assert tracker.score(returns.iloc[-1]).return_book == pytest.approx(LOSS)
    assert tracker.settings.return_type == "auto"
    assert tracker.update(returns.iloc[-1]).return_book == pytest.approx(LOSS)
    assert tracker.settings.return_type == "log"


def test_the_stamp_travels_with_the_values(file):
    returns = rg.read_returns(file)
    for same in (
        returns[50:],
        returns[["C", "B"]],
        returns.OXY,
        returns.iloc[7:8, 1:2],
        returns.rename(columns=str.lower).fillna(0).astype("float32"),
        returns.assign(cash=1e-4),
        copy.deepcopy(returns),
        pickle.loads(pickle.dumps(returns)),
        pd.read_parquet(io.BytesIO(returns.to_parquet())),
    ):
        assert type_of(same) == "log"
    for changed in np.expm1(returns), 100 * returns, -returns, returns - 1e-4:
        assert type_of(changed) == "simple"
    assert type_of(rg.read_returns(file, kind="levels")) == "difference"
    return_types._RECENT.clear()  # as in another process
    assert type_of(returns) == "log"
    assert type_of(rg.read_returns(io.StringIO(returns.to_csv()))) == "simple"
    for foreign in "", "log 3 ", "log x y", "other 1 ////", 7:
        returns.attrs["regauge"] = foreign
        assert type_of(returns) == "simple"


def test_log_returns_that_were_read_are_known_without_their_stamp(file):
    returns = rg.read_returns(file)
    inverse = rg.read_returns(io.StringIO((1 / pd.read_csv(file, index_col=0)).to_csv()))
    inverse = inverse.add_prefix("1/")
    for same in returns.to_numpy(), returns.to_dict("records"), returns.join(inverse):
        assert type_of(same) == "log"
    assert type_of(np.expm1(returns.to_numpy())) == "simple"


@pytest.mark.parametrize("shape", [(3, 1), (2000, 10), (3000, 400)])
def test_one_row_tells_changed_values_at_any_size(shape):
    frame = pd.DataFrame(np.random.default_rng(0).normal(0, 0.01, shape))
    stamp(frame, "log")
    for row in frame.to_numpy()[:40, None]:
        shown = [type_shown(each, stamp_of(frame)) for each in (row, np.expm1(row), 100 * row)]
        assert shown == ["log", "simple", "simple"]
    assert len(stamp_of(frame)) < 2**19


def test_it_is_settled_once_by_the_first_move_and_saved(file, tmp_path):
    returns, tracker = rg.read_returns(file), rg.Tracker(portfolios=BOOK)
    tracker.update({"OXY": 0.0, "B": np.nan, "C": 0.0})
    assert tracker.settings.return_type == "auto"
    tracker.update_many(returns[:-1])
    tracker.save(tmp_path / "state")
    for each in tracker, rg.Tracker.load(tmp_path / "state", return_type="auto"):
        assert each.update(returns.iloc[-1].to_dict()).return_book == pytest.approx(LOSS)


def test_a_running_monitor_has_saved_the_type(file, tmp_path):
    prices = pd.read_csv(file, index_col=0, parse_dates=True)
    with rg.Monitor(tmp_path / "state", kind="prices", save_every=1e9) as monitor:
        monitor.save()
        list(monitor.run(prices[:3]))
        assert rg.Tracker.load(tmp_path / "state").settings.return_type == "log"


def test_a_type_that_is_given_wins(file):
    returns = rg.read_returns(file)
    for return_type, rows, loss in (
        ("simple", returns, 1e6 * np.log(12.51 / 26.86)),
        ("percent", 100 * np.expm1(returns), LOSS),
        ("difference", rg.read_returns(file, kind="levels"), 1e6 * (12.51 - 26.86)),
    ):
        path = rg.Tracker(portfolios=BOOK, return_type=return_type).update_many(rows)
        assert path.return_book.iloc[-1] == pytest.approx(loss)


@pytest.mark.parametrize(("field", "scale"), [("log_return", 1), ("return", 100)])
def test_the_commands_know_the_unit_of_a_file_of_returns(file, tmp_path, field, scale):
    logs = rg.read_returns(file)
    returns = logs if field == "log_return" else scale * np.expm1(logs)
    returns.rename_axis(columns="ticker").stack().rename(field).to_csv(long := tmp_path / "r.csv")
    return_types._RECENT.clear()
    flags = [str(long), "--portfolios", "book=OXY:1e6"]
    assert main(["replay", *flags, "--out", str(tmp_path / "out")]) == 0
    assert pd.read_csv(tmp_path / "out/path.csv").return_book.iloc[-1] == pytest.approx(LOSS)
    return_types._RECENT.clear()
    code = main(["monitor", *flags, "--state", str(tmp_path / "s"), "--output", f"{tmp_path}/o"])
    assert code == (0 if scale == 1 else 2)
    if scale == 1:
        last = json.loads((tmp_path / "o").read_text().splitlines()[118])
        assert last["return_book"] == pytest.approx(LOSS)
