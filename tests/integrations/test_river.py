"""The detector and the transformer, as river's users and river's own checks meet them."""

import io
import math
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from river import anomaly, checks, compose, datasets, linear_model, preprocessing, stream

import regauge as rg
from regauge.integrations.river import MixtureDetector, MixtureFeatures

BOTH = pytest.mark.parametrize("kind", [MixtureDetector, MixtureFeatures])


@pytest.fixture(scope="module")
def returns(draw, frame):
    return frame(draw(400, 5))


@pytest.fixture(scope="module")
def path(returns):
    return rg.Tracker().update_many(returns)


class Recorder(linear_model.LinearRegression):
    def __init__(self):
        super().__init__()
        self.learned, self.asked = [], []

    def learn_one(self, x, y):
        self.learned.append(x)

    def predict_one(self, x):
        self.asked.append(x)
        return 0.0


class LocalCreditCard:
    """Stands in for the download: a clock, 28 centred features, an amount, and rare frauds."""

    def take(self, n):
        rng = np.random.default_rng(0)
        for t in range(n):
            fraud = rng.random() < 0.02
            features = (rng.standard_t(6, 28) * (3 if fraud else 1)).tolist()
            x = {"Time": float(t // 2), **{f"V{i}": v for i, v in enumerate(features, 1)}}
            yield x | {"Amount": round(rng.lognormal(3, 1.3), 2)}, int(fraud)


def test_the_detector_passes_rivers_checks(monkeypatch):
    monkeypatch.setattr(datasets, "CreditCard", LocalCreditCard)
    random.seed(0)
    with pytest.warns(rg.RegaugeWarning, match="Time look like prices"):
        checks.check_estimator(MixtureDetector())


def test_the_transformer_passes_rivers_checks():
    random.seed(0)
    with pytest.warns(rg.RegaugeWarning, match="look like prices"):  # they feed approval ratings
        checks.check_estimator(MixtureFeatures())


def test_the_score_is_minus_log10_of_the_p_value(returns, path):
    detector, scores = MixtureDetector(), []
    for x in returns.to_dict("records"):
        scores.append(detector.score_one(x))
        detector.learn_one(x)
        assert detector.score_one(x) == scores[-1]
    np.testing.assert_allclose(scores, -np.log10(path.p_value.fillna(1)), rtol=1e-12)


def test_every_score_is_finite(returns):
    detector = MixtureDetector()
    detector.learn_many(returns)
    assert detector.score_one({}) == detector.score_one(dict.fromkeys(returns, 0.0)) == 0
    assert detector.score_one({"unknown": 0.5}) == 0
    assert 5 < detector.score_one(dict.fromkeys(returns, 1e40)) < math.inf


@BOTH
def test_learn_many_is_learn_one_for_each_row(kind, returns):
    settings = {"portfolios": {"my book": "equal"}}
    one, many, rows = kind(**settings), kind(**settings), returns.to_dict("records")
    for x in rows[:-1]:
        one.learn_one(x)
    for part in returns[:100], returns[100:100], returns[100:-2], returns[-2:-1]:
        many.learn_many(part)
    ask = "score_one" if kind is MixtureDetector else "transform_one"
    for x in rows[-2:]:
        assert getattr(many, ask)(x) == getattr(one, ask)(x)


def test_a_pipeline_trains_on_the_features_that_it_predicts_from(returns, path):
    recorder = Recorder()
    pipeline = MixtureFeatures() | recorder
    for x in returns.to_dict("records"):
        pipeline.predict_one(x)
        pipeline.learn_one(x, 0.0)
    assert recorder.learned == recorder.asked
    assert recorder.learned[:63] == [{}] * 63
    features = pd.DataFrame(recorder.learned, returns.index)
    assert set(path) - set(features) == {"status", "detail", "cause", "mean_y", "gauge_drift"}
    pd.testing.assert_series_equal(features.y_posterior, path.y_posterior)
    pd.testing.assert_series_equal(features.kappa, path.kappa.shift())


def test_features_can_be_picked_and_joined_with_others(returns):
    features = MixtureFeatures(["var_all", "mean_y"], portfolios={"all": "equal"})
    union = features + compose.Select("A0")
    for x in returns.to_dict("records"):
        union.learn_one(x)
    out = union.transform_one(x)
    assert out.keys() == {"var_all", "mean_y", "A0"}
    assert out["var_all"] > 0
    assert out["mean_y"] == pytest.approx(1)


def test_an_infinite_feature_is_left_out(frame):
    features = MixtureFeatures(family="ninvg", gauge="geometric", bad_ticks="keep")
    rows = frame(np.random.default_rng(0).standard_t(2, (400, 1)) / 100)
    features.learn_many(rows)
    assert features.tracker.model.cv2 == math.inf
    out = features.transform_one({"A0": 0.01})
    assert "cv2" not in out
    assert math.isfinite(sum(out.values()))


def test_a_quantile_filter_on_a_csv_stream_flags_a_crash(returns):
    crashed = returns.copy()
    crashed.iloc[350] = [-0.3, 0.2, -0.3, 0.25, -0.2]
    text = io.StringIO(crashed.to_csv(index_label="date"))
    detector = preprocessing.MaxAbsScaler() | MixtureDetector()
    filters = [
        anomaly.QuantileFilter(each, q=0.99, protect_anomaly_detector=False)
        for each in (MixtureDetector(), detector)
    ]
    flags = []
    for x, _ in stream.iter_csv(text, drop=["date"], converters=dict.fromkeys(returns, float)):
        flags.append([each.classify(each.score_one(x)) for each in filters])
        for each in filters:
            each.learn_one(x)
    assert all(flags[350])
    assert np.mean(flags[200:], axis=0).max() < 0.06


@BOTH
def test_a_clone_keeps_the_settings_and_a_pickle_the_memory(kind, returns):
    model = kind(half_life=40)
    model.learn_many(returns)
    clone, thawed = model.clone({"family": "vg"}), pickle.loads(pickle.dumps(model))
    assert (clone.tracker.half_life, clone.tracker.settings.family) == (40, "vg")
    assert clone.tracker.n_rows == 0
    row = returns.iloc[0].to_dict()
    assert thawed.tracker.update(row) == model.tracker.update(row)


@BOTH
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"date": "2020-01-02", "A0": "0.01"}, "text, not a return, in date, A0.*converters"),
        ({"A0": math.inf}, "'A0': inf is not a return"),
        ([0.0] * 5, "dict of returns by asset, not a list"),
    ],
)
def test_a_bad_row_is_refused_and_leaves_no_trace(kind, row, message, returns):
    model = kind()
    model.learn_many(returns)
    before = pickle.dumps(model)
    with pytest.raises(rg.InputError, match=message):
        model.learn_one(row)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "settings", [{"halflife": 5}, {"columns": ["status"]}, {"columns": "cv2"}, {"columns": []}]
)
def test_a_bad_setting_is_refused_at_once(settings):
    with pytest.raises(rg.InputError, match=r"halflife|column"):
        MixtureFeatures(**settings)


@pytest.mark.parametrize("dtype", ["float64", "Float64"])
def test_a_row_with_a_gap_is_answered_for_as_before_it_was_learned(dtype):
    returns, detector = rg.simulate(200, 3).returns.astype(dtype), MixtureDetector()
    returns.iloc[150:152, 0] = None
    for _, row in returns.iterrows():
        before = detector.score_one(row)
        detector.learn_one(row)
        assert detector.score_one(row.copy()) == before
