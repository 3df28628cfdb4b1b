"""The pretrained network as a scikit-learn regressor."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from slopecast._utils import POSITIVE, WHOLE, Floats, Seed, even_sample, fit_context
from slopecast.neural.pretrained._inference import (
    Records,
    check_horizon,
    interpolate_quantiles,
    run_network,
)
from slopecast.neural.pretrained._roles import SAMPLED_RECORDS, assign_slots
from slopecast.neural.pretrained._weights import require_weights, weights_digest
from slopecast.neural.pretrained.features import LEVELS, Requests
from slopecast.records import DAYS_PER_YEAR, Role, role_of
from slopecast.windows import NEIGHBOURS, Origins, WindowRegressor

# Adding components back together leaves errors of about this share of the largest value.
_ROUNDING = 1e-11


def _without_padding(windows: Floats, *, keep_last: bool) -> Floats:
    """Blank each window's constant start, which stands for the time before the record began."""
    tolerance = _ROUNDING * np.abs(windows).max(axis=1, keepdims=True)
    changed = np.maximum.accumulate(np.abs(windows - windows[:, :1]) > tolerance, axis=1)
    if keep_last:
        # The target is padded with its first reading, and its newest value is always a reading.
        changed = np.c_[changed[:, 1:], np.ones(len(windows), dtype=bool)]
    else:
        # A first value that the second does not repeat is a reading.
        changed[:, :1] = changed[:, 1:2].any(axis=1, keepdims=True)
    return np.where(changed, windows, np.nan)


