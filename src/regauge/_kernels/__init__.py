"""Everything that numba compiles. Nothing here imports from the rest of the package.

The kernels work in the gauge E[1/Y] = 1 and carry the log scale to the user's gauge beside it,
so that no guard can depend on a gauge and nothing overflows while E[Y] drifts. With eta centred,

    m = E[X/Y]    g = E[X] - m    S = E[XX'/Y] - mm'    c = E[Y] - 1

and A = S + ridge, the M-step is

    gamma = g/c    mu = m - gamma    Sigma = inflation * (A - gg'/c).

Under shrinkage the c of this M-step has a ridge too; with it, it is called the spread.
P is the inverse of A, h = Pg, G = g'h, and for a row x, v = x - m and u = Pv.
"""
