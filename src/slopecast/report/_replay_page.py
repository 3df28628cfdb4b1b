"""The page of a replay: what the plan and its candidates would have done over the record."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from slopecast.alerts import Replay, describe_limits
from slopecast.monitor import Rules
from slopecast.records import Clock
from slopecast.report._html import render
from slopecast.report._svg import MARGIN, Lanes, Panel, TimeAxis, chart
from slopecast.report._text import moment, period

# The tables beside the page have every row.
_MOST_EPISODES, _MOST_STATIONS = 200, 50


def _timeline(replay: Replay, labels: list[str], axis: TimeAxis, stop: float) -> Markup:
    """Draw the fastest station's speed, and below it a lane of the site's level for each plan."""
    clock, alerts = axis.clock, replay.alerts
    is_sound = (alerts["health"] == "ok") & (alerts["level"] != "no_data")
    speed = alerts["velocity"].abs().where(is_sound).groupby(alerts["date"]).max()
    unit = alerts["unit"].cat.categories[0]
    fastest = Panel(axis, "Fastest of the stations that were read", unit, [speed], from_zero=True)
    fastest.line(clock.numbers(speed.index), speed.to_numpy(), "measured thin")
    lanes = Lanes(axis, "The site's level", labels[::-1], pixels=16)
    names = dict(zip(replay.comparison["candidate"].unique(), labels, strict=True))
    for (level, candidate), own in replay.episodes.groupby(["level", "candidate"], observed=True):
        ends = np.full(len(own), stop)
        ends[own["end"].notna()] = clock.numbers(own["end"].dropna())
        lanes.fill(names[candidate], clock.numbers(own["start"]), ends, f"lane {level}")
    for k, event in enumerate(clock.numbers(replay.leads["event"].unique())):
        fastest.upright(event, "event", None if k else "event")
        lanes.upright(event, "event")
    return chart([fastest, lanes], "The speed, and the site's level under each plan")


def _plan_episodes(replay: Replay, plan: str) -> pd.DataFrame:
    """Return the plan's episodes, each with the reason that began it. The highest are kept."""
    own = replay.episodes[replay.episodes["candidate"] == plan]
    own = own.sort_values("level", ascending=False, kind="stable")[:_MOST_EPISODES]
    alerts = replay.alerts[replay.alerts["date"].isin(own["start"])]
    reasons = dict(
        zip(zip(alerts["station"], alerts["date"], strict=True), alerts["reason"], strict=True)
    )
    found = [reasons[key] for key in zip(own["raised_by"], own["start"], strict=True)]
    return own.assign(reason=found).sort_values(["start", "level"], ascending=[True, False])


def render_replay(
    replay: Replay, title: str, clock: Clock, rules: Rules, problems: Sequence[str], grace: Any
) -> str:
    """Return one page, with every name escaped and every picture inside it."""
    plans = list(replay.comparison["candidate"].unique())
    labels = [plans[0], *map(str, range(1, len(plans)))]
    first, last = replay.alerts["date"].min(), replay.alerts["date"].max()
    start, stop = clock.numbers([first, last])
    axis = TimeAxis(clock, start, stop + MARGIN * (stop - start))
    by_plan = replay.comparison.set_index(["candidate", "level"])
    return render(
        "replay.html",
        title=title,
        sentences=problems,
        rules=rules,
        limits=describe_limits(rules.limits),
        own_limits={k: describe_limits(own) for k, own in (rules.station_limits or {}).items()},
        first=first,
        last=last,
        when=partial(moment, clock=clock),
        lasting=lambda length: period(clock.duration(length), clock),
        grace=grace,
        plans=dict(zip(plans, labels, strict=True)),
        scores=by_plan.to_dict("index"),
        events=list(replay.leads["event"].unique()),
        leads=replay.leads.set_index(["candidate", "level", "event"])["lead"].dropna().to_dict(),
        timeline=_timeline(replay, labels, axis, stop) if stop > start else "",
        episodes=list(_plan_episodes(replay, plans[0]).itertuples()),
        speeds=replay.speeds.nlargest(_MOST_STATIONS, "p99") if len(replay.speeds) else None,
        n_stations=len(replay.speeds),
        speed_unit=replay.alerts["unit"].cat.categories[0],
        covers=partial(period, clock=clock),
    )
