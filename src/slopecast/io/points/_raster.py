"""Turn MintPy's and LiCSBAS's stacks of images, one for each date, into points."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from slopecast._utils import Floats, counted, require
from slopecast.io.points._points import Points
from slopecast.io.points._selection import Selection, refuse_many, to_wgs84

# Each pixel's coordinates are worked out before any is chosen.
_MAX_PIXELS = 40_000_000
_READINGS_AT_ONCE = 2**23

_ATTRIBUTES = {"coh_avg": "coherence", "hgt": "height"}
_ATTRIBUTES |= {name: name for name in ("vel", "mask", "resid_rms", "n_gap", "n_loop_err")}

# MintPy keeps these in files of their own, beside the time series.
_COHERENCE_FILES = ["temporalCoherence.h5", "geo_temporalCoherence.h5"]
_GEOMETRY_FILES = ["inputs/geometryRadar.h5", "geometryRadar.h5"]
_UTM_NORTH, _UTM_SOUTH = 32600, 32700  # EPSG codes, less the zone


def _read_dates(stamps: Any, stack: Any) -> pd.DatetimeIndex:
    """Read dates like 20190106 or 20190106T0530, and check the stack's shape against them."""
    if stack.ndim != 3 or stamps.shape != stack.shape[:1]:
        raise ValueError(f"its {stamps.size} dates do not match its images, {stack.shape}.")
    if stack.shape[1] * stack.shape[2] > _MAX_PIXELS:
        raise ValueError(
            f"its images are past the limit of {_MAX_PIXELS:,} pixels. Cut a part out."
        )
    text = pd.Index(stamps[:].astype(str)).str.replace("T", "").str.ljust(14, "0")
    dates = pd.to_datetime(text, format="%Y%m%d%H%M%S", errors="coerce").as_unit("us")
    if dates.hasnans or not (dates.is_unique and dates.is_monotonic_increasing):
        raise ValueError("its dates are not all valid, different and in order.")
    return dates.rename("date")


def _pixel_centres(
    shape: tuple[int, int], first: tuple[float, float], step: tuple[float, float]
) -> tuple[Floats, Floats]:
    """Return images of x and y, from the (x, y) of the first pixel's centre and of a step."""
    x, y = np.meshgrid(
        first[0] + step[0] * np.arange(shape[1]), first[1] + step[1] * np.arange(shape[0])
    )
    return x, y


def _read_stack(
    stack: Any,
    dates: pd.DatetimeIndex,
    layers: dict[str, Any],
    selection: Selection,
    *,
    unit: str | None,
    no_data: float = np.nan,
) -> Points:
    """Return the wanted pixels that hold readings. `layers` are images of their attributes."""
    n_dates, height, width = stack.shape
    deciding = {"longitude", "latitude", "coherence"} & set(layers)
    images = {name: np.asarray(layers[name]).ravel() for name in deciding}
    pixels = pd.DataFrame(images, pd.RangeIndex(height * width), copy=False)
    wanted = selection.keeps(pixels).reshape(height, width)
    refuse_many(wanted.sum(), n_dates)

    blocks = [np.empty((0, n_dates), np.float32)]
    kept = np.zeros_like(wanted)
    rows_at_once = max(_READINGS_AT_ONCE // (n_dates * width), 1)
    for top in range(0, height, rows_at_once):
        rows = slice(top, top + rows_at_once)
        used = np.flatnonzero(wanted[rows].any(axis=0))
        if not len(used):
            continue
        columns = slice(used[0], used[-1] + 1)
        block = np.moveaxis(stack[:, rows, columns], 0, -1).astype(np.float32)
        if no_data != 0:
            block[block == no_data] = np.nan
        block[np.isinf(block)] = np.nan
        # A masked pixel is zero on every date, which must not read as stable ground.
        kept[rows, columns] = wanted[rows, columns] & (np.abs(block) > 0).any(axis=-1)
        blocks.append(block[kept[rows, columns]])

    row, column = np.nonzero(kept)
    table = pd.DataFrame({name: np.asarray(layer)[kept] for name, layer in layers.items()})
    table["id"] = "r" + pd.Series(row).astype(str) + "c" + pd.Series(column).astype(str)
    n_empty = wanted.sum() - kept.sum()
    changes = [f"Left out {counted(n_empty, 'pixel')} blank or zero on every date."] * bool(n_empty)
    return Points(dates, np.concatenate(blocks), unit, table, tuple(changes))


def read_licsbas(source: Any, selection: Selection) -> Points:
    """Read the wanted pixels of an open cum.h5, in mm towards the satellite."""
    stack = source["cum"]
    dates = _read_dates(source["imdates"], stack)
    shape = stack.shape[1:]
    layers = {
        usual: source[name]
        for name, usual in _ATTRIBUTES.items()
        if name in source and source[name].shape == shape
    }
    if "corner_lon" in source:
        # The grid is registered on its nodes: the "corner" is the centre of the first pixel.
        first = float(source["corner_lon"][()]), float(source["corner_lat"][()])
        step = float(source["post_lon"][()]), float(source["post_lat"][()])
        layers["longitude"], layers["latitude"] = _pixel_centres(shape, first, step)
    return _read_stack(stack, dates, layers, selection, unit="mm")


def _image_beside(path: Path, files: list[str], name: str, shape: tuple[int, int]) -> Any:
    """Return an image from the first of `files` that has it in this shape, or None."""
    for other in (path.parent / file for file in files):
        if other.is_file():
            with require("h5py", "Reading HDF5").File(other, "r") as source:
                if name in source and source[name].shape == shape:
                    return source[name][:]
    return None


def _coordinates(about: dict[str, str], shape: tuple[int, int]) -> tuple[Any, Any]:
    """Return a geocoded file's longitudes and latitudes, or None if its projection is unknown."""
    step = float(about["X_STEP"]), float(about["Y_STEP"])
    # X_FIRST and Y_FIRST are the outer corner of the first pixel.
    first = float(about["X_FIRST"]) + step[0] / 2, float(about["Y_FIRST"]) + step[1] / 2
    x, y = _pixel_centres(shape, first, step)
    if about.get("Y_UNIT", "degrees").startswith("deg") and np.abs(y).max() <= 90:
        return np.where(x > 180, x - 360, x), y
    if about.get("EPSG", "").isdecimal():
        return to_wgs84(x, y, int(about["EPSG"]))
    if zone := about.get("UTM_ZONE"):
        return to_wgs84(x, y, int(zone[:-1]) + (_UTM_SOUTH if zone[-1] in "Ss" else _UTM_NORTH))
    return None, None


def read_mintpy(source: Any, path: Path, selection: Selection) -> Points:
    """Read the wanted pixels of an open timeseries.h5, positive towards the satellite."""
    about = {
        key: value.decode() if isinstance(value, bytes) else str(value)
        for key, value in source.attrs.items()
    }
    stack = source["timeseries"]
    dates = _read_dates(source["date"], stack)
    shape = stack.shape[1:]
    layers = {}
    if "X_FIRST" in about:
        layers["longitude"], layers["latitude"] = _coordinates(about, shape)
    else:
        for name in ("longitude", "latitude"):
            layers[name] = _image_beside(path, _GEOMETRY_FILES, name, shape)
    layers["coherence"] = _image_beside(path, _COHERENCE_FILES, "temporalCoherence", shape)
    layers = {name: image for name, image in layers.items() if image is not None}
    no_data = float(about.get("NO_DATA_VALUE", "nan").lower().replace("none", "nan"))
    return _read_stack(
        stack, dates, layers, selection, unit=about.get("UNIT", "m"), no_data=no_data
    )
