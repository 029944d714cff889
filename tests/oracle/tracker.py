"""The default tracker, a row at a time. Start at `Tracker.update`.

Rows have one cell a column. eta, the ridge and the model cover the `live` columns only.
"""

import copy
import math
from collections import Counter

import numpy as np

from oracle import alarm, guard, halts, noise, shrinkage, textbook, universe
from oracle.shrinkage import Fit, Past
from oracle.skew import Skew, lost_spread
from oracle.textbook import Eta, moment
from oracle.universe import PROBATION, Asset, Doubt

STATUSES = ("ok", "duplicate", "stale", "missing", "entering", "retired", "listed", "suspect")
"""A row takes the last that applies to it or to one of its cells."""

LARGEST_GAIN = 1e3

_UNSCORED = dict.fromkeys(
    ("log_density", "y_posterior", "y_linear", "q_perp", "p_value", "cosine", "turnover"), math.nan
) | {"n_assets": 0}


def has_safe_mean(law):
    return law.a > 0 or -law.p > 1.1


class Tracker:
    """Start it with `from_model` or `after_warm_up`.

    The gauge det_sigma_x is right only while no asset joins, leaves or is young.
    """

    PRIOR_ON_GAMMA = 3
    HALF_LIFE_LESS_D = 55

    def __init__(
        self,
        family,
        policy="eta_consistent",
        gauge="mean_y_one",
        half_life="auto",
        shrinkage="auto",
        cosine_lag=21,
        bad_ticks="guard",
    ):
        self.guarded = bad_ticks == "guard"
        self.family, self.policy, self.gauge = family, policy, gauge
        self.half_life, self.shrinkage, self.lag = half_life, shrinkage, cosine_lag
        self.is_ordinary, self.contrast, self.kept_since_review = False, 0.0, 1.0
        self.reached = Counter()
        """How often each special rule has acted, so that a test can tell that it met them."""

    # Starting

    def from_model(self, model, n_rows=math.inf):
        """The model is taken as it is, without a ridge, as if `n_rows` lay behind it."""
        d = len(model.mu)
        self.assets, self.live, self.now = [Asset(False) for _ in range(d)], np.arange(d), 0
        self.eta, self.ridge, self.given = textbook.own_eta(model), np.zeros(d), d
        self.factors, self.ridge_share, self.held = np.zeros((d, d)), 0.0, 0.0
        w = self.ewma_weight
        if 1 / n_rows > w / (2 - w):
            weights = np.full(n_rows, 1 / n_rows)
        else:
            weights = w * (1 - w) ** np.arange(int(40 / w))
        self.past, self.market_excess = Past(weights, weights), 1.0
        self.fit = Fit(textbook.move_model(model, self.eta.inverse_y), self.centred.c, 1.0, 1.0, d)
        return self._begin(n_rows, lacks_ridge=self.shrinkage != 0)

    def after_warm_up(self, rows, live, eta, ridge, n_rows):
        """Go on from a batch fit of the `live` columns, on `n_rows` of the warm-up's `rows`."""
        self.assets = [Asset(young=j not in live) for j in range(rows.shape[1])]
        self.live, self.n_idle = np.array(live), 0
        for some in rows[:256], rows:  # the first reading leaves only its counts
            self.now = 0
            for asset in self.assets:
                asset.quoted_at = asset.run = asset.run_shut = 0
            for raw in some:
                row = self._without_rounding(raw)
                if not self._idle_status(row):
                    self._quote(row)
        self.eta, self.ridge, self.given = eta, ridge, 0
        self.past, self.factors = Past(*np.full((2, n_rows), 1 / n_rows)), 0.0
        factors = shrinkage.find_factors(self.centred.scatter, self.past)
        self._add_factors(factors, 1.0, 1.0, np.zeros(self.d))
        self._m_step()
        return self._begin(n_rows, lacks_ridge=False)

    def _begin(self, n_rows, lacks_ridge):
        centred = self.centred
        self.n_rows, self.lacks_ridge = n_rows, lacks_ridge
        self.lead = 1.0  # Y in the model's gauge over Y in eta's; only the naive policy moves it
        self.drift, self.first_model = 0.0, self.model
        self.floor = noise.first_floor(centred.c, self.fit, lost_spread(centred.c, self.fit.rank))
        self.unseen = np.zeros(len(self.assets))
        self.knots, self.n_sizes = alarm.first_knots(self.fit.rank, centred.log_y), 0
        self.n_idle, self.panel_odds = 0, [halts.PRIOR] * 2
        self.memories, self.blame = [], 0.0
        self.market = universe.market_weights(centred.scatter, np.ones(self.d, bool))
        self.has_twins = universe.twins(centred.scatter).any()
        squared = np.sum(self.past.weight**2)
        self.skew = Skew(centred, self.fit, self.market, squared, self.floor)
        self.directions = [self._direction()]
        self._note_review()
        return self

    # What follows from the state

    @property
    def d(self):
        return len(self.live)

    @property
    def centred(self):
        return shrinkage.centre(self.eta, self.ridge, self.factors)

    @property
    def model(self):
        """The fit is in the gauge E[1/Y] = 1. This is in the user's."""
        return textbook.move_model(self.fit.model, self.lead / self.eta.inverse_y)

    @property
    def typical_y(self):
        """The running geometric mean of Y, in the model's gauge."""
        return self.lead * math.exp(self.eta.log_y)

    @property
    def ewma_weight(self):
        auto = self.half_life == "auto"
        return 1 - 2 ** (-1 / (self.d + self.HALF_LIFE_LESS_D if auto else self.half_life))

    @property
    def strength(self):
        return shrinkage.strength(self.shrinkage, self.d, self.past)

    # A row

    def update(self, row):
        """The row's columns of a path, with `marks`, the status of each cell."""
        step = _UNSCORED | {"marks": ["ok"] * len(row)}
        row = self._without_rounding(row)
        idle = self._idle_status(row)
        self.n_idle += bool(idle)
        step["status"] = idle or self._take(row, step)
        return step | self._describe_model()

    def _take(self, row, step):
        """Screen, score, guard, learn, review, M-step, policy. Return the status."""
        status = "duplicate" if self.has_twins else "ok"
        marks = step["marks"] = self._screen(row)
        row = np.where(np.isin(marks, ["ok", "entering"]), row, np.nan)
        self._note_stillness(row)
        raw, (row, log_factor, p_after_halts) = row, self._restate(row)
        x = row[self.live]
        scored = not np.isnan(x).all()

        if scored:
            step |= self._score(x)
            step["log_density"] += log_factor
        step["p_value"] = np.fmin(step["p_value"], p_after_halts)
        if scored and self.guarded:
            n_cells, (x, n_reversed) = np.sum(~np.isnan(x)), self._without_suspects(x, raw, marks)
            if n_reversed > n_cells / 2:
                return "suspect"
            scored = not np.isnan(x).all()
            self.reached["all set aside"] += not scored
        if scored and self.guarded:
            verdict = self._judge(x, marks)
            x = self._tempered(self.centred.m + verdict.v)
            self._note_suspects(verdict, raw, x - self.centred.m, self._posterior_of_row(x))
            if verdict.outsized:
                return "suspect"
        if scored:
            law = self._posterior_of_row(x)
            self._note_implied(row, x)
            self._collect_for_the_young(row, marks, x, self._centred_inverse_y(law))
            skew = self._explained()
            renew = self._learn(*self._without_coarse_cells(x, law), skew)
        else:
            self.reached["unscored"] += 1
            self._note_implied(row, np.zeros(self.d) + self.centred.m)
            self._collect_for_the_young(row, marks, x, 1 / (1 + self.centred.c))
            renew = False

        # A review costs O(d^3), so a wide model makes its assets wait.
        review = renew or (self.review_wanted and self.now - self.reviewed_at >= self.d // 16)
        if review:
            self._review(marks)
        if scored or review:
            self._m_step()
            self._apply_policy()
            step |= self._turn(marks)
        return max(status, *marks, key=STATUSES.index)

    def _without_rounding(self, row):
        rounded, self.is_ordinary = universe.without_rounding(row, self.assets, self.is_ordinary)
        self.reached["rounding"] += not np.array_equal(row, rounded, equal_nan=True)
        return rounded

    def _idle_status(self, row):
        return universe.idle_status(row, self.assets, self.now + 1)

    def _quote(self, row):
        self.now += 1
        crowd, cells = (
            universe.crowd(row, self.assets, self.now),
            zip(self.assets, row, strict=True),
        )
        marks = [a.quote(x, self.now, self.n_idle, *crowd) for a, x in cells]
        self.n_idle = 0
        for asset in self.assets:
            asset.forget(self.now)
        return marks

    def _screen(self, row):
        marks = self._quote(row)
        for j, asset in enumerate(self.assets):
            if j not in self.live:
                marks[j] = {"ok": "entering", "missing": "ok", "stale": "stale"}[marks[j]]
            elif marks[j] != "ok" and asset.is_gone(self.now):
                self.review_wanted = True
        return marks

    # Returns that end a gap

    def _lasting_mean(self, mean, variance):
        return universe.believed_mean(mean, variance, 1 / np.sum(self.past.weight**2))

    def _restate(self, row):
        """The row as one row's returns, what that adds to the log density, and their p-value."""
        centred, row, inside, alarming = self.centred, row.copy(), {}, []
        v = row[self.live] - centred.m
        v[[self.assets[j].waited > 0 for j in self.live]] = np.nan
        seen, matrix = ~np.isnan(v), centred.shrunk
        slopes = np.linalg.solve(matrix[np.ix_(seen, seen)], matrix[seen]).T
        left = np.diag(matrix - slopes @ matrix[seen]) * self.fit.inflation * (1 + centred.c)
        for j, asset in enumerate(self.assets):
            if asset.waited and j in self.live:
                i = list(self.live).index(j)
                lasting = self._lasting_mean(centred.m[i], centred.scatter[i, i])
                law = centred.m[i] + slopes[i] @ v[seen], left[i]
                drift = asset.implied + asset.waited * lasting
                inside[j] = halts.Resumed(row[j], asset.waited, *law, drift)
            elif asset.waited:
                drift = asset.implied + asset.waited * asset.parting[0]
                cell = halts.Resumed(row[j], asset.waited, *asset.parting, drift)
                alarming += [cell] * bool(cell.variance > 0)
                self.reached["back from retirement"] += cell.variance > 0
                if asset.age == 0:
                    row[j] = cell.as_one_row
        typical = math.exp(centred.log_y) / (1 + centred.c)
        spanning, log_factor = halts.decide(inside, self.assets, self.panel_odds, typical)
        for j in spanning:
            row[j] = inside[j].as_one_row
            alarming.append(inside[j])
        self.reached.update(["spans"] * len(spanning) + ["one row"] * (len(inside) - len(spanning)))
        p_values = [min(len(alarming) * cell.p_value, 1) for cell in alarming]
        return row, log_factor, min(p_values, default=math.nan)

    def _note_implied(self, row, x):
        fills = np.zeros(len(row))
        fills[self.live] = guard.filled(x - self.centred.m, self.centred.shrunk)
        for j, asset in enumerate(self.assets):
            in_a_gap = j in self.live and np.isnan(row[j])
            asset.implied = asset.implied + fills[j] if in_a_gap else 0

    # Coarse ticks

    def _note_stillness(self, row):
        quoted = [j for j in self.live if not np.isnan(row[j])]
        chance = math.prod(self.assets[j].share_of_zeros for j in quoted)
        self.stillness = chance if chance >= 0.1 else 0
        self.is_still = self.stillness > 0 and not row[quoted].any()

    @property
    def _prior(self):
        """The means under which a row leaves the law of Y as it is."""
        eta = textbook.move_eta(self.eta, self.lead)
        return textbook.Means(eta.log_y, eta.inverse_y, eta.y)

    def _posterior_of_row(self, x):
        self.reached["still"] += self.is_still
        return self._prior if self.is_still else self._posterior(x, self.stillness)

    def _without_coarse_cells(self, x, law):
        """The row to learn, the law of its Y, and how many assets are not set aside."""
        shares = np.array([self.assets[j].share_of_zeros for j in self.live])
        coarse = ~np.isnan(x) & [self.assets[j].is_coarse for j in self.live]
        lumps, moving = np.sum((shares / (1 - shares))[coarse]), np.sum(1 - shares[coarse])
        if lumps < 0.1 * np.sum(~np.isnan(x)) or moving >= 10:
            return x, law, self.fit.rank
        centred, fine = self.centred, np.where(coarse, np.nan, x)
        self.reached["all coarse" if np.isnan(fine).all() else "some coarse"] += 1
        law = self._prior if np.isnan(fine).all() else self._posterior(fine)
        means = textbook.means(law)
        fill = centred.m + guard.filled(fine - centred.m, centred.shrunk)
        n_fine = max(self.fit.rank - coarse.sum(), 1)
        return fill + (x - fill) / math.sqrt(means.y * means.inverse_y), law, n_fine

    # Scoring and learning

    def _rank(self, x):
        return shrinkage.rank_of_cells(self.centred, self.fit, ~np.isnan(x))

    def _tempered(self, x):
        """A shock in the first year is scaled down."""
        centred, seen = self.centred, ~np.isnan(x)
        v, unit = x - centred.m, self.fit.inflation * math.exp(centred.log_y)
        square = v[seen] @ np.linalg.solve(centred.shrunk[np.ix_(seen, seen)], v[seen])
        size = math.sqrt(square * (1 - self.stillness) / (unit * self._rank(x)))
        if self.n_rows >= 250 or size <= 6:
            return x
        self.reached["early shock"] += 1
        return centred.m + v * max(6 / size, self.n_rows / 250)

    def _posterior(self, x, stillness=0):
        """The law of Y under which a row is learned. The density does not have its floor."""
        law = textbook.posterior(self.model, x)
        prior, rank = self.model.law, self._rank(x)
        law = law._replace(p=prior.p - rank / 2, b=law.b - stillness * (law.b - prior.b))
        least = shrinkage.least_b(rank, self.typical_y) if self.shrinkage != 0 else 0
        self.reached["posterior floor"] += law.b < least
        return law._replace(b=max(law.b, least))

    def _centred_inverse_y(self, law):
        return textbook.means(law).inverse_y * self.lead / self.eta.inverse_y

    def _score(self, x):
        model = self.model
        n, _, q, cross, q_tilde = textbook.observed(model, x)
        safe = has_safe_mean(model.law)
        unit = moment(model.law, 1) if safe else math.exp(textbook.mean_log(model.law))

        rank, log_y, p_value = self._rank(x), self.centred.log_y, 1
        size = alarm.size(q * (1 - self.stillness) / self.typical_y, rank, log_y)
        size = alarm.as_if_complete(size, rank, self.fit.rank, log_y)
        if not self.is_still:
            p_value = alarm.p_value(self.knots, size)
            self.reached["below the knots"] += size < self.knots[0]
            self.reached["above the knots"] += size > self.knots[-1]
            self.n_sizes += 1
            self.knots = alarm.next_knots(self.knots, size, self.n_sizes)
        return {
            "n_assets": n,
            "log_density": textbook.log_density(model, x),
            "y_posterior": textbook.means(self._posterior_of_row(x)).y / unit,
            "y_linear": cross / q_tilde / unit if q_tilde else math.nan,
            "q_perp": (q - cross**2 / q_tilde if q_tilde else q) / unit,
            "p_value": p_value,
        }

    # Bad quotes, jumps, and assets that change

    def _without_suspects(self, x, raw, marks):
        """Note the cells' sizes. Make gaps of changed assets, and of the ends of bad quotes."""
        centred, x, n_reversed = self.centred, x.copy(), 0
        sizes = np.minimum(np.abs(x - centred.m), np.abs(x)) * self.units
        deviations = np.sqrt(self._unit * np.diag(centred.scatter))
        for i in np.flatnonzero(~np.isnan(x)):
            j = self.live[i]
            asset = self.assets[j]
            asset.recent = guard.next_recent(asset.recent, sizes[i] / math.sqrt(1 + centred.c / 2))
            if asset.doubt and guard.cancel(asset.doubt.value, raw[j]):
                self.reached["wild and reversed" if asset.doubt.jump else "reversed"] += 1
                self._add_blame(asset.doubt.blame)
                self.review_wanted |= asset.doubt.growth > 1 and (self.d < 32 or self.blame > 0.8)
                asset.acquit()
                marks[j], x[i], n_reversed = "suspect", np.nan, n_reversed + 1
            elif asset.change:
                is_wild = abs(x[i] - centred.m[i]) > guard.WILD * deviations[i]
                marks[j], x[i] = "suspect" if is_wild else "ok", np.nan
        return x, n_reversed

    @property
    def _unit(self):
        return self.fit.inflation * math.exp(self.centred.log_y)

    def _judge(self, x, marks):
        verdict = guard.judge(x - self.centred.m, self.centred, self._unit, self._rank(x))
        self.reached["outsized"] += verdict.outsized
        for j in self.live[verdict.excess != 0]:
            marks[j] = "suspect"
            self.reached["cap"] += 1
        return verdict

    @property
    def _watched(self):
        return [self.assets[j] for j in self.live if not self.assets[j].change]

    def _share_of_rise(self, asset, size):
        return size**2 / (size**2 + sum(a.recent**2 for a in self._watched if a is not asset))

    def _add_blame(self, share):
        self.blame = 1 - (1 - self.blame) * (1 - share)

    def _set_aside(self, asset, change, size):
        self._add_blame(self._share_of_rise(asset, size))
        asset.start_anew()
        asset.change, asset.doubt = change, None
        self.reached[change] += 1

    def _note_suspects(self, verdict, raw, v, law):
        y = textbook.means(law).y * self.eta.inverse_y / self.lead
        w = max(self.ewma_weight, 1 / self.n_rows)
        growths = 1 + w * self._centred_inverse_y(law) * v**2 / np.diag(self.centred.scatter)
        for i in np.flatnonzero(verdict.doubtful):
            asset, excess = self.assets[self.live[i]], verdict.excess[i]
            is_learned = not (excess or verdict.outsized)
            harm = (self._share_of_rise(asset, 8), growths[i]) if is_learned else (0, 1)
            asset.release()
            asset.doubt = Doubt(raw[self.live[i]], self.now, excess * math.sqrt(w / y), *harm)
            if excess and asset.strike(self.now):
                self._set_aside(asset, "rescaled" if asset.recent > 1.5 else "parted", 8)
                self.reached["changed for good"] += 1
        if watched := self._watched:
            changed = guard.have_changed(np.array([a.recent for a in watched]), verdict.outsized)
            self.reached["outsized and believed"] += verdict.outsized and changed.any()
            for asset in (watched[i] for i in np.flatnonzero(changed)):
                self.reached["loud" if asset.recent > 1 else "quiet"] += 1
                self._set_aside(asset, "rescaled", asset.recent)

    def _look_back(self):
        """The two memories are 12 rows apart. Blame moves the present toward the older one."""
        now, share, self.blame = self.centred, self.blame, 0.0
        if not self.memories or not (share and self.memories[0][0].c < now.c):
            if not self.memories or self.now % 12 == 0:
                memory = now, copy.deepcopy(self.skew)
                self.memories = [self.memories[1] if self.memories else memory, memory]
            return
        then, skew = self.memories[1] = self.memories[0]
        self.reached["taken back"] += 1
        self.skew.go_back(skew, share)
        signal = min(
            (1 - share) * noise.signal(now) + share * noise.signal(then), noise.signal(now)
        )
        mixed = (1 - share) * now.c + share * then.c
        c = max(mixed, min(now.c, 2 * signal))
        log_y = ((1 - share) * now.log_y + share * then.log_y) * math.log1p(c) / math.log1p(mixed)
        g = now.g * math.sqrt(signal / noise.signal(now))
        self.eta = shrinkage.uncentre(now._replace(c=c, log_y=log_y, g=g), self.eta.inverse_y)[0]

    def _learn_jumps(self):
        """Return by how much they stretch A."""
        for asset in self.assets:
            if asset.doubt and self.now - asset.doubt.since >= 5:
                asset.release()
        jumps = np.array([self.assets[j].jump for j in self.live])
        for asset in self.assets:
            asset.jump = 0
        self.reached["jump"] += jumps.any()
        gain = 1 + jumps @ np.linalg.solve(self.centred.shrunk, jumps)
        square = self.eta.xx_over_y + self.eta.inverse_y * np.outer(jumps, jumps)
        self.eta = self.eta._replace(xx_over_y=square)
        return gain

    # Learning

    def _explained(self):
        centred = self.centred
        return centred.g @ np.linalg.solve(centred.shrunk, centred.g) / self.fit.spread

    def _learn(self, x, law, n_fine, skew):
        """eta <- (1 - w) eta + w E[t | x]. Return whether the ridge is to be renewed."""
        self.n_rows += 1
        longer = math.sqrt(1 - self.stillness) if self.half_life == "auto" else 1
        w = max(longer * self.ewma_weight, 1 / self.n_rows)
        old, before = self.eta, self.centred
        self.contrast += w * (
            shrinkage.contrast(before, self.fit, self.units, x - before.m) - self.contrast
        )
        expected, returned = shrinkage.e_step(
            self.model, x, law, self.fit.inflation, self.ridge / self.lead
        )
        self.eta = Eta(*((1 - w) * was + w * new for was, new in zip(old, expected, strict=True)))
        self.ridge = (1 - w) * self.ridge + w * returned
        self.factors = (1 - w) * self.factors
        if self.centred.c < shrinkage.LEAST_C:
            floored = shrinkage.away_from_gaussian(self.centred)
            self.eta = shrinkage.uncentre(floored, self.eta.inverse_y)[0]
            self.reached["spread floor"] += 1
        haste = shrinkage.haste(before.c, n_fine, skew, self.n_rows, w)
        if haste > 1 and self.shrinkage != 0:
            hastened = shrinkage.hastened(before, self.centred, haste)
            self.eta = shrinkage.uncentre(hastened, self.eta.inverse_y)[0]
            self.reached["haste"] += 1

        self.past = self.past.after(w, expected.inverse_y / old.inverse_y)
        self.given *= (1 - w) ** 2  # how many assets' worth of S was given, not learned
        gaps, unseen = np.isnan(x), self.unseen[self.live]
        self.unseen[self.live] = (1 - w) * unseen + w * gaps * np.maximum(gaps.mean(), unseen**0.5)

        f = w * expected.inverse_y / self.eta.inverse_y
        self._learn_skew(before, x - before.m, law, old.inverse_y / self.lead, w, f)
        v = expected.x_over_y / expected.inverse_y - old.x_over_y / old.inverse_y
        gain, signal = shrinkage.gain(self.centred, v, f), noise.signal(self.centred)
        self._look_back()
        gain = max(gain, self._learn_jumps())
        self.floor *= noise.signal(self.centred) / signal if signal > 0 else 1
        self.weight_since_review += w
        self.kept_since_review *= 1 - f
        period = shrinkage.period(self.shrinkage, self.d)
        grown = self.skew.means.market_excess / self.market_excess - 1
        reasons = {
            "first ridge": self.lacks_ridge,
            "renewal on schedule": self.weight_since_review >= period,
            "renewal after calm rows": self.kept_since_review < math.exp(-4 * period),
            "renewal after a crash": self.d > 1 and grown * min(self.ridge_share, 1) > 0.3,
            "renewal after a huge row": gain > LARGEST_GAIN,
        }
        self.reached.update(reason for reason, holds in reasons.items() if holds)
        return any(reasons.values())

    def _learn_skew(self, before, v, law, to_centred, w, f):
        """The floor and the estimate of the true skew. Y is `to_centred` times the law's."""
        lost = self.skew.lost(before.c, shrinkage.rank_of_cells(before, self.fit, ~np.isnan(v)))
        echo = lost / (1 + lost) / self.fit.spread
        self.floor = noise.next_floor(self.floor, before, self.centred, v, w, f, echo)
        if isinstance(law, textbook.Means):  # the row tells nothing of its Y
            moments = 1 + before.c, 1.0, 1 + before.c
        else:
            moments = [moment(law, k) * to_centred**k for k in (1, -1, -2)]
        young = np.mean([self.assets[j].young for j in self.live])
        self.skew.learn(before, self.fit, self.market, w, v, moments, young)

    def fit_law(self, eta):
        return textbook.fit_law(eta, self.family)

    def _m_step(self):
        law = self.fit_law(textbook.move_eta(self.eta, self.eta.inverse_y))
        learned = 1 - self.given / self.d
        self.fit = shrinkage.m_step(
            self.centred,
            self.past,
            law,
            self.strength,
            self.PRIOR_ON_GAMMA,
            self.held,
            learned,
            self.ridge_share * self.kept_since_review,
            shrinkage.thinness(self.contrast),
        )
        self.reached.update(hollow=self.fit.hollow > 0, thin=self.fit.thin > 0)

    def _apply_policy(self):
        self.lead = 1.0
        if self.policy == "none":
            return
        gauge = self.gauge
        if gauge == "mean_y_one" and not has_safe_mean(self.model.law):
            gauge = "geometric"
            self.reached["fallback gauge"] += 1
        s = 1 / textbook.size(self.model, gauge, self.first_model)
        self.drift += math.log(s)
        if self.policy == "naive":
            self.lead = s
        else:
            self.eta, self.ridge = textbook.move_eta(self.eta, s), self.ridge / s
            self.factors = self.factors / s

    # Listings, retirements and the renewal of the ridge

    def _collect_for_the_young(self, row, marks, x, inverse_y):
        centred, root = self.centred, math.sqrt(inverse_y)
        market = 0.0
        if any(marks[j] == "ok" and not self.assets[j].young for j in self.live):
            market = self.market @ guard.filled(x - centred.m, centred.shrunk)
        fresh, older = [], []
        for j, asset in enumerate(self.assets):
            if np.isnan(row[j]):
                if j not in self.live and self.now - asset.moved_at >= universe.ABSENT_FOR:
                    self.reached["false start"] += asset.age > 0
                    asset.start_anew()
            elif asset.young:
                asset.collect(row[j], root, root * market)
                if asset.age >= PROBATION:
                    (fresh if asset.age == PROBATION else older).append(asset)
                self.review_wanted |= asset.age >= asset.due
        universe.add_peers(older, -1)
        for t in range(PROBATION):
            universe.add_peers(fresh, t)

    def _review(self, marks):
        """Let assets in and out, set the young from their regressions, and renew the ridge."""
        old, width, w = self.centred, len(self.assets), self.ewma_weight
        was_live = self.live
        m, g, given_the_rest = np.zeros((3, width))
        scatter = np.zeros((width, width))
        m[self.live], g[self.live] = old.m, old.g
        scatter[np.ix_(self.live, self.live)] = old.scatter
        given_the_rest[self.live] = shrinkage.variances_given_the_rest(old)

        back = np.array([asset.undue for asset in self.assets]) ** -0.5
        g, scatter, given_the_rest = (
            back * g,
            scatter * np.outer(back, back),
            back**2 * given_the_rest,
        )
        for asset in self.assets:
            asset.undue = 1
        for j in self._admit(marks):  # with no mean, no skew and no correlation
            scatter[j, j] = given_the_rest[j] = np.mean(np.square(self.assets[j].returns))
        self._note_partings(m, np.diag(scatter), old.c)
        self._retire(marks)
        for j, asset in enumerate(self.assets):
            if asset.change and asset.age >= PROBATION:
                if asset.change == "parted":  # from all the others
                    given_the_rest[j] = scatter[j, j]
                    scatter[j] = scatter[:, j] = scatter[j, j] * np.eye(width)[j]
                asset.change, asset.recent = "", 1
        m, g, given_the_rest = m[self.live], g[self.live], given_the_rest[self.live]
        scatter = scatter[np.ix_(self.live, self.live)]

        change, own_factors = self._age_the_young(scatter, m, w)
        g, scatter = change @ g, change @ scatter @ change.T
        given_the_rest *= np.square([own_factors.get(i, 1) for i in range(self.d)])

        factors = shrinkage.find_factors(scatter, self.past)
        ridge = shrinkage.new_ridge(np.diag(scatter), factors.own, given_the_rest, self.strength)
        new = old._replace(m=m, g=g, scatter=scatter, ridge=ridge, common=0.0)
        self.eta, self.ridge, self.factors = shrinkage.uncentre(new, self.eta.inverse_y)
        # The inflation tells how much the last ridge really weighed.
        nominal = self.ridge_share * self.kept_since_review
        more = max((1 / self.fit.inflation - 1) / nominal, 1) if nominal > 0 else 1
        self.unseen[np.setdiff1d(was_live, self.live)] = 0
        self._add_factors(factors, more, self.skew.means.market_excess, self.unseen[self.live])

        if noise.signal(old) > 0:
            self.floor *= noise.signal(self.centred) / noise.signal(old)
        self.skew.follow(self.centred, was_live, self.live)
        self.has_twins, self.lacks_ridge = universe.twins(scatter).any(), False
        self._note_review()

    def _add_factors(self, factors, more, market_excess, unseen):
        """They get the share that the ridge has of what they leave, and so many times `more`."""
        self.market_excess = market_excess
        count, centred = factors.count, self.centred
        factors, self.ridge_share = shrinkage.feed_starved(factors, centred.scatter, centred.ridge)
        self.reached["starved"] += factors.count > count
        share = more * self.ridge_share
        self.factors = (
            shrinkage.new_common(factors, share, market_excess, unseen) * self.eta.inverse_y
        )
        self.held = factors.dimensions * share / (1 + share)

    def _admit(self, marks):
        ready = [j for j, a in enumerate(self.assets) if j not in self.live and a.age >= PROBATION]
        for j in ready:
            self.live, marks[j] = np.union1d(self.live, [j]), "listed"
            self.given, self.memories = self.given + 1, []
        return ready

    def _note_partings(self, m, variances, c):
        for j in self.live:
            if self.assets[j].is_gone(self.now) and self.d > 1:
                variance = variances[j]
                self.assets[j].parting = self._lasting_mean(m[j], variance), variance * (1 + c)

    def _retire(self, marks):
        for j in self.live:
            if self.assets[j].is_gone(self.now) and self.d > 1:
                self.given *= 1 - 1 / self.d
                self.live, marks[j] = self.live[self.live != j], "retired"
                self.assets[j].start_anew()
                self.assets[j].change, self.assets[j].recent, self.memories = "", 1, []

    def _age_the_young(self, scatter, m, w):
        """Set each one's m. Return the change of variables that gives it its own regression."""
        assets = [self.assets[j] for j in self.live]
        self.market = universe.market_weights(scatter, np.array([not a.young for a in assets]))
        young = {i: a for i, a in enumerate(assets) if a.young and a.age >= PROBATION}
        change = universe.change_of_variables(scatter, self.market, young)
        self.reached["cohort"] += len(young) >= 3
        for i, asset in young.items():
            trust = 1 - (1 - w) ** asset.age
            m[i] = universe.believed_mean(asset.mean, asset.volatility**2, asset.age, trust)
            asset.due = asset.age + asset.age // 2
            asset.young = asset.age < universe.LONGEST_YOUTH and asset.age * w < 1
            self.reached["settled"] += not asset.young
        return change

    def _note_review(self):
        self.reviewed_at, self.review_wanted = self.now, False
        self.units = np.diag(self.centred.scatter) ** -0.5
        self.weight_since_review, self.kept_since_review = 0.0, 1.0

    # The report

    def _direction(self):
        """Sigma^-1 gamma by column, at unit gross. A lone newcomer has no skew yet, and gives 0."""
        model, direction = self.model, np.zeros(len(self.assets))
        direction[self.live] = np.linalg.solve(model.sigma, model.gamma)
        return direction / (np.abs(direction).sum() or 1)

    def _turn(self, marks):
        now = self._direction()
        turnover = np.abs(now - self.directions[-1]).sum() / 2
        # A retired asset is sold, which is turnover, and then counts in no cosine.
        stays = np.array(marks) != "retired"
        self.directions = [past * stays for past in self.directions[-self.lag :]]
        then, cosine = self.directions[0], math.nan
        if len(self.directions) == self.lag and then.any() and now.any():
            cosine = now @ then / np.linalg.norm(now) / np.linalg.norm(then)
        if not self.directions[-1].any():
            turnover = math.nan
        self.directions.append(now)
        return {"cosine": cosine, "turnover": turnover}

    def _describe_model(self):
        _, gamma, sigma, law = self.fit.model
        q_tilde, signal = gamma @ np.linalg.solve(sigma, gamma), noise.signal(self.centred)
        floor = self.floor / (self.fit.spread * self.fit.inflation * (self.fit.spread - signal))
        values = {"": q_tilde, "_floor": floor} | self.skew.estimate(self.centred.c)
        cv2 = textbook.cv2(law)
        columns = {"mean_y": moment(self.model.law, 1), "gauge_drift": self.drift, "cv2": cv2}
        for ending, value in values.items():
            columns[f"kappa_lev{ending}"] = moment(law, 1) * value if value else 0.0
            columns[f"kappa{ending}"] = moment(law, 1) * cv2 * value if value else 0.0
        return columns
