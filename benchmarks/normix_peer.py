"""Time normix. Runs in normix's own environment, started by `speed.py`.

Reads one JSON request a line on stdin and answers each with one JSON line, so that the two
packages can be timed in turns within one run. normix needs JAX_ENABLE_X64=1.
"""

import json
import sys
import time

import jax
import normix
import numpy as np
from normix.fitting.eta import affine_combine

FAMILIES = {"nig": normix.NormalInverseGaussian, "gh": normix.GeneralizedHyperbolic}


def best_of(job, repeats):
    jax.block_until_ready(job())  # compiles
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = jax.block_until_ready(job())
        times.append(time.perf_counter() - start)
    return min(times), result


def online(rows, family, half_life, warmup, scan):
    """Seconds a row of e_step, the EWMA of eta, and m_step; no diagnostics, no shrinkage."""
    weight = 1 - 2 ** (-1 / half_life)
    head, tail = jax.numpy.asarray(rows[:warmup]), jax.numpy.asarray(rows[warmup:])
    model = FAMILIES[family].default_init(head)
    model = model.fit(head, e_step_backend="cpu", m_step_backend="cpu", max_iter=3).model
    eta = model.e_step(head, backend="cpu").eta

    def step(carry, row):
        model, eta = carry
        scored = model.e_step(row[None, :])
        eta = affine_combine(eta, scored.eta, 1 - weight, weight)
        return (model.m_step(eta), eta), scored.log_lik

    scanned = jax.jit(lambda carry, rows: jax.lax.scan(step, carry, rows))
    jitted = jax.jit(step)

    def one_call_a_row():
        carry = (model, eta)
        for row in rows[warmup:]:
            carry, score = jitted(carry, row)
            score.block_until_ready()
        return carry, score

    seconds, (_, scores) = best_of(
        (lambda: scanned((model, eta), tail)) if scan else one_call_a_row, repeats=3
    )
    return {"seconds": seconds / len(tail), "finite": bool(np.isfinite(scores).all())}


def batch(rows, family, e_step, m_step, tol):
    data = jax.numpy.asarray(rows)

    def fit():
        start = FAMILIES[family].default_init(data)
        return start.fit(data, e_step_backend=e_step, m_step_backend=m_step, tol=tol).model

    seconds, model = best_of(fit, repeats=2)
    return {"seconds": seconds, "log_likelihood": float(model.marginal_log_likelihood(data))}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        job = {"online": online, "batch": batch}[request.pop("job")]
        print(json.dumps(job(np.load(request.pop("rows")), **request)), flush=True)
