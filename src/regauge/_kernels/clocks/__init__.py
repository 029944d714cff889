"""The forecast with several clocks. docs/clocks.md has the model.

    x = mean + A (shift + s + (sqrt(U) - 1) v v's + skew (U - E U) v),    s_i = sqrt(Y U_i) n_i

Y is the common clock, U the market's, and U_i each asset's own. `next_row` holds that law, `e_step`
scores a row under it, and the other modules each learn one part of it. Nothing here reads eta.

Every array along the axis "slot" is padded to whole SIMD registers, with values that do nothing.
"""
