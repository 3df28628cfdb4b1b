"""Ask the review's questions of the real records, and print the answers as Markdown."""

import argparse
import sys
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from records import DATA
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import slopecast as sc
from slopecast import studies
from slopecast.plotting import ComparisonDisplay

TARGET = "displacement_mm"
OPTIONS = {"time": "date", "station": "station", "test_size": 0.15, "n_jobs": -1}
# Each record's file and horizon.
WEEKLY = {"Corral middle": ("corral_middle_weekly", 4), "Corral toe": ("corral_toe_weekly", 4)}
QILI, OUTANG = {"Qili": ("qili_daily", 7)}, {"Outang": ("outang_monthly", 3)}
ALL = WEEKLY | QILI | OUTANG
DAILY = {
    "Corral middle": ("corral_middle_daily", 14),
    "Corral toe": ("corral_toe_daily", 14),
    "Qili": ("qili_daily", 14),
}
RIDGE = make_pipeline(StandardScaler(), RidgeCV([1, 10, 100, 1000, 10_000]))
LSTM = sc.LSTMRegressor(16, scaling="standard", max_epochs=50, random_state=0)
WHOLE_WINDOW = {"ridge": RIDGE, "LSTM": LSTM}
FOUR_LAGS = {name: make_pipeline(sc.LaggedWindow(4), model) for name, model in WHOLE_WINDOW.items()}
DEFAULT = {"default": sc.SlopeForecaster(TARGET, horizon=1)}
DECOMPOSERS = {
    "moving average": sc.MovingAverageDecomposer(),
    "wavelets": sc.WaveletDecomposer(),
    "EMD": sc.EMDDecomposer(split_triggers=False),
    "VMD": sc.VMDDecomposer(),
}


def subsurface(model, table: pd.DataFrame, target: str, **options):
    """Take the piezometer or the well, whichever the record has."""
    below = list(table.filter(["pressure_head_cm", "groundwater_depth_m"]))
    return studies.compare_subsurface_data(model, table, target, subsurface=below, **options)


# Each question's study, models and records.
QUESTIONS = {
    "sampling": (partial(studies.compare_sampling_steps, every=[1, 7, 14]), DEFAULT, DAILY),
    "decomposition": (
        partial(studies.compare_decompositions, decomposers=DECOMPOSERS, history=32),
        FOUR_LAGS,
        ALL,
    ),
    "window": (partial(studies.compare_window_lengths, lengths=[4, 12, 32]), WHOLE_WINDOW, ALL),
    "weights": (studies.compare_error_weights, {"LSTM": FOUR_LAGS["LSTM"]}, ALL),
    "stations": (studies.compare_station_pooling, DEFAULT | FOUR_LAGS, OUTANG),
    "subsurface": (
        subsurface,
        DEFAULT | FOUR_LAGS,
        {"Corral middle": WEEKLY["Corral middle"]} | QILI,
    ),
}


def cells(comparison: studies.Comparison) -> dict[str, str]:
    """Give the reference as a share of "no change", and the others as shares of the reference."""
    found = {}
    for key, row in comparison.scores.iterrows():
        name, note = (key[1], f", {key[0]} error") if comparison.weighted else (key, "")
        if name == comparison.reference:
            found[f"*{name}{note}*"] = f"*{row['relative_rmse']:.2f}*"
        elif name not in ("no_change", "drift"):
            ratio = f"**{row['ratio']:.2f}**" if row["clear"] else f"{row['ratio']:.2f}"
            found[name + note] = f"{ratio} ({row['low']:.2f} to {row['high']:.2f})"
    return found


def answer(question: str, figures: Path | None) -> str:
    """Return one question's table, with a column for each record."""
    study, models, records = QUESTIONS[question]
    columns = {}
    for record, (file, horizon) in records.items():
        table, column = pd.read_csv(DATA / "tasks" / f"{file}.csv", parse_dates=["date"]), {}
        for name, model in models.items():
            comparison = study(model, table, TARGET, horizon=horizon, **OPTIONS)
            column |= {f"{name}: {row}": cell for row, cell in cells(comparison).items()}
            if figures:
                figure = ComparisonDisplay.from_comparison(comparison).figure_
                figure.savefig(figures / f"{question}, {record}, {name}.png")
        columns[f"{record}, {comparison.n_origins} origins"] = column
    rows = [["", *columns], ["---"] * (len(columns) + 1), *pd.DataFrame(columns).itertuples()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="*", default=QUESTIONS, help=f"any of {[*QUESTIONS]}")
    parser.add_argument("--figures", type=Path, help="a folder for the plots")
    options = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"Skipped: there is no {DATA}. Set SLOPECAST_DATA.")
    warnings.filterwarnings("ignore", r"\d+ rows are dropped|More than 20 figures")
    for question in options.questions:
        print(f"\n## {question}\n\n{answer(question, options.figures)}", flush=True)
