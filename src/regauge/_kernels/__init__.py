"""Everything that numba compiles. Start with `step.py`.

The kernels work in the gauge E[1/Y] = 1, the *working gauge*, and carry the log scale to the user's
gauge beside it. So no floor can depend on a gauge, and nothing overflows while E[Y] drifts. With
eta centred,

    m = E[X/Y]    g = E[X] - m    S = E[XX'/Y] - mm'    c = E[Y] - 1

and A = S + ridge + F'F, the M-step is

    gamma = g/spread    mu = m - gamma    Sigma = inflation * (A - gg'/spread).

Without shrinkage the ridge and the factors F are 0, the spread is c, and the inflation is 1.
P is the inverse of A, and for a row x, v = x - m and u = Pv.

A *column* is a position in the rows that the kernels are given. A *slot* is a position in the
model, which holds only the d assets that are live, in its first d slots.
"""
