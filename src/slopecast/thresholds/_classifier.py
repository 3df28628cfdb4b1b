"""A threshold on rain and drawdown, as a classifier over windows."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_consistent_length, check_X_y, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from slopecast._utils import PROPER_SHARE, WHOLE, Floats, StrOptions, even_sample, fit_context
from slopecast.records import DAYS_PER_YEAR, Role, as_list, role_of
from slopecast.thresholds._search import DRAWDOWN, RAIN, Search, Totals, sizes
from slopecast.thresholds._season import SIGNIFICANT, RowDates
from slopecast.windows import Origins, TrainingPeriod, WindowEstimator, steps_ahead

_MOST_ROWS = 30_000
_ROLES = {RAIN: (Role.RAIN, Role.SNOWMELT), DRAWDOWN: (Role.RESERVOIR,)}
# A threshold rests on at least so many steps beyond it, and so many short of it.
FEWEST_STEPS = 3


class TriggerThresholdClassifier(ClassifierMixin, WindowEstimator):
    """Learn the rain and the drawdown beyond which a slope passes a speed.

    The chance is a logistic curve of the rain summed over a period and of the reservoir's fall over
    another. It can only rise with either. The periods, and any delay, are searched for within the
    window, so give `make_windows` a `history` longer than any that is plausible.

    The periods end at the newest value in a row. That is the origin's, so the chance is a forecast
    for the next step. With `known_ahead` in `make_windows` it is the step's own rain, which is
    known only at its end. That is what a limit in a site file sees, and suits long steps.

    Parameters
    ----------
    rain : str or list of str, optional
        The gauges, of which the best is used. By default, the triggers named like rain or snowmelt.
        A plain array is one gauge's readings, oldest first.
    reservoir : str or list of str, optional
        The levels, likewise. By default, the triggers named like a reservoir.
    chance : float, default=0.5
        The chance at which the thresholds stand, and `predict` turns. A lower one misses less.
    combine : {"auto", "either", "sum"}, default="auto"
        With "either", rain or drawdown must pass its own threshold, as limits in a site file do.
        With "sum", their shares of their thresholds add up. "auto" is "sum" if that is clearly
        better.
    max_delay : int, optional
        The most steps by which the slope may answer late. By default, a quarter of the window.

    Attributes
    ----------
    supported_ : bool
        Whether the record supports the threshold: it has been on both sides of it, and a trigger in
        it agrees with the passes by more than the season and chance would. If not, do not use it.
    rain_threshold_, drawdown_threshold_ : float
        The rain in, and the fall over, its period, in the sensor's unit. Each brings `chance`
        without the other. It is infinite if none does.
    rain_period_, drawdown_period_ : timedelta, int or None
        A number of steps if the rows have no dates, and None if there is no such sensor.
    rain_delay_, drawdown_delay_ : timedelta, int or None
        How long before the newest value the period ends.
    thresholds_ : DataFrame
        A row for each trigger: `sensor`, `threshold`, `period`, `delay`, `period_steps`,
        `delay_steps`, the `highest` that the record has seen, and its `p_value`.
    combine_ : {"either", "sum"}
        How the triggers combine.
    classes_ : ndarray of shape (2,)
        The labels; the second is a pass.

    See Also
    --------
    slopecast.plotting.ThresholdDisplay : The chance as a chart.
    SlopeResponseRegressor : How much the slope moves, from the same triggers.

    Notes
    -----
    `make_windows` fills a gauge's gaps with its usual rain, so they are not read as dry.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> rain = pd.Series(np.random.default_rng(0).gamma(0.3, 15, 900))
    >>> speed = 1 + 4 * (rain.rolling(9).sum() > 70)
    >>> table = pd.DataFrame({"x_mm": speed.cumsum(), "rain_mm": rain})
    >>> table.index = pd.date_range("2020", periods=900)
    >>> X, y = make_windows(table, "x_mm", history=30, known_ahead=["rain_mm"])
    >>> model = TriggerThresholdClassifier().fit(X, y > 3)
    >>> model.supported_, round(model.rain_threshold_, -1), model.rain_period_.days
    (True, 70.0, 9)
    """

    _parameter_constraints = {
        "rain": [str, "array-like", None],
        "reservoir": [str, "array-like", None],
        "chance": [PROPER_SHARE],
        "combine": [StrOptions({"auto", "either", "sum"})],
        "max_delay": [WHOLE, None],
    }

    def __init__(
        self,
        rain: str | Sequence[str] | None = None,
        reservoir: str | Sequence[str] | None = None,
        *,
        chance: float = 0.5,
        combine: str = "auto",
        max_delay: int | None = None,
    ) -> None:
        self.rain = rain
        self.reservoir = reservoir
        self.chance = chance
        self.combine = combine
        self.max_delay = max_delay

    def _read_passes(self, X: Any, values: Floats, y: Any) -> Floats:
        labels = column_or_1d(y, warn=True)
        check_classification_targets(labels)
        check_consistent_length(values, labels)
        # The first years of a record may hold no pass at all.
        self.classes_ = np.array([False, True]) if labels.dtype == bool else np.unique(labels)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported, and y has {len(self.classes_)} "
                "class(es). Give the steps that passed a speed, as in fit(X, y > speed)."
            )
        passed = labels == self.classes_[1]
        return self._read_labels(X, values, pd.Series(passed, y.index) if Origins.of(y) else passed)

    def _find_sensors(self) -> dict[str, list[str]]:
        channels = list(dict.fromkeys(channel.variable for channel in self._layout.channels))
        if channels == ["x"] and self.rain is None and self.reservoir is None:
            return {RAIN: channels}
        sensors = {}
        for trigger, given in ((RAIN, self.rain), (DRAWDOWN, self.reservoir)):
            named = [name for name in channels[1:] if role_of(name) in _ROLES[trigger]]
            sensors[trigger] = named if given is None else as_list(given)
            if missing := set(sensors[trigger]) - set(channels):
                raise ValueError(f"X has no channel {sorted(missing)}. It has {channels}.")
        if shared := set(sensors[RAIN]) & set(sensors[DRAWDOWN]):
            raise ValueError(f"{sorted(shared)} cannot be both rain and a reservoir.")
        if not any(sensors.values()):
            raise ValueError(
                f"None of the triggers {channels[1:]} is named like rain, snowmelt or a reservoir. "
                "Name them with rain= or reservoir=."
            )
        return {trigger: names for trigger, names in sensors.items() if names}

    def _newest_first(self, values: Floats, sensor: str) -> Floats:
        """Return a sensor as (step, row), with its values known ahead up to the label's step."""
        windows = self._layout.whole_windows(values, sensor)
        offsets = next(c.offsets for c in self._layout.channels if c.variable == sensor)
        for coming in self._layout.ahead:
            if coming.name == sensor:
                windows = np.hstack([windows, values[:, coming.columns[: self._label_step]]])
                offsets += coming.offsets[: self._label_step]
        if (np.diff(offsets) != 1).any():
            raise ValueError(f"X has only some steps of {sensor!r}. A period needs all of them.")
        return np.ascontiguousarray(windows.T[::-1])

    def _totals(self, values: Floats) -> Totals:
        totals = {}
        for sensor in self._sensors.get(RAIN, ()):
            rain = self._newest_first(values, sensor)
            totals[sensor] = np.vstack([np.zeros(len(values)), rain.cumsum(axis=0)])
        for sensor in self._sensors.get(DRAWDOWN, ()):
            levels = self._newest_first(values, sensor)
            if len(levels) < 2:
                raise ValueError(f"A fall of {sensor!r} needs a history of at least 2 steps.")
            totals[sensor] = levels - levels[0]
        return totals

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, speed: Any = None) -> Self:
        """Find the periods and the thresholds, and test them against the season and chance.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as from `make_windows`. Rows without dates are taken to be one step apart.
        y : array-like of shape (n_rows,)
            Whether the slope passed the speed, such as `y > 5` for 5 of its units in a step.
        speed : array-like of shape (n_rows,), optional
            The speeds themselves. Their order makes the test more sensitive on a short record.

        Returns
        -------
        self
            The fitted estimator.
        """
        values = self._read_training_rows(X, y)
        passed = self._read_passes(X, values, y)
        self._sensors, self._label_step = self._find_sensors(), int(steps_ahead(y, 1)[0])
        origins = Origins.of(X)
        self._training_period = TrainingPeriod(origins, values) if origins else None
        position = origins.position if origins else np.arange(len(values))
        per_year = origins.steps_per_year if origins else None

        rows = even_sample(len(values), _MOST_ROWS)
        totals, calendar = self._totals(values[rows]), RowDates(position[rows], per_year)
        speed = passed if speed is None else check_X_y(values, speed, y_numeric=True)[1]
        search = Search(self._sensors, totals, passed[rows], speed[rows], calendar, self.max_delay)
        found = search.run(self.combine)
        self._fit, self._loads = found.fit, found.loads
        self._describe(totals, found.p_values, per_year)
        return self

    def _describe(self, totals: Totals, p_values: dict[str, float], per_year: float | None) -> None:
        """Set the readable attributes."""

        def length(steps: int) -> Any:
            if per_year is None:
                return steps
            step = pd.Timedelta(days=DAYS_PER_YEAR / per_year)
            # Calendar steps differ in length, so their mean is only good to a day.
            return (steps * step).round("D" if step.days > 7 else "s").to_pytimedelta()

        curve = self._fit.curve
        found = dict(zip(self._fit.loads, curve.thresholds(self.chance), strict=True))
        rows, self.supported_ = {}, False
        for trigger, load in self._loads.items():
            size, threshold = load.of(totals), float(found.get(load, np.inf))
            rows[trigger] = {
                "sensor": load.sensor,
                "threshold": threshold,
                "period": length(load.period),
                "delay": length(load.delay),
                "period_steps": load.period,
                "delay_steps": load.delay,
                "highest": float(size.max()),
                "p_value": p_values[trigger],
            }
            is_seen = (size > threshold).sum() >= FEWEST_STEPS or curve.adds_up
            self.supported_ |= bool(is_seen and p_values[trigger] <= SIGNIFICANT)
        n_beyond = int(np.sum(curve.chance(sizes(self._fit.loads, totals)) > self.chance))
        self.supported_ &= min(n_beyond, len(size) - n_beyond) >= FEWEST_STEPS
        self._described = rows
        self.combine_ = "sum" if curve.adds_up else "either"
        absent = {"threshold": np.inf, "period": None, "delay": None}
        for trigger in (RAIN, DRAWDOWN):
            for name in absent:
                setattr(self, f"{trigger}_{name}_", rows.get(trigger, absent)[name])

    @property
    def thresholds_(self) -> pd.DataFrame:
        """A row for each trigger."""
        check_is_fitted(self)
        return pd.DataFrame.from_dict(self._described, orient="index")

    def loads(self, X: Any) -> pd.DataFrame:
        """Return each row's rain and drawdown, over the fitted periods.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as in `fit`.

        Returns
        -------
        DataFrame
            A column for each row of `thresholds_`, in the sensor's unit.
        """
        totals = self._totals(self._read_rows(X))
        loads = {trigger: load.of(totals) for trigger, load in self._loads.items()}
        return pd.DataFrame(loads, X.index if isinstance(X, pd.DataFrame) else None)

    def chance_at(self, rain: Any = 0.0, drawdown: Any = 0.0) -> Floats:
        """Return the chance of a pass after so much rain and drawdown.

        Parameters
        ----------
        rain, drawdown : float or array-like, default=0
            Over the fitted periods, in the sensors' units.

        Returns
        -------
        ndarray
            In the shape that the two broadcast to.
        """
        check_is_fitted(self)
        both = np.stack(np.broadcast_arrays(rain, np.maximum(drawdown, 0)), axis=-1)
        used = [(RAIN, DRAWDOWN).index(load.trigger) for load in self._fit.loads]
        return self._fit.curve.chance(both.reshape(-1, 2)[:, used]).reshape(both.shape[:-1])

    def predict_proba(self, X: Any) -> Floats:
        """Return the chances of staying under the speed, and of passing it.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            In the order of `classes_`.

        Warns
        -----
        LookAheadWarning
            For a dated row from before the last training label, unless it is a training row.
        """
        values = self._read_rows(X)
        if self._training_period and (origins := Origins.of(X)):
            self._training_period.check(origins, values)
        chance = self._fit.curve.chance(sizes(self._fit.loads, self._totals(values)))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> np.ndarray:
        """Say which rows are beyond the threshold.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Windows, as in `fit`.

        Returns
        -------
        ndarray of shape (n_rows,)
            The second of `classes_` where the chance of a pass is over `chance`.
        """
        is_beyond = self.predict_proba(X)[:, 1] > self.chance
        return self.classes_[is_beyond.astype(int)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        # The chance can only rise with the sum of a row's last values.
        tags.classifier_tags.poor_score = True
        return tags
