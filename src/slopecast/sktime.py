"""`SlopeForecaster` behind sktime's interface. Needs sktime."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from slopecast._utils import require
from slopecast.forecaster import SlopeForecaster
from slopecast.records import as_list, as_times, infer_grid

require("sktime", "slopecast.sktime")

from sktime.forecasting.base import BaseForecaster  # noqa: E402

__all__ = ["SktimeForecaster"]


class SktimeForecaster(BaseForecaster):
    """Forecast a series with `SlopeForecaster`, with exogenous data, intervals and `update`.

    X holds the triggers. Only their past is used, also when `evaluate` hands over the real
    future, unless `known_ahead` says otherwise. sktime fits each series of a panel on its own.

    Parameters
    ----------
    estimator : regressor, optional
        Any regressor or Pipeline over windows, in place of the default model.
    horizon : int, optional
        Steps to fit for, if `fit` gets no `fh`. A longer `fh` in `predict` costs a refit.
    known_ahead : list of str, optional
        Triggers whose coming values are read from the X given to `predict`, as a scenario. It
        must have every step up to the last of `fh`.
    history, interval, n_splits
        As in `SlopeForecaster`.

    Attributes
    ----------
    forecaster_ : SlopeForecaster
        The fitted model.

    See Also
    --------
    slopecast.SlopeForecaster : The same on tables, with many stations in one model.

    Examples
    --------
    >>> from slopecast.datasets import simulate_slope
    >>> from slopecast.sktime import SktimeForecaster
    >>> table = simulate_slope()
    >>> model = SktimeForecaster().fit(table["displacement_mm"], table[["rain_mm"]], fh=[1, 2])
    >>> model.predict_interval(coverage=0.9).shape
    (2, 2)
    """

    _tags = {
        "authors": "slopecast developers",
        "maintainers": "slopecast developers",
        "y_inner_mtype": "pd.Series",
        "X_inner_mtype": "pd.DataFrame",
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
        "capability:exogenous": True,
        "capability:categorical_in_X": False,
        "capability:insample": False,
        "capability:missing_values": True,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        horizon: int | None = None,
        known_ahead: Sequence[str] | None = None,
        history: int | None = None,
        interval: str = "conformal",
        n_splits: int = 4,
    ) -> None:
        self.estimator = estimator
        self.horizon = horizon
        self.known_ahead = known_ahead
        self.history = history
        self.interval = interval
        self.n_splits = n_splits
        super().__init__()

    def _as_table(self, y: pd.Series, X: pd.DataFrame | None) -> pd.DataFrame:
        table = y.to_frame(self._target)
        if X is None:
            return table
        triggers_so_far = X[X.index <= y.index[-1]].rename(columns=str)
        return table.join(triggers_so_far, how="outer")

    def _known(self) -> pd.DataFrame:
        """Return the record up to the cutoff, which sktime may move back."""
        table = self._table[self._table.index <= self.cutoff[0]]
        return table.set_axis(as_times(table.index, "the index").rename(None))

    def _steps(self, fh: Any) -> Any:
        """Count steps from the newest reading, which comes before the cutoff if that is a gap."""
        table = self._known()
        origin = table.index[table[self._target].notna()][-1:]
        wanted = as_times(fh.to_absolute_index(self.cutoff), "fh")
        grid = infer_grid(table.index)
        return grid.positions(wanted, "fh") - grid.positions(origin, "the index")

    def _fitted_for(self, horizon: int) -> SlopeForecaster:
        return SlopeForecaster(
            self._target,
            horizon=int(horizon),
            estimator=self.estimator,
            known_ahead=self.known_ahead or (),
            history=self.history,
            interval=self.interval,
            n_splits=self.n_splits,
        ).fit(self._known())

    def _fit(self, y: pd.Series, X: pd.DataFrame | None, fh: Any) -> Self:
        names = [] if X is None else list(map(str, X.columns))
        self._target = "target" if y.name is None or str(y.name) in names else str(y.name)
        self._name = y.name
        self._table = self._as_table(y, X)
        steps = [] if fh is None or y.isna().all() else self._steps(fh)
        self.forecaster_ = self._fitted_for(max([self.horizon or 1, *steps]))
        return self

    def _update(
        self, y: pd.Series, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> Self:
        self._table = self._as_table(y, X).combine_first(self._table)[self._table.columns]
        if update_params:
            self.forecaster_ = self._fitted_for(self.forecaster_.horizon)
        return self

    def _scenario(self, X: pd.DataFrame | None) -> pd.DataFrame | None:
        if not self.known_ahead:
            return None
        names = as_list(self.known_ahead)
        if X is None or not set(names) <= set(map(str, X.columns)):
            raise ValueError(f"With known_ahead, predict needs an X with the coming {names}.")
        coming = X.rename(columns=str)[names].combine_first(self._table[names])
        return coming.set_axis(as_times(coming.index, "X").rename(None))

    def _forecasts(
        self, fh: Any, X: pd.DataFrame | None, coverages: list[float]
    ) -> list[pd.DataFrame]:
        """Return the wanted steps of `SlopeForecaster.predict`, for each coverage."""
        steps = self._steps(fh)
        table = self._known()
        scenario = self._scenario(X)
        model = self.forecaster_
        # A scenario has to span the model's whole horizon.
        fits = steps.max() <= model.horizon if scenario is None else steps.max() == model.horizon
        model = copy(model) if fits else self._fitted_for(steps.max())
        results = []
        for coverage in coverages:
            result = model.set_params(coverage=coverage).predict(table, scenario).iloc[steps - 1]
            results.append(result.set_axis(fh.to_absolute_index(self.cutoff)))
        return results

    def _predict(self, fh: Any, X: pd.DataFrame | None) -> pd.Series:
        return self._forecasts(fh, X, [0.9])[0]["forecast"].rename(self._name)

    def _predict_interval(self, fh: Any, X: pd.DataFrame | None, coverage: list[float]) -> Any:
        results = self._forecasts(fh, X, coverage)
        # An interval that holds nothing is the forecast itself, which is how sktime gets a median.
        bounds = [
            result[["lower", "upper"] if share else ["forecast"] * 2]
            for result, share in zip(results, coverage, strict=True)
        ]
        columns = self._get_columns("predict_interval", coverage=coverage)
        return pd.DataFrame(np.hstack(bounds), results[0].index, columns)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Return small instances for sktime's checks.

        Parameters
        ----------
        parameter_set : str, default="default"
            Ignored; there is one set.

        Returns
        -------
        list of dict
            The parameters of each instance.
        """
        from slopecast.regressors import DriftRegressor

        return [{"n_splits": 1}, {"estimator": DriftRegressor(), "n_splits": 1, "horizon": 5}]
