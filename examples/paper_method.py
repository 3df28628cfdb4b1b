"""Run the VMD-SSA-LSTM method, with the paper's comparisons and figures.

    python examples/paper_method.py                  # a simulated slope
    python examples/paper_method.py --corral FOLDER  # weekly Cleveland Corral, from the USGS files

Unlike in the paper, every window is decomposed on its own, so no forecast sees its future.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import paper_figures
from joblib import Parallel, delayed
from sklearn.metrics import r2_score, root_mean_squared_error
from tqdm.auto import tqdm

import slopecast as sc
from slopecast.datasets import load_cleveland_corral, simulate_slope
from slopecast.plotting import ConvergenceDisplay, GrayGradesDisplay

TARGET = "displacement_mm"
HISTORY = 52
PAPER = "VMD, rain: SSA-LSTM"


def load(corral: str | None) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    """Return a title, the station to train on, and a second station of the same slope."""
    if corral:
        stations = [load_cleveland_corral(corral, name, step="W") for name in ("middle", "toe")]
    else:
        panel = simulate_slope(n_stations=2)
        stations = [rows.set_index("date") for _, rows in panel.groupby("station")]
    title = "Cleveland Corral (USGS)" if corral else "Simulated slope"
    return title, *(station[[TARGET, "rain_mm"]] for station in stations)


def make_models(options: argparse.Namespace, n_modes: int) -> dict:
    """Return the paper's three regressors with and without VMD, and without rain."""
    seed = {"random_state": options.seed}
    regressors = {
        "SSA-LSTM": sc.make_ssa_lstm(options.sparrows, options.generations, **seed),
        "LSTM": sc.make_plain_lstm(**seed),
        "BP": sc.make_bp_network(**seed),
    }
    models = {}
    for name, regressor in regressors.items():
        for inputs in ("rain", "no rain"):
            models[f"VMD, {inputs}: {name}"] = sc.make_vmd_pipeline(regressor, n_modes=n_modes)
        models[f"no VMD, rain: {name}"] = regressor
    return models | {"no change": sc.NoChangeRegressor(), "drift": sc.DriftRegressor()}


def inputs_for(name: str, X: pd.DataFrame) -> pd.DataFrame:
    """Withhold the rain from the models that go without."""
    return X.filter(like=TARGET) if "no rain" in name else X


def score(actual: pd.Series, forecasts: pd.DataFrame) -> pd.DataFrame:
    """Return the paper's three scores for each column of forecasts."""
    scores = {
        name: {
            "RMSE mm": root_mean_squared_error(actual, forecast),
            "MAPE %": 100 * ((forecast - actual) / actual.replace(0, np.nan)).abs().mean(),
            "R2": r2_score(actual, forecast),
        }
        for name, forecast in forecasts.items()
    }
    return pd.DataFrame(scores).T


