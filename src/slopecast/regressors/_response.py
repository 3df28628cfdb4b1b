"""A small model of how a slope's velocity follows the weather and the reservoir."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from slopecast._utils import POSITIVE, Floats, even_sample, fit_context, ratio
from slopecast.records import DAYS_PER_YEAR, Role, role_of
from slopecast.regressors import _response_kernels as kernels
from slopecast.regressors._response_kernels import DRIVER_ROLES, Terms, make_terms
from slopecast.windows import Origins, WindowRegressor

CREEP = "creep"
# A few dozen coefficients need no more rows than this.
_MOST_TRAINING_ROWS = 5000


class _Window(NamedTuple):
    """One row of X, as (driver or term, step)."""

    change: Floats
    drivers: Floats
    plan: Floats
    stores: Floats
    signals: Floats
    downhill: float


@dataclass(repr=False, eq=False, kw_only=True)
class SlopeResponseRegressor(WindowRegressor):
    r"""Forecast movement from rain, snowmelt, drawdown and temperature, with physical signs.

    Each driver fills stores that drain over 1.5 to 80 days. The downhill velocity is

    .. math:: v(t) = g(t) \left(c_0 + \sum_k c_k \max(s_k(t) - \theta_k, 0)\right),
              \quad c_k \ge 0

    where a signal :math:`s_k` is the wetness of a store, the fall of the water table behind a
    reservoir, the reservoir's height or depth, or warmth or cold. Thermal expansion is one more
    term, which alone can move a slope back. So more rain never means less movement. The gain
    :math:`g` is fitted to the last quarter of a year of each window, which lets one model serve
    several stations, and a slope that grows more or less sensitive. What is still missed at the
    origin carries on into the forecast.

    Columns from `make_windows(known_ahead=...)` are taken as the coming drivers. Without them,
    the forecast is the mean over the window's earlier years of weather, or over its latest
    stretches if it is under a year long. Windows of over a year serve it best.

    Parameters
    ----------
    roles : dict of str to str, optional
        The role of any trigger whose name does not show it: "rain", "snowmelt", "reservoir" or
        "temperature". Triggers with another role are not read.
    steps_per_year : float, optional
        Read from the dates of X by default. Rows without dates are taken to be daily.

    Attributes
    ----------
    drivers_ : dict of str to Role
        The triggers that the model reads.
    coef_ : ndarray of shape (1 + n_terms,)
        The creep, and then the coefficient of each term.
    carry_ : ndarray of shape (n_outputs,)
        For how many steps the missed velocity counts, at each step ahead.
    shares_ : Series
        The share of the modelled movement, over the training rows, that is due to creep and to
        each driver. Drivers that keep the same season can take each other's share.
    steps_per_year_ : float

    See Also
    --------
    slopecast.plotting.ResponseDisplay : Plots the response and the shares.
    slopecast.SlopeForecaster : Has this model among its experts, refitted for each station.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> rain = np.random.default_rng(0).gamma(0.5, 10, 400)
    >>> table = pd.DataFrame({"displacement": (1 + 0.6 * rain).cumsum(), "rain": rain})
    >>> X, y = make_windows(table, "displacement", history=30, known_ahead=["rain"])
    >>> SlopeResponseRegressor(steps_per_year=12).fit(X, y).shares_.round(1).to_dict()
    {'creep': 0.3, 'rain': 0.7}
    """

    roles: Mapping[str, str] | None = None
    steps_per_year: float | None = None

    _fits_any_table = False
    _parameter_constraints = {"roles": [Mapping, None], "steps_per_year": [POSITIVE, None]}

    def _find_drivers(self) -> dict[str, Role]:
        names = sorted({channel.variable for channel in self._layout.triggers})
        stated = self.roles or {}
        if unknown := [name for name in stated if name not in names]:
            raise ValueError(f"roles names {unknown}, but the triggers in X are {names}.")
        roles = {name: Role(stated.get(name) or role_of(name)) for name in names}
        return {name: role for name, role in roles.items() if role in DRIVER_ROLES}

    def _terms(self) -> Terms:
        return make_terms(list(self.drivers_.values()), self.steps_per_year_)

    def _windows(self, values: Floats) -> Iterator[_Window]:
        layout = self._layout
        target = layout.target_windows(values)
        change = np.diff(target) if target.shape[1] > 1 else np.zeros_like(target)
        n_steps = change.shape[1]
        horizon = self.steps_ahead_.max()
        drivers = np.zeros((len(values), len(self.drivers_), n_steps))
        plans = np.full((len(values), len(self.drivers_), horizon), np.nan)
        for driver, name in enumerate(self.drivers_):
            # A decomposed driver is put together again. Steps that X lacks count as unread.
            for channel in (c for c in layout.triggers if c.variable == name):
                part = np.full((len(values), n_steps), np.nan)
                steps = n_steps - 1 + np.array(channel.offsets)
                part[:, steps[steps >= 0]] = values[:, channel.columns[steps >= 0]]
                drivers[:, driver] += part
            for channel in (c for c in layout.ahead if c.variable == name):
                steps = np.array(channel.offsets) - 1
                wanted = steps < horizon
                plans[:, driver, steps[wanted]] = values[:, channel.columns[wanted]]
        terms = self._terms()
        for moved, past, plan in zip(np.ascontiguousarray(change), drivers, plans, strict=True):
            downhill = -1.0 if moved.sum() < 0 else 1.0
            stores, signals = kernels.fill_stores(past, terms)
            yield _Window(moved, past, plan, stores, signals, downhill)

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the response to the newest velocity of each window, and `carry_` to `y`.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows from `make_windows`.
        y : array of shape (n_rows,) or (n_rows, n_outputs)
            The movement from each origin.

        Returns
        -------
        self
            The fitted regressor.
        """
        values, labels = self._start_fit(X, y)
        origins = Origins.of(X, y)
        dated = origins.steps_per_year if origins else None
        self.steps_per_year_ = float(self.steps_per_year or dated or DAYS_PER_YEAR)
        self.drivers_ = self._find_drivers()
        sample = even_sample(len(values), _MOST_TRAINING_ROWS)
        values = values[sample]
        self._fit_response(values)

        moved, miss = self._run(values)
        carry = ratio(miss @ (labels[sample] - moved), miss @ miss)
        self.carry_ = np.clip(carry, 0, self.steps_ahead_)
        return self

    def _fit_response(self, values: Floats) -> None:
        terms = self._terms()
        smoothing = kernels.smoothing_steps(self.steps_per_year_)
        newest = [
            (w.drivers[:, -1].copy(), w.stores[:, -1].copy(), w.signals[:, -1].copy())
            for w in self._windows(values)
        ]
        drivers, stores, signals = (np.stack(part, axis=1) for part in zip(*newest, strict=True))
        self._usual = np.median(drivers, axis=1)
        self._usual_event = drivers.std(axis=1)
        self._thresholds, spreads = kernels.place_thresholds(stores, signals, terms, 0, len(values))

        design = np.empty((1 + len(spreads), len(values)))
        velocity = np.empty(len(values))
        activity = np.empty(len(values))
        for row, window in enumerate(self._windows(values)):
            smoothed, forward = self._smooth(window, terms)
            design[:, row] = smoothed[:, -1]
            velocity[row] = forward[-1]
            activity[row] = np.abs(forward).mean()
        weights = kernels.even_weights(activity)
        self.coef_ = kernels.fit_coefficients(design, velocity, weights, spreads, smoothing)

        moved = self.coef_ * np.abs(design).mean(axis=1)
        by_driver = np.bincount(np.append(0, 1 + terms.driver), moved).astype(float)
        self._shares = ratio(by_driver, by_driver.sum())

    @property
    def shares_(self) -> pd.Series:
        """The share of the modelled movement that is due to creep and to each driver."""
        check_is_fitted(self)
        return pd.Series(self._shares, [CREEP, *self.drivers_], name="share")

    def _smooth(self, window: _Window, terms: Terms) -> tuple[Floats, Floats]:
        """Return a window's smoothed terms, and its smoothed downhill velocity."""
        smoothing = kernels.smoothing_steps(self.steps_per_year_)
        n_steps = len(window.change)
        design = kernels.smoothed_terms(
            window.signals, self._thresholds, terms, 0, n_steps, smoothing
        )
        return design, window.downhill * kernels.fading_mean(window.change, smoothing)

    def _velocity_ahead(
        self, drivers: Floats, stores: Floats, plan: Floats, terms: Terms
    ) -> Floats:
        origin = drivers.shape[1] - 1
        return kernels.run_ahead(
            drivers, stores, origin, plan, terms, self._thresholds, self.coef_, self.steps_per_year_
        )

    def _run(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the modelled movement as (row, output), and each row's missed velocity."""
        terms = self._terms()
        moved = np.empty((len(values), len(self.steps_ahead_)))
        missed = np.empty(len(values))
        for row, window in enumerate(self._windows(values)):
            design, forward = self._smooth(window, terms)
            gain, miss = kernels.follow_gain(design, self.coef_, forward, self.steps_per_year_)
            velocity = self._velocity_ahead(window.drivers, window.stores, window.plan, terms)
            moved[row] = window.downhill * gain[-1] * velocity.cumsum()[self.steps_ahead_ - 1]
            missed[row] = window.downhill * miss[-1]
        return moved, missed

    def _predict(self, values: Floats) -> Floats:
        moved, miss = self._run(values)
        return moved + np.outer(miss, self.carry_)

    def response(self, n_steps: int = 12, size: float = 2.0, lasts: int = 3) -> pd.DataFrame:
        """Return the extra downhill movement that follows one event of each driver, at gain 1.

        Every driver starts steady at its median. Rain or snowmelt then rises for one step. The
        reservoir falls, or the temperature rises, within one step, and is back after `lasts`.

        Parameters
        ----------
        n_steps : int, default=12
            The steps to follow the event for.
        size : float, default=2
            The event, in standard deviations of its driver.
        lasts : int, default=3
            The steps for which the reservoir stays down, or the temperature up. A slope may move
            faster for as long as they do.

        Returns
        -------
        DataFrame
            The movement so far, in the target's unit: a row for each step, and a column for each
            driver. `attrs["events"]` has each driver's change, in its own unit, and
            `attrs["lasts"]` its length in steps. `attrs` also has `target` and `steps_per_year`.
        """
        check_is_fitted(self)
        terms = self._terms()
        steady = self._usual[:, None].copy()
        stores, _ = kernels.fill_stores(steady, terms)
        calm = np.repeat(steady, n_steps, axis=1)
        baseline = self._velocity_ahead(steady, stores, calm, terms)
        curves = pd.DataFrame(index=pd.RangeIndex(1, n_steps + 1, name="ahead"))
        events, lengths = {}, {}
        for driver, (name, role) in enumerate(self.drivers_.items()):
            sign = -1 if role == Role.RESERVOIR else 1
            events[name] = float(sign * size * self._usual_event[driver])
            plan = calm.copy()
            lengths[name] = 1 if role.is_amount else lasts
            plan[driver, : lengths[name]] += events[name]
            curves[name] = (self._velocity_ahead(steady, stores, plan, terms) - baseline).cumsum()
        target = self._layout.channels[0].variable
        curves.attrs = {"events": events, "lasts": lengths}
        curves.attrs |= {"target": target, "steps_per_year": self.steps_per_year_}
        return curves
