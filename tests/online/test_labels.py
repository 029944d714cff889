"""Every kind of pandas column goes through every door, and gives the numbers of plain text."""

import pandas as pd
import pytest

import regauge as rg

KINDS = {
    "pairs": pd.MultiIndex.from_product([["Close"], list("ABCD")], names=["Price", "Ticker"]),
    "categories": pd.CategoricalIndex(list("DCBA")),
    "dates": pd.date_range("2030-01-01", periods=4),
    "numbers": pd.Index([7203, 0, 5, 1]),
    "floats": pd.Index([0.25, 1.0, 2.0, 10.0]),
    "mixed": pd.Index(["A", 1, ("x", 2), 2.5], tupleize_cols=False),
}


@pytest.fixture(scope="module")
def plain():
    return rg.simulate(300, 4).returns


@pytest.fixture(params=KINDS)
def frame(request, plain):
    return plain.set_axis(KINDS[request.param], axis=1)


def test_rows(plain, frame, tmp_path):
    expected = rg.Tracker().update_many(plain).log_density
    tracker = rg.Tracker(portfolios={"first": {frame.columns[0]: 1}})
    tracker.update_many(frame.iloc[:-3])
    tracker.save(tmp_path / "state")
    tracker = rg.Tracker.load(tmp_path / "state")
    rows = frame.iloc[-3], frame.iloc[-2].iloc[::-1], frame.iloc[-1].to_dict()
    assert set(tracker.explain(rows[0]).index) == set(frame.columns)
    steps = [tracker.update(row) for row in rows]
    assert [step.log_density for step in steps] == expected.iloc[-3:].tolist()
    assert [step.return_first for step in steps] == plain.iloc[-3:, 0].tolist()


def test_models(plain, frame):
    fit, expected = rg.fit_batch(frame), rg.fit_batch(plain).model
    model, last = fit.model, frame.columns[-1]
    assert list(model.cov().columns) == list(model.rvs(2, 0).columns) == list(frame.columns)
    assert model.logpdf(frame.iloc[0].iloc[::-1]) == pytest.approx(expected.logpdf(plain.iloc[0]))
    for one in model.marginal([last]), model.project({last: 1}):
        assert one.value_at_risk() == pytest.approx(expected.marginal("A4").value_at_risk())
    assert rg.Tracker.from_model(model, fit.eta).assets == tuple(frame.columns)


@pytest.mark.parametrize("analysis", [rg.replay, rg.compare, rg.backtest])
def test_analyses(plain, frame, analysis):
    ours, expected = analysis(frame), analysis(plain)
    pd.testing.assert_frame_equal(ours.table, expected.table)
    assert ours.findings == expected.findings
