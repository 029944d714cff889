"""The risk of six kinds of book on six panels, beside the usual VaRs, from row 505 on.

    python benchmarks/risk.py PANELS [--blind] [--only PANEL ...]

Every figure is in right money, with default settings. Needs `pip install arch skfolio`.
"""

import argparse
import copy
import logging

import numpy as np
import pandas as pd
from arch import arch_model
from books import books_of
from common import best_of, show
from forecast_panels import blind_panels, main_panels

import regauge as rg
from regauge.analysis.filtered import filtered_history

START, LEVEL, ES_LEVEL = 504, 0.01, 0.025
HORIZON, EVERY, PATHS = 10, 5, 4000
SIMPLE = "Industry", "ETF"
"""The other panels hold log returns."""


def pinball(profits, var):
    return np.nanmean(((profits < -var) - LEVEL) * (-var - profits), axis=0)


def unseen(rows, weights, return_type):
    """By row and book: the VaR, the VaR and ES at 2.5%, and the VaR of ten rows.

    The last book is the forecast's own of least variance, whose weights are filled in.
    """
    tracker = rg.Tracker(adaptive=True, return_type=return_type)
    tracker.update_many(rows[:START])
    found = np.full((4, len(rows), weights.shape[1]), np.nan)
    for t in range(START, len(rows)):
        least = np.linalg.solve(tracker.forecast().cov(), np.ones(len(tracker.assets)))
        weights[t, -1, list(tracker.assets)] = least / least.sum()
        flat = tracker.risk(np.zeros(rows.shape[1]))
        far = t % EVERY == 0 and tracker.risk(np.zeros(rows.shape[1]), LEVEL, HORIZON)
        for b, held in enumerate(weights[t]):
            risk = flat.what_if(held)
            found[:3, t, b] = risk.var[LEVEL], risk.var[ES_LEVEL], risk.es[ES_LEVEL]
            if far and b < len(weights[t]) - 1:
                found[3, t, b] = far.what_if(held).var[LEVEL]
        tracker.update(rows[t])
    return found


def simulated_garch(simple, weights, rows):
    """GJR-GARCH of today's positions on the past, refitted yearly, with its own residuals."""
    rng, var, fitted_at = np.random.default_rng(0), np.full(len(simple), np.nan), -np.inf
    for t in rows:
        past = simple[max(t - 1000, 0) : t] @ weights[t]
        unit = past.std()
        model = arch_model(past / unit, mean="Zero", o=1, dist="t", rescale=False)
        if t - fitted_at >= 252:
            parameters, fitted_at = model.fit(disp="off", show_warning=False).params, t
        (omega, alpha, gamma, beta, _), fixed = parameters, model.fix(parameters)
        variance, last, growth = fixed.conditional_volatility[-1] ** 2, past[-1] / unit, 1.0
        for _ in range(HORIZON):
            variance = omega + (alpha + gamma * (last < 0)) * last**2 + beta * variance
            last = np.sqrt(variance) * rng.choice(fixed.std_resid, PATHS)
            growth = growth * (1 + unit * last)
        var[t] = 1 - np.quantile(growth, LEVEL)
    return var


def named(frame, books, return_type):
    """The share of rows on which each book's VaR is breached."""
    dated = frame.set_axis(pd.bdate_range("2000", periods=len(frame)))
    held = {name: book.set_axis(dated.index).shift(-1) for name, book in books.items()}
    path = rg.Tracker(portfolios=held, return_type=return_type).update_many(dated)[START:]
    return [(path[f"return_{name}"] < -path[f"var_{name}"]).mean() for name in books]


