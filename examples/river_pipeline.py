"""Flag unusual days, and forecast the size of the next day's move, with river.

python examples/river_pipeline.py [FILE]
"""

import sys
from pathlib import Path

from river import anomaly, linear_model, metrics, optim, preprocessing, stats, stream

import regauge as rg
from regauge.integrations.river import MixtureDetector, MixtureFeatures

ECB_RATES = Path(__file__).parents[1] / "streams" / "ecb_rates.csv"
returns = rg.read_returns(sys.argv[1] if len(sys.argv) > 1 else ECB_RATES)

# The tracker guards itself against bad ticks. Hiding every flagged day would thin its tails.
alarm = anomaly.QuantileFilter(MixtureDetector(), q=0.99, protect_anomaly_detector=False)
flagged = {}
for day, (x, _) in zip(returns.index, stream.iter_frame(returns), strict=True):
    score = alarm.score_one(x)
    if alarm.classify(score):
        flagged[day] = score
    alarm.learn_one(x)

print(f"Flagged {len(flagged)} of {len(returns)} days. The most unusual:")
for day in sorted(flagged, key=flagged.get, reverse=True)[:5]:
    print(f"  {str(day).removesuffix(' 00:00:00')}  score {flagged[day]:.1f}")

# The target is the next day's mean absolute return, in percent.
next_size = 100 * returns.abs().mean(axis=1).shift(-1).dropna()
model = (
    MixtureFeatures(["log_density", "y_posterior", "p_value", "cv2"])
    | preprocessing.StandardScaler()
    | linear_model.LinearRegression(optim.SGD(0.002), loss=optim.losses.Huber(1.0))
)
running_mean, model_error, mean_error = stats.Mean(), metrics.MAE(), metrics.MAE()
for x, y in stream.iter_frame(returns.loc[next_size.index], next_size):
    model_error.update(y, model.predict_one(x))
    mean_error.update(y, running_mean.get())
    model.learn_one(x, y)
    running_mean.update(y)

print("Mean absolute error in the size of the next day's move, in percent:")
print(f"  pipeline      {model_error.get():.4f}\n  running mean  {mean_error.get():.4f}")
