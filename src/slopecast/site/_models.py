"""The model and the scenarios that a site's settings ask for."""

from typing import Any

import pandas as pd

from slopecast.site._files import expand, read_file
from slopecast.site._settings import Settings

# A small search, which keeps the paper's method to minutes.
_SPARROWS, _GENERATIONS = 4, 1


def n_jobs(settings: Settings) -> int:
    """Return the cores to use, as scikit-learn counts them."""
    return settings.jobs or -1


def make_model(settings: Settings, target: str, triggers: list[str]) -> Any:
    """Return an unfitted SlopeForecaster."""
    from slopecast.forecaster import SlopeForecaster

    model = SlopeForecaster(
        target,
        horizon=settings.horizon,
        step=settings.step,
        triggers=triggers,
        coverage=settings.coverage,
    )
    if settings.method == "paper":
        from slopecast.recipes import make_vmd_ssa_lstm

        paper = make_vmd_ssa_lstm(_SPARROWS, _GENERATIONS, n_jobs=n_jobs(settings), random_state=0)
        model.set_params(estimator=paper, n_splits=1, neighbours=False)
    return model


def read_scenarios(
    settings: Settings, notes: list[str], problems: list[str]
) -> dict[str, pd.DataFrame]:
    """Read each expected file as a scenario, under its file's name."""
    scenarios = {}
    for path in expand(settings.expected):
        name = str(path) if path.stem in scenarios else path.stem
        try:
            scenarios[name] = read_file(path, settings)
        except (ValueError, OSError) as error:
            problems.append(f"The scenario {path.name} could not be read. {error}")
        else:
            notes += scenarios[name].attrs["changes"]
    return scenarios
