"""The paper's tables for one record, and the way to put them on disk."""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from slopecast.monitor import as_csv, write_files
from slopecast.records import as_list
from slopecast.studies._comparison import Comparison
from slopecast.studies._paper_runs import RUN, PaperModels, Runs

_DPI = 130
_FORMATS = ("png", "pdf", "svg")
_SPREADS = ["rmse", "relative_rmse"]
# These would make the printed tables wider than a terminal.
_NOT_PRINTED = ["rmse_sd_seeds", "rmse_sd_periods", "reference"]
_HEADINGS = {
    "adf": "ADF statistic of each mode, for each K",
    "grades": "Gray relational grades",
    "search": "Found by the sparrows",
    "components": "Errors by component",
    "total": "Errors of the cumulative forecast",
}


def _scores(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Score each column against `actual`. MAPE leaves out readings of 0."""
    actual = forecasts["actual"]
    errors = forecasts.drop(columns="actual").sub(actual, axis=0)
    mean_square = (errors**2).mean()
    scores = {
        "rmse": np.sqrt(mean_square),
        "mape_percent": 100 * errors.div(actual.where(actual != 0), axis=0).abs().mean(),
        "r2": 1 - mean_square / (actual.var(ddof=0) or np.nan),
        "relative_rmse": np.sqrt(mean_square / (mean_square["no_change"] or np.nan)),
    }
    return pd.DataFrame(scores).rename_axis("model")


def _scores_by(forecasts: pd.DataFrame, levels: list[str]) -> pd.DataFrame:
    return forecasts.groupby(levels).apply(_scores)


def _summary(forecasts: pd.DataFrame) -> pd.DataFrame:
    """Return the seeds' mean scores, and the spread between seeds and periods if there are any."""
    by_seed = _scores_by(forecasts, ["seed"]).groupby("model", sort=False)
    by_run = _scores_by(forecasts, RUN)
    by_period = by_run.groupby(["period", "model"], sort=False).mean().groupby("model")
    summary = by_seed.mean()
    for level, groups in zip(RUN, (by_seed, by_period), strict=True):
        if len(forecasts.index.unique(level)) > 1:
            summary = summary.join(groups[_SPREADS].std().add_suffix(f"_sd_{level}s"))
    return summary


def without_lone_runs(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the seed and the period from the index, each if there is only one."""
    return table.droplevel([level for level in RUN if len(table.index.unique(level)) == 1])


def paper_tables(
    runs: Runs, comparison: Comparison, components: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Return the tables of what was fitted, and of the errors."""
    decomposer = runs.shown.decomposer
    grades = {name: selector.grades_ for name, selector in runs.shown.selectors.items()}
    found = {
        (name, *run): fitted.searches[name].best_params_
        for name in runs.shown.searches
        for run, fitted in runs.fits.items()
    }
    search = pd.DataFrame.from_dict(found, "index").rename_axis(["component", *RUN])
    by_component = {name: _summary(values) for name, values in components.items()}
    total = _summary(comparison.forecasts)
    tests = comparison.scores[["p_value", "clear"]].assign(reference=comparison.reference)
    tables = {
        "adf": decomposer.adf_.assign(chosen=decomposer.adf_.index == decomposer.n_modes_),
        "grades": pd.concat(grades, names=["component"]),
        "search": without_lone_runs(search),
        "components": pd.concat(by_component, names=["component"]),
        "total": total.join(tests),
        "runs": _scores_by(comparison.forecasts, RUN),
    }
    everywhere = runs.comparison.forecasts
    if len(everywhere.index.unique("station")) > 1:
        by_station = {name: _summary(rows) for name, rows in everywhere.groupby("station")}
        tables["stations"] = pd.concat(by_station, names=["station"])
    return tables


@dataclass(frozen=True, eq=False)
class PaperResults:
    """What `reproduce_paper` found. Printing it shows the notes and the main tables.

    Attributes
    ----------
    tables : dict of str to DataFrame
        `adf`, `grades`, `search`, `components`, `total`, `runs` and, with several stations,
        `stations`. The last four hold `rmse`, `mape_percent`, `r2` and `relative_rmse`, a share
        of the RMSE of "no change". `runs` has them for each seed and period. The others pool the
        periods and average the seeds; with several, columns such as `rmse_sd_seeds` and
        `rmse_sd_periods` give the standard deviations. `total` also tests each model's squared
        errors, averaged over the seeds, against those of its `reference`.
    comparison : Comparison
        Every model's cumulative forecasts, with intervals for their errors. With several seeds
        or periods, the index ends with `seed` or `period`.
    components : dict of str to DataFrame
        For each component, its `actual` values and their forecasts.
    notes : list of str
        What was trained and tested, and what the scores assume.
    record : DataFrame
        The readings of the station that the figures show.
    record_components : DataFrame
        That station's components over its whole record, each value from the window that ends on
        its date.
    """

    tables: dict[str, pd.DataFrame]
    comparison: Comparison
    components: dict[str, pd.DataFrame]
    notes: list[str]
    record: pd.DataFrame
    record_components: pd.DataFrame
    _fitted: PaperModels = field(repr=False)

    @property
    def models(self) -> dict[str, Any]:
        """The fitted regressors of the first seed and the last period, by name."""
        return self._fitted.models

    def figures(self) -> dict[str, Any]:
        """Draw the figures; those of forecasts show the first seed.

        Returns
        -------
        dict of str to matplotlib Figure
            `record`, `record_components`, `decomposition`, `search`, `components`, `forecasts`,
            `comparison` and, if there are triggers, `grades`.
        """
        # matplotlib takes a second to import.
        from slopecast.studies._paper_figures import draw_all

        return draw_all(
            self._fitted, self.record, self.record_components, self.comparison, self.components
        )

    def write(
        self, folder: str | os.PathLike[str], formats: str | Sequence[str] = "png"
    ) -> list[str]:
        """Write the tables, forecasts and components as CSV, the figures, and `summary.txt`.

        Parameters
        ----------
        folder : path
            It is made if need be. Files of the same names are replaced.
        formats : str or list of str, default="png"
            Those of the figures: any of "png", "pdf" and "svg".

        Returns
        -------
        list of str
            The names of the files.
        """
        formats = as_list(formats)
        if not set(formats) <= set(_FORMATS):
            raise ValueError(f"formats must be among {list(_FORMATS)}, not {formats}.")
        series = {
            "forecasts": self.comparison.forecasts,
            "record_components": self.record_components,
        }
        contents = {"summary.txt": f"{self}\n".encode()}
        for name, table in (self.tables | series).items():
            rows = table.reset_index()
            if "rmse" in rows or name in series:
                rows["unit"] = self.comparison.unit or ""
                if self.comparison.known_ahead:
                    rows["assumption"] = self.comparison.assumption
            contents[f"{name}.csv"] = as_csv(rows)
        for name, figure in self.figures().items():
            for suffix in formats:
                picture = io.BytesIO()
                figure.savefig(picture, format=suffix, dpi=_DPI)
                contents[f"{name}.{suffix}"] = picture.getvalue()
        write_files(folder, contents)
        return list(contents)

    def __repr__(self) -> str:
        blocks = ["\n".join(self.notes)]
        for name, heading in _HEADINGS.items():
            if len(table := self.tables[name]):
                table = table.drop(columns=_NOT_PRINTED, errors="ignore")
                table.columns = table.columns.str.removeprefix("relative_rmse_")
                text = table.to_string(float_format="{:.4g}".format, na_rep="")
                blocks.append(f"{heading}\n{text}")
        return "\n\n".join(blocks)
