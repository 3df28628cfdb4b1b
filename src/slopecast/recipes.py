"""The recommended Pipeline and the paper's models, ready made."""

from collections.abc import Sequence
from typing import Any

from scipy.stats import loguniform, randint
from sklearn.pipeline import Pipeline, make_pipeline

from slopecast._utils import Seed
from slopecast.decomposition import VMDDecomposer
from slopecast.feature_extraction import AntecedentRainfall
from slopecast.feature_selection import GrayRelationalSelector, LaggedWindow
from slopecast.model_selection import ForecastSplit, SSASearchCV
from slopecast.neural import BPRegressor, LSTMRegressor
from slopecast.regressors import ComponentSumRegressor

PAPER_LAGS = 4


def make_recommended_pipeline(
    n_sparrows: int = 3,
    n_generations: int = 1,
    *,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Pipeline:
    """Return the method's six steps, set up to forecast as well as they can.

    Gray grades drop the least promising triggers. VMD splits each window, and an LSTM forecasts
    each component from its newest lags. The LSTMs start from weights pretrained on simulated
    slopes, and are tuned together on the error of their sum. Sparrows try other lags, modes,
    bandwidths and learning rates, and leave the defaults only for a gain in every period tested.

    It takes any step, triggers and `known_ahead`, and a history of 2 or more. Give it over a year
    of weekly or monthly readings, and 64 or so of daily ones.

    Parameters
    ----------
    n_sparrows : int, default=3
        Birds in the flock. A record too short to split is fitted at the defaults.
    n_generations : int, default=1
        Rounds of moves after the first flock.
    n_jobs : int, optional
        Candidates to fit at once.
    random_state : int or RandomState, optional
        Seeds the search and the networks.

    Returns
    -------
    Pipeline
        An unfitted model over windows, with the steps `select` and `search`. The search wraps a
        Pipeline of `vmd`, `lags` and `sum`.

    See Also
    --------
    make_vmd_ssa_lstm : The same steps as they were published.
    slopecast.inspection.component_forecasts : Read each component's forecast.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=64, horizon=4)
    >>> model = make_recommended_pipeline(random_state=0).fit(X[:60], y[:60])
    >>> model.predict(X[-3:]).shape
    (3, 4)
    """
    lstm = LSTMRegressor(pretrained=True, random_state=random_state)
    steps = [
        ("vmd", VMDDecomposer(n_trigger_modes=0)),
        ("lags", LaggedWindow(128)),
        ("sum", ComponentSumRegressor(lstm)),
    ]
    search = SSASearchCV(
        Pipeline(steps),
        {
            # So few candidates are best spent on large changes, beside each default.
            "vmd__n_modes": [3, 5],
            "vmd__alpha": [500.0, 2000.0],
            "lags__n_lags": [32, 128],
            "sum__estimator__learning_rate": ["auto", 6e-4],
        },
        n_sparrows=n_sparrows,
        n_generations=n_generations,
        start_from_estimator=True,
        scoring="neg_root_mean_squared_error",
        cv=ForecastSplit(3, test_size=0.15),
        n_jobs=n_jobs,
        random_state=random_state,
    )
    # The networks weigh each trigger themselves: losing a real one costs more than keeping noise.
    select = GrayRelationalSelector(confidence=0.2)
    return Pipeline([("select", select), ("search", search)])


def make_vmd_pipeline(
    regressor: Any,
    *,
    rain: str | Sequence[str] | None = None,
    n_modes: int | str = 5,
    threshold: float | str = 0.7,
) -> Pipeline:
    """Put any regressor in the paper's frame.

    Rain factors and the target are decomposed, and each component learns its own labels. The trend
    is forecast from its own past; the periodic part may use low bands, and the fluctuation high
    bands, if their gray grades pass.

    Parameters
    ----------
    regressor : regressor
        Cloned for each component; it gets whole windows of the selected channels.
    rain : str or list of str, optional
        As in `AntecedentRainfall`.
    n_modes : int or "adf", default=5
        As in `VMDDecomposer`.
    threshold : float or "auto", default=0.7
        As in `GrayRelationalSelector`.

    Returns
    -------
    Pipeline
        An unfitted model over windows.

    See Also
    --------
    make_vmd_ssa_lstm : This frame around the tuned LSTM.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "The proposed VMD-SSO-LSTM prediction method".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> list(make_vmd_pipeline(Ridge()).named_steps)
    ['antecedentrainfall', 'vmddecomposer', 'componentsumregressor']
    """
    branch = Pipeline([("select", GrayRelationalSelector(threshold)), ("model", regressor)])
    bands = {"trend": [], "periodic": ["low"], "fluctuation": ["high"]}
    return make_pipeline(
        AntecedentRainfall(rain, decay=None),
        VMDDecomposer(n_modes, alpha=2000, tol=1e-7),
        ComponentSumRegressor(branch, bands=bands, joint=False),
    )


def _paper_lstm(random_state: Seed) -> LSTMRegressor:
    """Spell out the paper's untuned LSTM, so that no default of ours can change it."""
    return LSTMRegressor(
        100,
        100,
        n_layers=2,
        scaling="standard",
        max_epochs=500,
        learning_rate=0.01,
        loss="mse",
        random_state=random_state,
    )


def make_ssa_lstm(
    n_sparrows: int = 10,
    n_generations: int = 4,
    *,
    cv: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
) -> Pipeline:
    """Return a two-layer LSTM over four lags, tuned on RMSE over the paper's ranges.

    The ranges are 1 to 100 units in each layer, 1 to 500 epochs, and a learning rate from 0.001
    to 0.01. Candidates are scored a generation at a time, and hopeless ones stop early.

    Parameters
    ----------
    n_sparrows : int, default=10
        Birds in the flock.
    n_generations : int, default=4
        Rounds of moves after the first flock.
    cv : int or splitter, optional
        By default, candidates are scored on the newest fifth of the training dates.
    n_jobs, progress, random_state
        As in `SSASearchCV`.

    Returns
    -------
    Pipeline
        An unfitted model over windows.

    See Also
    --------
    make_plain_lstm : The same network, untuned.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Model parameter setting".

    Examples
    --------
    >>> sorted(make_ssa_lstm()[-1].param_distributions)
    ['hidden_size', 'hidden_size_2', 'learning_rate', 'max_epochs']
    """
    search = SSASearchCV(
        _paper_lstm(random_state),
        {
            "hidden_size": randint(1, 101),
            "hidden_size_2": randint(1, 101),
            "max_epochs": randint(1, 501),
            "learning_rate": loguniform(0.001, 0.01),
        },
        n_sparrows=n_sparrows,
        n_generations=n_generations,
        resource="max_epochs",
        batch_size=n_sparrows,
        scoring="neg_root_mean_squared_error",
        cv=ForecastSplit(1, test_size=0.2) if cv is None else cv,
        n_jobs=n_jobs,
        progress=progress,
        random_state=random_state,
    )
    return make_pipeline(LaggedWindow(PAPER_LAGS), search)


def make_vmd_ssa_lstm(
    n_sparrows: int = 10,
    n_generations: int = 4,
    *,
    rain: str | Sequence[str] | None = None,
    n_modes: int | str = 5,
    threshold: float | str = 0.7,
    cv: Any = None,
    n_jobs: int | None = None,
    progress: bool = False,
    random_state: Seed = None,
) -> Pipeline:
    """Return the paper's whole method: `make_ssa_lstm` inside `make_vmd_pipeline`.

    Each of the three components gets a search of `n_sparrows * (n_generations + 1)` candidates.

    Parameters
    ----------
    n_sparrows, n_generations, cv, n_jobs, progress, random_state
        As in `make_ssa_lstm`.
    rain, n_modes, threshold
        As in `make_vmd_pipeline`.

    Returns
    -------
    Pipeline
        An unfitted model over windows.

    See Also
    --------
    slopecast.studies.reproduce_paper : The paper's tables and figures for any record.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2.

    Examples
    --------
    >>> from slopecast import make_windows
    >>> from slopecast.datasets import simulate_slope
    >>> X, y = make_windows(simulate_slope(), "displacement_mm", history=12)
    >>> model = make_vmd_ssa_lstm(2, 0, random_state=0).fit(X[:60], y[:60])
    >>> model.predict(X[-3:]).shape
    (3,)
    """
    tuned = make_ssa_lstm(
        n_sparrows,
        n_generations,
        cv=cv,
        n_jobs=n_jobs,
        progress=progress,
        random_state=random_state,
    )
    return make_vmd_pipeline(tuned, rain=rain, n_modes=n_modes, threshold=threshold)


def make_plain_lstm(*, random_state: Seed = None) -> Pipeline:
    """Return the paper's untuned LSTM: four lags, 100 and 100 units, 500 epochs at 0.01.

    Parameters
    ----------
    random_state : int or RandomState, optional
        Seeds the network.

    Returns
    -------
    Pipeline
        An unfitted model over windows.

    See Also
    --------
    make_ssa_lstm : The same network, tuned.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Model parameter setting".

    Examples
    --------
    >>> make_plain_lstm()[-1].hidden_size
    100
    """
    return make_pipeline(LaggedWindow(PAPER_LAGS), _paper_lstm(random_state))


def make_bp_network(*, random_state: Seed = None) -> Pipeline:
    """Return the paper's BP network over four lags.

    Parameters
    ----------
    random_state : int or RandomState, optional
        Seeds the network.

    Returns
    -------
    Pipeline
        An unfitted model over windows.

    See Also
    --------
    BPRegressor : The network.

    References
    ----------
    Wang, Ao, Wang, Zhang and Zhang (2024), Scientific Reports, doi:10.1038/s41598-024-59517-2,
    section "Model parameter setting".

    Examples
    --------
    >>> list(make_bp_network().named_steps)
    ['laggedwindow', 'bpregressor']
    """
    return make_pipeline(LaggedWindow(PAPER_LAGS), BPRegressor(random_state=random_state))
