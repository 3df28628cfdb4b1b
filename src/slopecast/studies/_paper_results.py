"""The paper's tables for one record, and the way to put them on disk."""

import io
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from slopecast.monitor import as_csv, write_files
from slopecast.studies._comparison import Comparison
from slopecast.studies._paper_models import PaperModels

_DPI = 130
_HEADINGS = {
    "adf": "ADF statistic of each mode, for each K",
    "grades": "Gray relational grades",
    "search": "Found by the sparrows",
    "components": "Errors by component",
    "total": "Errors of the cumulative forecast",
}


def paper_scores(forecasts: pd.DataFrame) -> pd.DataFrame:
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


def paper_tables(
    fitted: PaperModels, comparison: Comparison, components: dict[str, pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """Return the tables of what was fitted, and of the errors."""
    adf = fitted.decomposer.adf_
    grades = {name: selector.grades_ for name, selector in fitted.selectors.items()}
    found = {name: search.best_params_ for name, search in fitted.searches.items()}
    by_component = {name: paper_scores(values) for name, values in components.items()}
    return {
        "adf": adf.assign(chosen=adf.index == fitted.decomposer.n_modes_),
        "grades": pd.concat(grades, names=["component"]),
        "search": pd.DataFrame.from_dict(found, "index").rename_axis("component"),
        "components": pd.concat(by_component, names=["component"]),
        "total": paper_scores(comparison.forecasts).join(comparison.scores[["p_value", "clear"]]),
    }


@dataclass(frozen=True, eq=False)
class PaperResults:
    """What `reproduce_paper` found. Printing it shows the notes and the main tables.

    Attributes
    ----------
    tables : dict of str to DataFrame
        `adf`, `grades`, `search`, `components`, `total` and, with several stations, `stations`.
        The last three hold `rmse`, `mape_percent`, `r2` and `relative_rmse`, a share of the RMSE
        of "no change". `total` also tests each model against the paper's method.
    comparison : Comparison
        Every model's cumulative forecasts, with intervals for their errors.
    components : dict of str to DataFrame
        For each component, its `actual` values and their forecasts.
    notes : list of str
        What was trained and tested, and what the scores assume.
    record : DataFrame
        The readings of the station that the figures show.
    """

    tables: dict[str, pd.DataFrame]
    comparison: Comparison
    components: dict[str, pd.DataFrame]
    notes: list[str]
    record: pd.DataFrame
    _fitted: PaperModels = field(repr=False)

    @property
    def models(self) -> dict[str, Any]:
        """The fitted Pipelines, by name."""
        return self._fitted.models

    def figures(self) -> dict[str, Any]:
        """Draw the figures.

        Returns
        -------
        dict of str to matplotlib Figure
            `record`, `decomposition`, `search`, `components`, `forecasts`, `comparison` and, if
            there are triggers, `grades`.
        """
        # matplotlib takes a second to import.
        from slopecast.studies._paper_figures import draw_all

        return draw_all(self._fitted, self.record, self.comparison, self.components)

    def write(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write each table as CSV, each figure as PNG, `forecasts.csv` and `summary.txt`.

        Parameters
        ----------
        folder : path
            It is made if need be. Files of the same names are replaced.

        Returns
        -------
        list of str
            The names of the files.
        """
        contents = {"summary.txt": f"{self}\n".encode()}
        for name, table in {**self.tables, "forecasts": self.comparison.forecasts}.items():
            rows = table.reset_index()
            if "rmse" in rows or "actual" in rows:
                rows["unit"] = self.comparison.unit or ""
                if self.comparison.known_ahead:
                    rows["assumption"] = self.comparison.assumption
            contents[f"{name}.csv"] = as_csv(rows)
        for name, figure in self.figures().items():
            picture = io.BytesIO()
            figure.savefig(picture, format="png", dpi=_DPI)
            contents[f"{name}.png"] = picture.getvalue()
        write_files(folder, contents)
        return list(contents)

    def __repr__(self) -> str:
        blocks = ["\n".join(self.notes)]
        for name, heading in _HEADINGS.items():
            if len(table := self.tables[name]):
                text = table.to_string(float_format="{:.4g}".format, na_rep="")
                blocks.append(f"{heading}\n{text}")
        return "\n\n".join(blocks)
