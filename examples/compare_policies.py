"""Compare the policies on a stream whose truth is known: python examples/compare_policies.py"""

import matplotlib.pyplot as plt

import regauge as rg

stream = rg.simulate(n=5000, d=20, kappa_lev=0.3, rotation=90, jump_at=2500, seed=1)
result = rg.compare(stream, half_lives=[21, 252])
print(result)

print("\nHow near the tracked direction stays to the true one:")
print(result.summary["cosine_reference"])

result.plot()
plt.savefig("compare.png", dpi=150)
