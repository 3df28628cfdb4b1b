"""Two ways to put windows into a network's units: the training set's, or each row's own."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import nn

from slopecast._utils import Floats, Integers, beyond_rounding, even_sample, ratio
from slopecast.neural._modules import BuildBody, GuessMixer
from slopecast.neural._row_inputs import RowInputs, TriggerWindows, row_inputs
from slopecast.neural.pretrained._roles import SAMPLED_RECORDS, assign_slots
from slopecast.records import DAYS_PER_YEAR, role_of
from slopecast.windows import Channel, Layout

# The triggers that the pretrained weights read, in this order.
PRETRAINED_SLOTS = ("rain", "snowmelt", "reservoir", "level")

# Misses grow faster than a random walk's, and slower than those of a wrong velocity.
_GROWTH_OF_MISSES = 0.75
_ROWS_AT_ONCE = 1024
_HOURLY_STEPS_PER_YEAR = 1000


class Scaled(NamedTuple):
    """Rows as a network reads them. Its forecast is offset + unit * output."""

    inputs: Floats
    offset: Floats  # (row, output), as are the rest
    unit: Floats
    usual_miss: Floats  # what the loss divides an error by


def _moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the mean and spread along the last axis; spread due to rounding alone is 0."""
    values = values[:, None] if values.ndim == 2 else values
    mean = np.average(values.mean(axis=1), axis=0, weights=weights)
    variance = np.average(((values - mean) ** 2).mean(axis=1), axis=0, weights=weights)
    return mean, beyond_rounding(np.sqrt(variance), mean)


def _newest(columns: Integers, n_lags: int) -> Integers:
    """Return a channel's last columns; a shorter one repeats its oldest."""
    return columns[np.maximum(np.arange(len(columns) - n_lags, len(columns)), 0)]


def steps_per_cycle(steps_per_year: float | None) -> float | None:
    """Return the steps in a year or, with three readings a day or more, in a day."""
    if steps_per_year is None:
        return None
    is_hourly = steps_per_year > _HOURLY_STEPS_PER_YEAR
    cycle = steps_per_year / DAYS_PER_YEAR if is_hourly else steps_per_year
    # Months differ in length, so a short record's year is not quite twelve of them.
    return float(round(cycle)) if abs(cycle - round(cycle)) < 0.01 * cycle else cycle


def has_steps(layout: Layout) -> bool:
    """Say whether the target's windows run up to the origin in consecutive steps."""
    n_lags = len(layout.targets[0].offsets)
    consecutive = tuple(range(1 - n_lags, 1))
    return n_lags > 1 and all(c.offsets == consecutive for c in layout.targets)


def looks_rescaled(column: Floats) -> bool:
    """Say whether a column has been through scikit-learn's standard or min-max scaler."""
    is_standard = np.allclose([column.mean(), column.std()], [0, 1])
    is_min_max = np.allclose([column.min(), column.max()], [0, 1]) and (column % 1).any()
    return bool(is_standard or is_min_max)


class StandardScaling:
    """Give each channel, and y, zero mean and unit spread over the training rows."""

    def __init__(self, layout: Layout, values: Floats, labels: Floats, weights: Floats) -> None:
        channels = [channel.columns for channel in layout.channels] + list(layout.extras[:, None])
        n_lags = max(map(len, channels))
        self.columns = np.transpose([_newest(columns, n_lags) for columns in channels])
        self.x_mean, self.x_scale = _moments(values[:, self.columns], weights)
        self.y_mean, self.y_scale = _moments(labels, weights)
        self.share = 1.0

    def keep_component(self, number: int, n_components: int) -> None:
        """Forecast one component's share of y from now on."""
        self.share = 1 / n_components

    def scale(self, values: Floats) -> Scaled:
        """Return inputs as (row, step, channel)."""
        inputs = ratio(values[:, self.columns] - self.x_mean, self.x_scale)
        ones = np.ones((len(values), 1))
        offset, unit = self.share * ones * self.y_mean, self.share * ones * self.y_scale
        return Scaled(inputs, offset, unit, ones * self.y_scale)

    def module(self, build_body: BuildBody) -> nn.Module:
        """Return an untrained network for these inputs."""
        n_lags, n_channels = self.columns.shape
        return build_body(n_lags, n_channels, len(self.y_mean))


