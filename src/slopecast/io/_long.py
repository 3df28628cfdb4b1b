"""Recognise long tables, which have a row for each station or quantity."""

import re
from typing import Any

import pandas as pd

from slopecast.io._cells import STATION_NAME

QUANTITY_NAME = re.compile(r"variable|parameter|quantity|measurement|sensor|channel", re.IGNORECASE)


def find_station(table: pd.DataFrame) -> Any:
    """Return a column that is named like one, or else text that tells rows of one time apart."""
    named = list(filter(STATION_NAME.fullmatch, table.select_dtypes(exclude="number")))
    if named or table.index.is_unique:
        return next(iter(named), None)
    repeats = {
        name: pd.MultiIndex.from_arrays([table.index, column]).duplicated().sum()
        for name, column in table.select_dtypes(exclude="number").items()
        if column.notna().all()
    }
    best = min(repeats, key=repeats.__getitem__, default=None)
    return best if best is not None and repeats[best] < table.index.duplicated().sum() / 2 else None


def widen(table: pd.DataFrame) -> pd.DataFrame:
    """Give each quantity its own column, where rows are (time, quantity, value)."""
    labels = table.select_dtypes(exclude="number").columns
    quantity, numeric = list(filter(QUANTITY_NAME.fullmatch, labels)), table.columns.drop(labels)
    if len(quantity) != 1 or len(numeric) != 1:
        return table
    stations = list(filter(STATION_NAME.fullmatch, labels))[:1]
    keyed = table.set_index([*stations, *quantity], append=True)[numeric[0]]
    # Numbering the repeats keeps them, for the data check to find.
    repeat = keyed.groupby(level=list(range(keyed.index.nlevels)), dropna=False).cumcount()
    wide = keyed.to_frame().set_index(repeat.rename("_"), append=True)[numeric[0]].unstack(quantity)
    return wide.droplevel("_").reset_index(stations).rename_axis(columns=None)
