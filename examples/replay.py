"""Replay a history and draw it: python examples/replay.py [FILE]"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt

import regauge as rg

file = sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "streams/ecb_rates.csv"
result = rg.replay(rg.read_returns(file), half_life=126)
print(result)

print("\nThe five most surprising rows:")
print(result.path.nsmallest(5, "p_value")[["p_value", "y_posterior", "status", "detail"]])

result.plot()
plt.savefig("replay.png", dpi=150)