class _Gauge:
    """The columns of one trigger, whose bands are added up, and its training mean and spread."""

    def __init__(
        self, past: list[Integers], coming: Integers | None, values: Floats, weights: Floats
    ) -> None:
        self.past = past
        self.coming = coming
        readings = self.windows(values) if past else values[:, coming]
        self.mean, self.spread = _moments(readings[..., None], weights)

    def windows(self, values: Floats) -> Floats:
        return np.asarray(sum(values[:, columns] for columns in self.past))

    def read(self, values: Floats) -> TriggerWindows:
        past = self.windows(values) if self.past else None
        coming = None if self.coming is None else values[:, self.coming]
        return TriggerWindows(
            *(None if x is None else ratio(x - self.mean, self.spread) for x in (past, coming))
        )


def _gauges(layout: Layout, values: Floats, weights: Floats, by_band: bool) -> dict[str, _Gauge]:
    def name_of(channel: Channel) -> str:
        return channel.name if by_band else channel.variable

    n_lags = len(layout.targets[0].columns)
    coming = {channel.name: channel.columns for channel in layout.ahead}
    past: dict[str, list[Integers]] = {name_of(c): [] for c in (*layout.triggers, *layout.ahead)}
    for channel in layout.triggers:
        past[name_of(channel)].append(_newest(channel.columns, n_lags))
    return {name: _Gauge(past[name], coming.get(name), values, weights) for name in past}


def _in_slots(gauges: dict[str, _Gauge], layout: Layout, values: Floats) -> list[_Gauge | None]:
    """Put first the triggers that the pretrained weights know, with None for those absent."""
    rows = values[even_sample(len(values), SAMPLED_RECORDS)]
    target = layout.target_windows(rows)
    windows = {n: g.windows(rows) if g.past else 0 * target for n, g in gauges.items()}
    roles = {name: role_of(name, values=readings[-1]) for name, readings in windows.items()}
    slots = assign_slots(roles, list(np.stack([target, *windows.values()], axis=1)))
    known = [slots.get(slot, "") for slot in PRETRAINED_SLOTS]
    return [gauges.get(name) for name in known] + [g for n, g in gauges.items() if n not in known]


class RowScaling:
    """Measure each row's target in its own recent step, and triggers by the training rows."""

    def __init__(
        self,
        layout: Layout,
        values: Floats,
        weights: Floats,
        horizons: Integers,
        steps_per_year: float | None,
        is_pretrained: bool,
    ) -> None:
        self.targets = np.array([channel.columns for channel in layout.targets])
        self.horizons = horizons
        self.cycle = steps_per_cycle(steps_per_year)
        gauges = _gauges(layout, values, weights, by_band=not is_pretrained)
        self.gauges: Sequence[_Gauge | None] = list(gauges.values())
        if is_pretrained:
            self.gauges = _in_slots(gauges, layout, values)
        known_ahead = [column for channel in layout.ahead for column in channel.columns]
        self.extras = np.setdiff1d(layout.extras, known_ahead).astype(int)
        self.extra_mean, self.extra_spread = _moments(values[:, self.extras], weights)
        self.own = list(range(len(self.targets)))
        self.example = values[:1].copy()

    def keep_component(self, number: int, n_components: int) -> None:
        """Forecast only this component from now on."""
        self.own = [number]

    def _read(self, values: Floats) -> tuple[RowInputs, Floats, Floats]:
        triggers = [
            gauge.read(values) if gauge else TriggerWindows(None, None) for gauge in self.gauges
        ]
        inputs, unit, rms = row_inputs(values[:, self.targets], triggers, self.horizons, self.cycle)
        extras = ratio(values[:, self.extras] - self.extra_mean, self.extra_spread)
        own = {n: field[:, self.own] for n, field in inputs._asdict().items() if "own" in n}
        return inputs._replace(state=np.hstack([inputs.state, extras]), **own), unit, rms

    def _scale_block(self, values: Floats) -> Scaled:
        inputs, unit, rms = self._read(values)
        flat = np.hstack([field.reshape(len(values), -1) for field in inputs])
        # Between the recent step and the window's, so that neither calm nor surges rule the loss.
        usual_miss = np.outer(np.abs(unit) * np.sqrt(rms), self.horizons**_GROWTH_OF_MISSES)
        return Scaled(flat, np.zeros_like(usual_miss), np.outer(unit, self.horizons), usual_miss)

    def scale(self, values: Floats) -> Scaled:
        """Return inputs as the flattened fields of `RowInputs`."""
        starts = range(0, len(values), _ROWS_AT_ONCE)
        blocks = [self._scale_block(values[start : start + _ROWS_AT_ONCE]) for start in starts]
        return Scaled(*map(np.concatenate, zip(*blocks, strict=True)))

    def module(self, build_body: BuildBody) -> nn.Module:
        """Return an untrained network for these inputs."""
        return GuessMixer(build_body, [field.shape[1:] for field in self._read(self.example)[0]])
