"""The default tracker, a row at a time. Start at `Tracker.update`.

Rows have one cell a column. eta, the ridge and the model cover the `live` columns only.
"""

import math
from collections import Counter

import numpy as np

from oracle import alarm, guard, noise, shrinkage, textbook, universe
from oracle.shrinkage import Fit, Past
from oracle.textbook import Eta, moment
from oracle.universe import PROBATION, Asset

STATUSES = ("ok", "duplicate", "stale", "missing", "entering", "retired", "listed", "suspect")
"""A row takes the last that applies to it or to one of its cells."""

OUTSIZED_ROWS_REFUSED = 3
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

    PRIOR_ON_GAMMA = 1.5
    HALF_LIFE_LESS_D = 55

    def __init__(
        self,
        family,
        policy="eta_consistent",
        gauge="mean_y_one",
        half_life="auto",
        shrinkage="auto",
        cosine_lag=21,
    ):
        self.family, self.policy, self.gauge = family, policy, gauge
        self.half_life, self.shrinkage, self.lag = half_life, shrinkage, cosine_lag
        self.reached = Counter()
        """How often each special rule has acted, so that a test can tell that it met them."""

    # Starting

    def from_model(self, model, n_rows=math.inf):
        """The model is taken as it is, without a ridge, as if `n_rows` lay behind it."""
        d = len(model.mu)
        self.assets, self.live, self.now = [Asset(False) for _ in range(d)], np.arange(d), 0
        self.eta, self.ridge, self.given = textbook.own_eta(model), np.zeros(d), d
        w = self.ewma_weight
        if 1 / n_rows > w / (2 - w):
            weights = np.full(n_rows, 1 / n_rows)
        else:
            weights = w * (1 - w) ** np.arange(int(40 / w))
        self.past = Past.of_average_rows(weights, self.centred.c)
        self.fit = Fit(textbook.move_model(model, self.eta.inverse_y), self.centred.c, 1.0, 1.0)
        return self._begin(n_rows, lacks_ridge=self.shrinkage != 0)

    def after_warm_up(self, rows, live, eta, ridge, n_rows):
        """Go on from a batch fit of the `live` columns, on `n_rows` of the warm-up's `rows`."""
        self.assets = [Asset(young=j not in live) for j in range(rows.shape[1])]
        self.live, self.now = np.array(live), 0
        for row in rows:
            if not universe.idle_status(row):
                self._quote(row)
        self.eta, self.ridge, self.given = eta, ridge, 0
        self.past = Past.of_average_rows(np.full(n_rows, 1 / n_rows), self.centred.c)
        self._m_step()
        return self._begin(n_rows, lacks_ridge=False)

    def _begin(self, n_rows, lacks_ridge):
        centred = self.centred
        self.n_rows, self.lacks_ridge = n_rows, lacks_ridge
        self.lead = 1.0  # Y in the model's gauge over Y in eta's; only the naive policy moves it
        self.drift, self.first_model = 0.0, self.model
        self.noise = noise.first_variance(self.past, centred.c, self.d, self.fit.spread)
        self.knots, self.n_sizes = alarm.first_knots(self.d, centred.log_y), 0
        self.outsized_run = 0
        self.market = universe.market_weights(centred.scatter, np.ones(self.d, bool))
        self.has_twins = universe.twins(centred.scatter).any()
        self.directions = [self._direction()]
        self._note_review()
        return self

    # What follows from the state

    @property
    def d(self):
        return len(self.live)

    @property
    def centred(self):
        return shrinkage.centre(self.eta, self.ridge)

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
        step["status"] = universe.idle_status(row) or self._take(row, step)
        return step | self._describe_model()

    def _take(self, row, step):
        """Screen, score, guard, learn, review, M-step, policy. Return the status."""
        status = "duplicate" if self.has_twins else "ok"
        marks = step["marks"] = self._screen(row)
        row = self._standardised(np.where(np.isin(marks, ["ok", "entering"]), row, np.nan))
        x = row[self.live]
        scored = not np.isnan(x).all()

        if scored:
            step |= self._score(x)
            outsized, x = self._guard(x, marks)
            if outsized:
                status = "suspect"
                if self.outsized_run <= OUTSIZED_ROWS_REFUSED:
                    return status
            law = self._posterior(x)
            self._collect_for_the_young(row, marks, x, self._centred_inverse_y(law))
            renew = self._learn(x, law)
        else:
            self.reached["unscored"] += 1
            self._collect_for_the_young(row, marks, x, 1.0)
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

    def _quote(self, row):
        self.now += 1
        return [asset.quote(value, self.now) for asset, value in zip(self.assets, row, strict=True)]

    def _screen(self, row):
        marks = self._quote(row)
        for j, asset in enumerate(self.assets):
            if j not in self.live:
                marks[j] = {"ok": "entering", "missing": "ok", "stale": "stale"}[marks[j]]
            elif marks[j] != "ok" and asset.is_gone(self.now):
                self.review_wanted = True
        return marks

    def _standardised(self, row):
        """The adaptive tracker's way in."""
        return row

    def _posterior(self, x):
        """The law of Y under which a row is learned. The density does not have its floor."""
        law = textbook.posterior(self.model, x)
        least = shrinkage.least_b(x, self.typical_y) if self.shrinkage != 0 else 0
        self.reached["posterior floor"] += law.b < least
        return law._replace(b=max(law.b, least))

    def _centred_inverse_y(self, law):
        return moment(law, -1) * self.lead / self.eta.inverse_y

    def _score(self, x):
        model = self.model
        n, _, q, cross, q_tilde = textbook.observed(model, x)
        safe = has_safe_mean(model.law)
        unit = moment(model.law, 1) if safe else math.exp(textbook.mean_log(model.law))

        size = alarm.size(q / self.typical_y, n, self.centred.log_y)
        p_value = alarm.p_value(self.knots, size)
        self.reached["below the knots"] += size < self.knots[0]
        self.reached["above the knots"] += size > self.knots[-1]
        self.n_sizes += 1
        self.knots = alarm.next_knots(self.knots, size, self.n_sizes)
        return {
            "n_assets": n,
            "log_density": textbook.log_density(model, x),
            "y_posterior": moment(self._posterior(x), 1) / unit,
            "y_linear": cross / q_tilde / unit if q_tilde else math.nan,
            "q_perp": (q - cross**2 / q_tilde if q_tilde else q) / unit,
            "p_value": p_value,
        }

    def _guard(self, x, marks):
        """Whether the row is outsized, and what is to be learned of it."""
        centred = self.centred
        unit = self.fit.inflation * math.exp(centred.log_y)
        outsized, v, capped = guard.judge(x - centred.m, centred, unit)
        self.outsized_run = self.outsized_run + 1 if outsized else 0
        self.reached["outsized"] += outsized
        self.reached["outsized and believed"] += self.outsized_run > OUTSIZED_ROWS_REFUSED
        for j in self.live[capped]:
            marks[j] = "suspect"
            self.reached["cap"] += 1
            if self.assets[j].strike(self.now):
                self.assets[j].start_anew()
                self.reached["changed for good"] += 1
        return outsized, np.where(capped, centred.m + v, x)

    def _learn(self, x, law):
        """eta <- (1 - w) eta + w E[t | x]. Return whether the ridge is to be renewed."""
        self.n_rows += 1
        w = max(self.ewma_weight, 1 / self.n_rows)
        old = self.eta
        expected, returned = shrinkage.e_step(
            self.model, x, law, self.fit.inflation, self.ridge / self.lead
        )
        self.eta = Eta(*((1 - w) * was + w * new for was, new in zip(old, expected, strict=True)))
        self.ridge = (1 - w) * self.ridge + w * returned
        if self.centred.c < shrinkage.LEAST_C:
            floored = shrinkage.away_from_gaussian(self.centred)
            self.eta, _ = shrinkage.uncentre(floored, self.eta.inverse_y)
            self.reached["spread floor"] += 1

        y, inverse_y = expected.y * old.inverse_y, expected.inverse_y / old.inverse_y
        self.past = self.past.after(w, y, inverse_y)
        self.given *= (1 - w) ** 2  # how many assets' worth of S was given, not learned
        self.noise = noise.next_variance(self.noise, w, self.centred.c, self.d, self.fit.spread)

        f = w * expected.inverse_y / self.eta.inverse_y
        v = expected.x_over_y / expected.inverse_y - old.x_over_y / old.inverse_y
        self.weight_since_review += w
        self.kept_since_review *= 1 - f
        period = shrinkage.period(self.shrinkage, self.d)
        reasons = {
            "first ridge": self.lacks_ridge,
            "renewal on schedule": self.weight_since_review >= period,
            "renewal after calm rows": self.kept_since_review < math.exp(-4 * period),
            "renewal after a huge row": shrinkage.gain(self.centred, v, f) > LARGEST_GAIN,
        }
        self.reached.update(reason for reason, holds in reasons.items() if holds)
        return any(reasons.values())

    def fit_law(self, eta):
        return textbook.fit_law(eta, self.family)

    def _m_step(self):
        law = self.fit_law(textbook.move_eta(self.eta, self.eta.inverse_y))
        learned = 1 - self.given / self.d
        self.fit = shrinkage.m_step(
            self.centred, self.past, law, self.strength, self.PRIOR_ON_GAMMA, learned
        )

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

    # Listings, retirements and the renewal of the ridge

    def _collect_for_the_young(self, row, marks, x, inverse_y):
        centred, root = self.centred, math.sqrt(inverse_y)
        market = 0.0
        if any(marks[j] == "ok" and not self.assets[j].young for j in self.live):
            market = self.market @ guard.filled(x - centred.m, centred.shrunk)
        deviations = row.copy()
        deviations[self.live] -= centred.m
        for j, asset in enumerate(self.assets):
            if np.isnan(row[j]):
                if j not in self.live and self.now - asset.moved_at >= universe.ABSENT_FOR:
                    self.reached["false start"] += asset.age > 0
                    asset.start_anew()
            elif asset.young:
                asset.collect(root * deviations[j], root * market)
                self.review_wanted |= asset.age >= asset.due

    def _review(self, marks):
        """Let assets in and out, set the young from their regressions, and renew the ridge."""
        old, width, w = self.centred, len(self.assets), self.ewma_weight
        m, g, given_the_rest = np.zeros((3, width))
        scatter = np.zeros((width, width))
        m[self.live], g[self.live] = old.m, old.g
        scatter[np.ix_(self.live, self.live)] = old.scatter
        given_the_rest[self.live] = shrinkage.variances_given_the_rest(old)

        for j in self._admit(marks):  # with no mean, no skew and no correlation
            scatter[j, j] = given_the_rest[j] = np.mean(np.square(self.assets[j].returns))
        self._retire(marks)
        m, g, given_the_rest = m[self.live], g[self.live], given_the_rest[self.live]
        scatter = scatter[np.ix_(self.live, self.live)]

        change = self._age_the_young(scatter, w)
        g, scatter = change @ g, change @ scatter @ change.T
        given_the_rest *= np.diag(change) ** 2

        ridge = shrinkage.new_ridge(np.diag(scatter), given_the_rest, self.strength)
        new = old._replace(m=m, g=g, scatter=scatter, ridge=ridge)
        self.eta, self.ridge = shrinkage.uncentre(new, self.eta.inverse_y)
        self.has_twins, self.lacks_ridge = universe.twins(scatter).any(), False
        self._note_review()

    def _admit(self, marks):
        ready = [j for j, a in enumerate(self.assets) if j not in self.live and a.age >= PROBATION]
        for j in ready:
            self.live, marks[j] = np.union1d(self.live, [j]), "listed"
            self.given += 1
        return ready

    def _retire(self, marks):
        for j in self.live:
            if self.assets[j].is_gone(self.now) and self.d > 1:
                self.given *= 1 - 1 / self.d
                self.live, marks[j] = self.live[self.live != j], "retired"
                self.assets[j].start_anew()

    def _age_the_young(self, scatter, w):
        """The matrix of the change of variable that gives each its own beta and volatility."""
        assets = [self.assets[j] for j in self.live]
        self.market = universe.market_weights(scatter, np.array([not a.young for a in assets]))
        change = np.eye(self.d)
        for i, asset in enumerate(assets):
            if asset.young and asset.age >= PROBATION:
                scale, shift = universe.change_of_variable(scatter, self.market, i, asset)
                change[i] = scale * change[i] + shift * self.market
                asset.due = asset.age + asset.age // 2
                asset.young = asset.age < universe.LONGEST_YOUTH and asset.age * w < 1
                self.reached["settled"] += not asset.young
        return change

    def _note_review(self):
        self.reviewed_at, self.review_wanted = self.now, False
        self.weight_since_review, self.kept_since_review = 0.0, 1.0

    # The report

    def _direction(self):
        """Sigma^-1 gamma by column, at unit gross. A lone newcomer has no skew yet, and gives 0."""
        model, direction = self.next_model, np.zeros(len(self.assets))
        direction[self.live] = np.linalg.solve(model.sigma, model.gamma)
        return direction / (np.abs(direction).sum() or 1)

    @property
    def next_model(self):
        """The law of the next row. Only the adaptive tracker's differs from `model`."""
        return self.model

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
        skew = gamma @ np.linalg.solve(sigma, gamma)
        floor = noise.floor(self.centred, self.fit, self.past, self.noise)
        cv2 = textbook.cv2(law)
        columns = {"mean_y": moment(self.model.law, 1), "gauge_drift": self.drift, "cv2": cv2}
        for ending, value in {"": skew, "_floor": floor, "_debiased": skew - floor}.items():
            columns[f"kappa_lev{ending}"] = moment(law, 1) * value if value else 0.0
            columns[f"kappa{ending}"] = moment(law, 1) * cv2 * value if value else 0.0
        return columns