def measure(frame, return_type):
    rows, books = np.array(frame, order="C"), books_of(frame)
    simple = np.expm1(rows) if return_type == "log" else rows
    weights = np.stack([*books.values(), np.zeros_like(rows)], axis=1)
    var, wide_var, es, far = unseen(rows, weights, return_type)[:, START:]
    profits = np.einsum("tbi,ti->tb", weights, simple)[START:]
    fhs = np.column_stack(
        [filtered_history(simple, book).var[START:] for book in weights.swapaxes(0, 1)]
    )
    beyond = profits < -wide_var
    table = {
        "breaches, %": 100 * (profits < -var).mean(axis=0),
        "named, %": [*(100 * np.array(named(frame, books, return_type))), np.nan],
        "pinball / FHS": pinball(profits, var) / pinball(profits, fhs),
        "loss / ES": (-profits / es * beyond).sum(axis=0) / beyond.sum(axis=0),
    }
    at = np.arange(START + -START % EVERY, len(rows) - HORIZON, EVERY)
    growth = np.array([(1 + simple[t : t + HORIZON]).prod(axis=0) - 1 for t in at])
    profits, far = np.einsum("tbi,ti->tb", weights[at, :-1], growth), far[at - START, :-1]
    garch = np.column_stack(
        [simulated_garch(simple, np.array(book), at)[at] for book in books.values()]
    )
    loss, scaled = pinball(profits, far), HORIZON**0.5 * fhs[at - START, :-1]
    ten = {
        "ten rows: breaches, %": 100 * (profits < -far).mean(axis=0),
        "pinball / scaled FHS": loss / pinball(profits, scaled),
        "pinball / GJR-GARCH": loss / pinball(profits, garch),
    }
    return pd.DataFrame(table, [*books, "least variance"]).join(pd.DataFrame(ten, list(books)))


def cost(rows):
    """In plain rows; but a named book's in adaptive rows."""
    weights, trackers, a_row = np.ones(rows.shape[1]), {}, {}
    modes = {"plain": {}, "adaptive": {"adaptive": True}}
    modes["book"] = {"adaptive": True, "portfolios": {"all": "equal"}, "return_type": "log"}
    for name, settings in modes.items():
        (tracker := trackers.setdefault(name, rg.Tracker(**settings))).update_many(rows[:START])
        seconds = best_of(
            lambda twin: twin.update_many(rows[START:]), 3, lambda t=tracker: copy.deepcopy(t)
        )
        a_row[name] = seconds / len(rows[START:])
    tracker.update_many(rows[START:])
    calls = {
        "risk": lambda _: tracker.risk(weights),
        "with contributions": lambda _: tracker.risk(weights).contributions,
        "ten rows, with contributions": lambda _: tracker.risk(weights, horizon=10).contributions,
    }
    return {name: best_of(call) / a_row["plain"] for name, call in calls.items()} | {
        "a named book": a_row["book"] / a_row["adaptive"] - 1
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("panels", help="the folder of panels")
    parser.add_argument("--blind", action="store_true", help="take the panels that are set aside")
    parser.add_argument("--only", nargs="+", metavar="PANEL", help='such as "S&P 10" FX')
    args = parser.parse_args()
    logging.getLogger("regauge").setLevel(logging.ERROR)
    panels = (blind_panels if args.blind else main_panels)(args.panels)
    panels = {name: panels[name] for name in args.only or panels}
    results = pd.concat(
        {
            name: measure(frame, "simple" if name in SIMPLE else "log")
            for name, frame in panels.items()
        }
    )
    for figure, values in results.items():
        show(figure, values.unstack(0, sort=False).dropna(), 3)
    desks = results.drop(index="least variance", level=1)
    rows = desks.index.get_level_values(0).map(lambda name: len(panels[name]) - START)
    summary = desks.agg(["mean", "min", "max"]).T.assign(pooled=np.average(desks, 0, rows))
    show("All but the book of least variance", summary, 3)
    wide = {
        name: cost(np.array(frame, order="C"))
        for name, frame in panels.items()
        if frame.shape[1] >= 50
    }
    show("Cost, in plain rows; a named book's in adaptive rows", wide, 3)


if __name__ == "__main__":
    main()