def by_date(table: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """Index by the date that is forecast."""
    return table.set_axis(table.index.get_level_values("label_end").rename("date"))


def reading_at_origin(table: pd.DataFrame, X: pd.DataFrame) -> pd.Series:
    """Return what to add to a forecast of movement to make it cumulative."""
    return table[TARGET].loc[X.index.get_level_values("origin")].set_axis(X.index)


def forecast_total(models: dict, table: pd.DataFrame, X: pd.DataFrame, y: pd.Series) -> tuple:
    """Return the cumulative readings and each model's forecast of them."""
    last = reading_at_origin(table, X)
    forecasts = {name: last + model.predict(inputs_for(name, X)) for name, model in models.items()}
    return by_date(last + y), by_date(pd.DataFrame(forecasts))


def forecast_components(models: dict, table: pd.DataFrame, X: pd.DataFrame, y: pd.Series) -> dict:
    """Return, for each component, its values and each VMD model's forecast of them."""
    parts = models[PAPER][:-1].transform(X)
    labels = models[PAPER][-1].component_labels(parts, y)
    changes = {
        name.split(": ")[1]: model[-1].predict_components(parts).loc[labels.index]
        for name, model in models.items()
        if name.startswith("VMD, rain")
    }
    changes["no change"] = 0 * labels
    parts[f"{TARGET}::trend[t]"] += reading_at_origin(table, X)
    results = {}
    for component, label in labels.items():
        last = parts.loc[labels.index, f"{TARGET}::{component}[t]"]
        forecasts = {name: last + change[component] for name, change in changes.items()}
        results[component] = by_date(last + label), by_date(pd.DataFrame(forecasts))
    return results


def show(heading: str, table: pd.DataFrame) -> None:
    """Print one table."""
    print(f"\n{heading}\n{table.to_string(float_format='{:.3f}'.format, na_rep='')}")


def main(options: argparse.Namespace) -> None:
    """Train on the first four fifths of a record, and compare on the rest."""
    title, table, second_table = load(options.corral)
    X, y = sc.make_windows(table, TARGET, history=HISTORY)
    train, test = next(sc.ForecastSplit(1, test_size=0.2).split(X))
    X_train, y_train, X_test, y_test = X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test]
    print(f"{title}: {len(train)} training weeks and {len(test)} test weeks, one week ahead")

    adf = sc.VMDDecomposer("adf").fit(X_train)
    show(f"ADF statistics on the training windows: K = {adf.n_modes_}", adf.adf_)
    models = make_models(options, adf.n_modes_)
    fits = Parallel(options.jobs, return_as="generator")(
        delayed(model.fit)(inputs_for(name, X_train), y_train) for name, model in models.items()
    )
    models = dict(zip(models, tqdm(fits, "Fitting", len(models), unit="model"), strict=True))

    parts = models[PAPER][:-1].transform(X_train)
    labels = models[PAPER][-1].component_labels(parts, y_train)
    selectors = {
        name: sc.GrayRelationalSelector(0.7).fit(parts.loc[labels.index], label)
        for name, label in labels.items()
    }
    grades = {name: selector.grades_["grade"] for name, selector in selectors.items()}
    show("Gray relational grades (the paper keeps 0.7 and above)", pd.DataFrame(grades))
    searches = {name: branch[-1][-1] for name, branch in models[PAPER][-1].estimators_.items()}
    show("Found by the sparrows", pd.DataFrame({n: s.best_params_ for n, s in searches.items()}).T)

    components = forecast_components(models, table, X_test, y_test)
    show("By component", pd.concat({name: score(*pair) for name, pair in components.items()}))
    total = forecast_total(models, table, X_test, y_test)
    show("Cumulative displacement", score(*total))

    X_second, y_second = sc.make_windows(second_table, TARGET, history=HISTORY)
    later = X_second.index.get_level_values("origin") >= X_test.index[0][0]
    second = forecast_total(models, second_table, X_second[later], y_second[later])
    show("The same fitted models at a second station, over the test period", score(*second))

    options.out.mkdir(parents=True, exist_ok=True)
    figures = {
        "record": paper_figures.record(table, total[0].index[0]),
        "decomposition": paper_figures.decomposition(models[PAPER], X_train[-1:]),
        "grades": paper_figures.by_component(GrayGradesDisplay, selectors),
        "search": paper_figures.by_component(ConvergenceDisplay, searches),
        "components": paper_figures.components(components),
        "forecasts": paper_figures.totals(total, second),
    }
    for name, figure in figures.items():
        figure.suptitle(title)
        figure.savefig(options.out / f"{name}.png", dpi=130)
    print(f"\nFigures are in {options.out}/")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corral", metavar="FOLDER", help="the published Cleveland Corral files")
    parser.add_argument("--out", type=Path, default=Path("paper-method"), help="for the figures")
    parser.add_argument("--sparrows", type=int, default=5)
    parser.add_argument("--generations", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    main(parser.parse_args())
