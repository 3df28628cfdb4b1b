"""Alert levels for every station and date."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from slopecast.alerts._whole_site import Request, judge_site


def assess_alerts(
    table: pd.DataFrame,
    target: str | list[str],
    *,
    time: str | None = None,
    station: str | None = None,
    unit: str | None = None,
    offsets: Any = None,
    rules: str = "both",
    limits: Any = None,
    station_limits: Mapping[Any, Any] | None = None,
    reference: Any = None,
    acknowledged: Any = None,
    exceedance: pd.DataFrame | None = None,
    probability_limits: Mapping[str, float] | None = None,
    min_stations: int = 1,
    persistence: int | None = None,
    stale_after: Any = None,
    as_of: Any = None,
) -> pd.DataFrame:
    """Give each station and date an alert level, from readings up to that date only.

    The level is the highest that any of four guards gives: your limits, two fixed speeds, running
    away, and what is unusual for this slope. Only your limits and running away give `alarm`. A
    raised level holds while the sensor is silent or faulty. The levels support an engineer's
    response plan and do not replace it. The manual's page on alerts has the rules.

    Parameters
    ----------
    table : DataFrame
        Times may be uneven dates or elapsed time, and movement may run either way.
    target : str or list of str
        The column of displacement, or up to three components of it, such as east, north and up.
        Components are judged together, as a vector. A column that is named as water or rain is
        no movement: only your limits judge it, and without any it is `no_data`.
    time, station : str, optional
        The columns of times and of station names. By default they are found.
    unit : str, optional
        The target's unit of length, if the table does not say. With it, 4.4 mm a day is at least
        `watch` and 44 at least `warning`, unless your own limits on velocity say otherwise.
    offsets : list or dict, optional
        When sensors were moved or reset: dates, or `{date: size}` with a list of sizes for
        components. With stations, a dict of these by station. Until it is declared, a jump is at
        least `watch`, and counts toward the limits unless it is one step against all movement.
    rules : {"both", "limits"}, default="both"
        Whether the station's own history raises levels too, or only your limits do.
    limits : dict or list of dict, optional
        Each is like `{"quantity": "displacement", "period": "7D", "warning": 20, "alarm": 50}`.
        The quantity is "velocity" by default, or "displacement" or "acceleration". A size is in the
        target's unit and days, or is text with its own unit, such as "10 mm/day" or "2 cm/week",
        which sets no period. Over a stated period it is taken plainly from the readings. Without
        one, displacement is since the first reading, and the others are over one day, or one
        interval if readings are further apart; velocity must then be clear of the noise too.

        With a "sensor", as in `{"sensor": "rain_mm", "period": "3D", "warning": 120}`, a limit is
        on that column, which gets rows of its own. Rain and snowmelt are summed over the period;
        any other's quantity is "value", "rise" or "fall". `"below": True` is for a value that is
        dangerous when low. A gap is `no_data`, unless what was measured passes a limit.
    station_limits : dict, optional
        The same by station. Each is laid over the site's limits of that quantity and period.
    reference : list, optional
        Stations on stable ground. When they move together, the instrument or the base has moved,
        and every station is judged relative to them. One alone can show only a step.
    acknowledged : list or dict, optional
        Times, or a dict of them by station, at which someone in charge let go of what was held.
        A level that the readings still show stays.
    exceedance : DataFrame, optional
        From `SlopeForecaster.predict_exceedance`; it raises the level at each forecast's origin.
    probability_limits : dict, default={"watch": 0.2, "warning": 0.5}
        The probabilities in `exceedance` that do so.
    min_stations : int, default=1
        Stations that must agree on `warning` or `alarm`. One that is alone stays at `watch`.
    persistence : int, optional
        Readings in a row that must show a level before it is raised. By default one is enough,
        but a leap that may be a spike waits for the next reading, at `watch`.
    stale_after : Timedelta, str or float, optional
        The silence after which a station is `late`. By default it is 1.5 usual intervals and an
        upload's delay, which is one interval more, but from two hours to a day.
    as_of : date or float, optional
        The present time. Give it in live use, so that a site that has fallen silent as a whole
        shows. Later readings are ignored.

    Returns
    -------
    DataFrame
        A row for each reading, and for each time at which a station is late, in order of station
        and date. Rates are per day, or per unit of time if that is unknown.

        - `station`, `date`
        - `level`: `no_data` < `normal` < `watch` < `warning` < `alarm`, also as a single `Level`
        - `reason`: a sentence or two
        - `health`: `ok`, `late`, `stuck` or `jump`
        - `velocity`: signed, or a magnitude for components; NaN without a reading
        - `since`: when this level began
        - `unit`: the velocity's, such as "mm/day"; `attrs["length_unit"]` has the target's
        - `velocity_error`, `period`: its standard error, and the days that it covers
        - `usual_velocity`: the speed in quiet times
        - `limit`: the highest of your velocity limits that it has passed, or else the lowest
        - `remark`: what `reason` says besides the velocity and its limit; it may be empty
        - `sensor`, `quantity`, `value`: only with limits on other sensors, whose rows follow the
          stations'. There `unit`, `period` and `limit` are the value's, and there is no velocity.

    See Also
    --------
    predict_failure_time : When an accelerating slope will fail.
    replay_alerts : Count false alarms and lead times on a record with known events.

    Examples
    --------
    >>> import numpy as np
    >>> days = np.arange(95)
    >>> table = pd.DataFrame({"x": -np.log(100 - days)}, pd.date_range("2024", periods=95))
    >>> assess_alerts(table, "x")["level"].iloc[-1]
    'alarm'
    """
    return judge_site(Request(**locals())).alerts
