"""The paper's method as one would assemble it from vmdpy, skorch and scikit-learn."""

import numpy as np
import torch
from scipy.stats import loguniform, randint
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import RandomizedSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from skorch import NeuralNetRegressor
from torch import Tensor, nn

from slopecast import ForecastSplit, LaggedWindow, make_vmd_pipeline

LAGS = 4


class StockLSTM(nn.Module):
    """Two LSTM layers over (row, step, channel), read out linearly at the newest step."""

    def __init__(self, n_channels: int, units: int = 16, units_2: int = 16) -> None:
        super().__init__()
        self.first = nn.LSTM(n_channels, int(units), batch_first=True)
        self.second = nn.LSTM(int(units), int(units_2), batch_first=True)
        self.head = nn.Linear(int(units_2), 1)

    def forward(self, sequences: Tensor) -> Tensor:
        """Return (row, 1)."""
        return self.head(self.second(self.first(sequences)[0])[0][:, -1])


def stock_net(module: nn.Module, epochs: int, rate: float) -> NeuralNetRegressor:
    """Return skorch's regressor with Adam and full batches, silent and with no held-out rows."""
    options = {"batch_size": -1, "train_split": None, "verbose": 0}
    return NeuralNetRegressor(
        module, optimizer=torch.optim.Adam, max_epochs=epochs, lr=rate, **options
    )


class StockRegressor(RegressorMixin, BaseEstimator):
    """Scale and reshape the windows for `stock_net`."""

    def __init__(self, units=16, units_2=16, epochs=100, rate=0.01, seed=0):
        self.units, self.units_2, self.epochs, self.rate = units, units_2, epochs, rate
        self.seed = seed

    def _sequences(self, X):
        return self.x_.transform(X).astype(np.float32).reshape(len(X), -1, LAGS).swapaxes(1, 2)

    def fit(self, X, y):
        """Train on standardised values."""
        y = np.reshape(y, (-1, 1))
        self.x_, self.y_ = StandardScaler().fit(X), StandardScaler().fit(y)
        torch.manual_seed(self.seed)
        module = StockLSTM(X.shape[1] // LAGS, self.units, self.units_2)
        self.net_ = stock_net(module, self.epochs, self.rate)
        self.net_.fit(self._sequences(X), self.y_.transform(y).astype(np.float32))
        return self

    def predict(self, X):
        """Forecast in the target's units."""
        return self.y_.inverse_transform(self.net_.predict(self._sequences(X)))[:, 0]


def stock_method(n_candidates: int, n_jobs: int, seed: int) -> Pipeline:
    """Return the method with vmdpy for each window, and a random search of the paper's ranges."""
    space = {
        "units": randint(1, 101),
        "units_2": randint(1, 101),
        "epochs": randint(1, 501),
        "rate": loguniform(0.001, 0.01),
    }
    search = RandomizedSearchCV(
        StockRegressor(seed=seed),
        space,
        n_iter=n_candidates,
        scoring="neg_root_mean_squared_error",
        cv=ForecastSplit(1, test_size=0.2),
        n_jobs=n_jobs,
        random_state=seed,
    )
    method = make_vmd_pipeline(make_pipeline(LaggedWindow(LAGS), search))
    return method.set_params(vmddecomposer__solver="vmdpy")