@dataclass(repr=False, eq=False)
class PretrainedLSTMRegressor(WindowRegressor):
    """A network that learned from simulated slopes, and needs no training on the site.

    It forecasts the expected movement up to 96 steps ahead. It reads the whole of each window and
    compares up to six earlier years, so give it long windows. Of the triggers it reads one each of
    rain, snowmelt, reservoir level, water level and temperature, and the `neighbours` channel.
    Columns from `make_windows(known_ahead=...)` are taken as a scenario.

    Parameters
    ----------
    fine_tune_epochs : int, default=0
        Passes over the training rows that adjust the network to the site.
    learning_rate : float, default=0.0003
        For fine-tuning.
    steps_per_year : float, optional
        Read from the dates of X by default. Rows without dates are taken to be daily.
    device : str, default="cpu"
        Where to fine-tune.
    random_state : int or RandomState, optional
        Seeds fine-tuning.

    Attributes
    ----------
    slots_ : dict
        The trigger that is read in each slot: "rain", "snowmelt", "reservoir", "level",
        "temperature" and "neighbours". A slot with no trigger is left out.
    rain_ : str or None
        The trigger that is read as rain.
    levels_ : list of str
        The triggers that are read as reservoir, water level and temperature.
    steps_per_year_ : float
        As given, or as read from the dates.
    weights_digest_ : str
        The fingerprint of the pretrained weights. A model that is loaded by a slopecast with
        other weights refuses to predict.
    loss_curve_ : ndarray
        The fine-tuning loss at each epoch.

    See Also
    --------
    SlopeForecaster : Blends this network with other models, and calibrates its intervals.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=104, horizon=4)
    >>> model = PretrainedLSTMRegressor().fit(X[:10], y[:10])
    >>> model.slots_
    {'rain': 'rain_mm'}
    >>> model.predict(X[-1:]).shape
    (1, 4)
    """

    fine_tune_epochs: int = 0
    _: KW_ONLY
    learning_rate: float = 3e-4
    steps_per_year: float | None = None
    device: str = "cpu"
    random_state: Seed = None

    _fits_any_table = False
    _parameter_constraints = {
        "fine_tune_epochs": [WHOLE],
        "learning_rate": [POSITIVE],
        "steps_per_year": [POSITIVE, None],
        # Naming torch's own type here would import torch for every forecast.
        "device": "no_validation",
        "random_state": ["random_state"],
    }

    @fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any) -> Self:
        """Read the step and the triggers' roles, and fine-tune if asked.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows from `make_windows`.
        y : array-like of shape (n_rows,) or (n_rows, horizon)
            The movement after each origin. Without fine-tuning, only its shape and names count.

        Returns
        -------
        PretrainedLSTMRegressor
            This estimator, fitted.
        """
        values, labels = self._start_fit(X, y)
        check_horizon(int(self.steps_ahead_.max()))
        origins = Origins.of(X, y)
        dated = origins.steps_per_year if origins else None
        self.steps_per_year_ = self.steps_per_year or dated or DAYS_PER_YEAR
        self.slots_ = self._assign_slots(values[even_sample(len(values), SAMPLED_RECORDS)])
        self.rain_ = self.slots_.get("rain")
        self.levels_ = [self.slots_[slot] for slot in LEVELS if slot in self.slots_]
        self.weights_digest_ = weights_digest()

        self._tuned_weights = None
        self.loss_curve_: Floats = np.empty(0)
        if self.fine_tune_epochs:
            # Only fine-tuning needs torch, which takes seconds to import.
            from slopecast.neural.pretrained.training._fine_tuning import fine_tune

            self._tuned_weights, self.loss_curve_ = fine_tune(
                *self._ask(values),
                labels,
                n_epochs=self.fine_tune_epochs,
                learning_rate=self.learning_rate,
                seed=check_random_state(self.random_state).randint(2**31),
                device=self.device,
            )
        return self

    def _readings(self, values: Floats, triggers: list[str]) -> Floats:
        """Return (row, target then triggers, step), with components added back together."""
        channels = self._layout.channels
        n_steps = len(channels[0].columns)
        readings = np.full((len(values), 1 + len(triggers), n_steps), np.nan)
        for number, name in enumerate([channels[0].variable, *triggers]):
            parts = [values[:, c.columns[-n_steps:]] for c in channels if c.variable == name]
            windows = _without_padding(np.sum(parts, axis=0), keep_last=number == 0)
            readings[:, number, n_steps - windows.shape[1] :] = windows
        return readings

    def _assign_slots(self, values: Floats) -> dict[str, str]:
        names = list(dict.fromkeys(channel.variable for channel in self._layout.triggers))
        samples = self._readings(values, names)
        roles = {
            name: role_of(name, values=samples[-1, number])
            for number, name in enumerate(names, start=1)
        }
        if NEIGHBOURS in roles:
            roles[NEIGHBOURS] = Role.MOVEMENT
        return assign_slots(roles, list(samples))

    def _ask(self, values: Floats) -> tuple[Records, Requests]:
        """Return each row as a record of its own, with a request at its end."""
        readings = self._readings(values, list(self.slots_.values()))
        horizon = int(self.steps_ahead_.max())
        coming = {
            channel.variable: values[:, channel.columns[:horizon]]
            for channel in self._layout.ahead
            if channel.offsets[:horizon] == tuple(range(1, horizon + 1))
        }
        requests = Requests(
            series=np.arange(len(values)),
            origin=np.full(len(values), readings.shape[-1] - 1),
            horizons=np.tile(self.steps_ahead_, (len(values), 1)),
            scenario={slot: coming[name] for slot, name in self.slots_.items() if name in coming},
        )
        return Records(list(readings), list(self.slots_), self.steps_per_year_), requests

    def _output(self, values: Floats) -> Floats:
        require_weights(getattr(self, "weights_digest_", None))
        return run_network(*self._ask(values), self._tuned_weights)

    def _predict(self, values: Floats) -> Floats:
        return self._output(values)[..., 0]

    def predict_quantiles(self, X: Any, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> Floats:
        """Return quantiles of the movement.

        They are the network's own, and not calibrated to the site as `SlopeForecaster`'s are.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            Windows like those of `fit`.
        quantiles : array-like, default=(0.05, 0.5, 0.95)
            Shares between 0 and 1.

        Returns
        -------
        ndarray
            In y's shape, with one more axis at the end.
        """
        shares = np.atleast_1d(np.asarray(quantiles, dtype=float))
        if not ((shares > 0) & (shares < 1)).all():
            raise ValueError(f"quantiles must lie between 0 and 1, not {quantiles!r}.")
        result = interpolate_quantiles(self._output(self._start_predict(X)), shares)
        return result[:, 0] if self._flat_output else result
